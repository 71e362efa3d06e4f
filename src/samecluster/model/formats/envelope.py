"""What model files and claims share: versioned JSON with a checksum, written atomically."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from samecluster import limits
from samecluster.atomic import atomic_write
from samecluster.errors import ModelFileError
from samecluster.model.protocols import LATEST_PROTOCOL
from samecluster.version import __version__

Content = TypeVar("Content")

_WHOLE_FIELDS = {
    "format_version", "n_clusters", "seed", "n_components", "protocol", "n_rows", "n_columns",
    "n_init", "max_iter", "n_iter", "n_groups", "found_at", "categorical", "transforms",
    "retired", "by_value", "n_empty_rows", "n_hidden", "min_count", "n_subjects", "n_drawn_in",
    "counts", "closed",
}  # fmt: skip


def checksum(document: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


def _as_written(value: Any, key: str = "") -> Any:
    """Undo what tools such as jq do to floats: they write 2.0 as 2."""
    if isinstance(value, dict):
        return {name: _as_written(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_as_written(item, key) for item in value]
    is_float = type(value) is int and key not in _WHOLE_FIELDS and abs(value) < 1e308
    return float(value) if is_float else value


def _layout(value: Any, indent: str = "") -> str:
    """Indented JSON that keeps each centre on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{_layout(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list):
        return "[\n" + ",\n".join(inner + _layout(row) for row in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _ends_early(text: str) -> bool:
    """The checksum comes last, so a whole file has a closing brace after it."""
    return not (text.rstrip().endswith("}") and '"checksum"' in text[-200:])


@dataclass(frozen=True)
class FileKind(Generic[Content]):
    """One kind of file, whose reader takes every format up to `version`."""

    noun: str
    version: int
    reader: Callable[[dict[str, Any]], Content]
    settings_path: tuple[str, ...]  # the keys that lead to the settings

    @property
    def format(self) -> str:
        return f"samecluster-{self.noun}"

    def write(
        self, body: dict[str, Any], path: str | os.PathLike[str], overwrite: bool = False
    ) -> None:
        document = {
            "format": self.format,
            "format_version": self.version,
            "written_by": f"samecluster {__version__}",
            **body,
        }
        text = _layout({**document, "checksum": checksum(document)}) + "\n"
        with atomic_write(path, self.noun, overwrite) as stream:
            stream.write(text.encode("utf-8", "backslashreplace"))

    def read(self, path: str | os.PathLike[str]) -> Content:
        """Read a file, or raise `ModelFileError` saying what is wrong with it."""
        return self.content_of(self.parse(path), path)

    def parse(self, path: str | os.PathLike[str]) -> Any:
        with Path(path).open("rb") as stream:
            if os.fstat(stream.fileno()).st_size > limits.MAX_MODEL_BYTES:
                raise ModelFileError(
                    f"{path} is too large for a {self.noun} file: the limit is "
                    f"{limits.MAX_MODEL_BYTES >> 20} MB."
                )
            raw = stream.read(limits.MAX_MODEL_BYTES)
        try:
            return json.loads(raw)
        except (ValueError, RecursionError) as error:
            text = raw.decode("utf-8-sig", "replace").replace("\r\n", "\n")
            is_ours = '"samecluster-' in text[:200]
            if '{\n  "format": "samecluster-'.startswith(text.rstrip()) or (
                is_ours and _ends_early(text)
            ):
                problem = f"is truncated: the file ends before the {self.noun} does"
            elif is_ours or '"fingerprint"' in text[:400]:
                problem = f"was edited or damaged: it is not valid JSON ({error})"
            else:
                problem = f"is not a samecluster {self.noun} file"
            raise ModelFileError(f"{path} {problem}.") from None

    def content_of(self, document: Any, path: str | os.PathLike[str]) -> Content:
        if not isinstance(document, dict) or not (
            document.get("format") == self.format or {"fingerprint", "checksum"} <= document.keys()
        ):
            raise ModelFileError(f"{path} is not a samecluster {self.noun} file.")
        self._refuse_newer(document, path)
        damaged = f"{path} was edited or damaged"
        version = document.get("format_version")
        if type(version) is not int or version < 1:
            raise ModelFileError(f"{damaged}: {json.dumps(version)[:40]} is no format_version.")
        stated = document.pop("checksum", None)
        if stated != checksum(document) and stated != checksum(document := _as_written(document)):
            raise ModelFileError(f"{damaged}: its checksum does not match its content.")
        if (found := document.get("format")) != self.format:
            raise ModelFileError(
                f"{path} is not a samecluster {self.noun} file, but a {found} file."
            )
        try:
            return self.reader(document)
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ModelFileError(f"{damaged}: {cause}.") from None

    def _refuse_newer(self, document: dict[str, Any], path: str | os.PathLike[str]) -> None:
        protocol: Any = document
        for key in (*self.settings_path, "protocol"):
            protocol = protocol.get(key) if isinstance(protocol, dict) else None
        for name, found, known in (
            ("format version", document.get("format_version"), self.version),
            ("protocol", protocol, LATEST_PROTOCOL),
        ):
            if isinstance(found, int) and found > known:
                raise ModelFileError(
                    f"{path} was written by a newer version of samecluster: it has {name} {found}, "
                    f"and this version reads up to {known}. Upgrade samecluster."
                )
