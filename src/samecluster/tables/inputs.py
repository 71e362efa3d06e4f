"""Turn paths, folders, globs, archives and standard input into a list of files."""

import bz2
import glob
import gzip
import lzma
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any

from samecluster.errors import InputError
from samecluster.tables.messages import Notes, counted, listing, reading
from samecluster.tables.workspace import Workspace

TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".parquet", ".pq", ".npy", ".jsonl", ".ndjson", ".arff"}
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
COMPRESSED_SUFFIXES = {".gz", ".bz2", ".xz"}
# Pictures and .txt files beside tables are plots and notes, so only the first group found is read.
_FOLDER_GROUPS = (TABLE_SUFFIXES | WORKBOOK_SUFFIXES | {".zip"}, IMAGE_SUFFIXES, {".txt", ".dat"})
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


@dataclass(frozen=True)
class Input:
    """One file of data, possibly compressed or inside a zip archive."""

    name: str  # as messages show it
    path: Path
    member: str | None = None

    @property
    def suffix(self) -> str:
        return _suffix(self.name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield the decompressed bytes."""
        with reading(self.name), ExitStack() as stack:
            stream: Any = stack.enter_context(self.path.open("rb"))
            if self.member is not None:
                with reading(self.name, RuntimeError):  # a password, or an unknown compression
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    stream = stack.enter_context(archive.open(self.member))
            decompress = _decompressor(stream.peek(16))
            yield stack.enter_context(decompress(stream)) if decompress else stream

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(4096)

    def plain_path(self, workspace: Workspace) -> Path:
        """The path of an uncompressed copy, for formats that are not read front to back."""
        with self.path.open("rb") as raw:
            if self.member is None and _decompressor(raw.read(16)) is None:
                return self.path
        with self.open() as stream:
            return _copy(stream, workspace)


class InputFinder:
    """Collects the inputs, and which files on disk they came from."""

    def __init__(self, workspace: Workspace, notes: Notes) -> None:
        self._workspace = workspace
        self._notes = notes
        self.identities: set[tuple[int, int]] = set()

    def find(self, paths: Sequence[str]) -> list[Input]:
        if not paths:
            raise InputError("No data file was given.")
        inputs = []
        for given in paths:
            with reading(given, ValueError):
                inputs += [item for file in self._files(given) for item in self._unpack(file)]
        return inputs

    def _files(self, given: str) -> list[Input]:
        if given == "-":
            return [self._standard_input()]
        path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path raises on an unknown user)
        if given and path.is_dir():
            found = [str(path / name) for name in self._choose(given, _walk(path))]
        elif given and path.exists():
            found = [str(path)]
        else:
            found = self._expand(given, str(path))
        return [self._file(name) for name in found]

    def _expand(self, given: str, pattern: str) -> list[str]:
        if "://" in given:
            raise InputError(
                f"{given} is a URL. Download it, or pipe it in and give - as the file."
            )
        if not re.search(r"[*?\[]", given):
            raise InputError(f"There is no file or folder named {given!r}.")
        found = glob.glob(pattern, recursive=True)  # noqa: PTH207 (the pattern may be absolute)
        files = sorted((name for name in found if not Path(name).is_dir()), key=_natural)
        # A wildcard passes over what a folder does, unless the pattern itself asks for such a name.
        fixed = Path(re.split(r"[*?\[]", pattern)[0] + "x").parent
        asked = [part for part in Path(pattern).relative_to(fixed).parts if _is_hidden(part)]
        files = [
            name
            for name in files
            if sum(map(_is_hidden, Path(name).relative_to(fixed).parts)) <= len(asked)
        ]
        _refuse_table_formats({folder for name in files for folder in Path(name).parents})
        if not files:
            raise InputError(f"No file matches {given!r}.")
        return self._choose(given, files) if pattern.endswith("*") else files

    def _file(self, name: str) -> Input:
        with reading(name):
            status = Path(name).stat()
            if not Path(name).is_file():  # a pipe can be read only once
                with Path(name).open("rb") as stream:
                    return Input(name, _copy(stream, self._workspace))
        if identity(status) in self.identities:
            self._notes.warn("given more than once, so its rows count more than once.", name)
        self.identities.add(identity(status))
        return Input(name, Path(name).resolve())

    def _standard_input(self) -> Input:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("- reads standard input, but nothing is piped in.")
        with suppress(OSError):  # a replaced sys.stdin has no descriptor
            self.identities.add(identity(os.fstat(sys.stdin.fileno())))
        return Input("standard input", _copy(sys.stdin.buffer, self._workspace))

    def _unpack(self, file: Input) -> list[Input]:
        with reading(file.name, NotImplementedError):
            with file.path.open("rb") as stream:
                if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
                    return [file]
            with zipfile.ZipFile(file.path) as archive:
                members = [name for name in archive.namelist() if not name.endswith("/")]
        if _WORKBOOK_MEMBERS.intersection(members):
            return [file]
        members = [name for name in members if not any(map(_is_hidden, PurePath(name).parts))]
        if len(members) != 1:
            members = self._choose(file.name, members)
        return [Input(f"{file.name}/{member}", file.path, member) for member in members]

    def _choose(self, place: str, names: list[str]) -> list[str]:
        """Pick the data files out of a folder or archive."""
        names = sorted(names, key=_natural)
        for suffixes in _FOLDER_GROUPS:
            if chosen := [name for name in names if _suffix(name) in suffixes]:
                break
        else:
            raise InputError(
                f"{place} holds no CSV, TSV, Parquet, NPY, xlsx, JSON Lines or image file. "
                "A file with another suffix is read if you name it."
            )
        self._notes.notice(f"{place}: read {counted(len(chosen), 'file')}: {listing(chosen, 5)}.")
        if strays := [name for name in names if _suffix(name) not in suffixes]:
            self._notes.notice(f"{place}: passed over {listing(strays, 5)}.")
        return chosen


def identity(status: os.stat_result) -> tuple[int, int]:
    """What a file shares with every link to it."""
    return status.st_dev, status.st_ino


def _walk(folder: Path) -> list[str]:
    def fail(error: OSError) -> None:
        raise error  # a folder that cannot be listed would otherwise lose its rows silently

    names: list[str] = []
    for parent, folders, files in os.walk(folder, onerror=fail):
        _refuse_table_formats([Path(parent)])
        folders[:] = [name for name in folders if not _is_hidden(name)]
        inner = Path(parent).relative_to(folder)
        names += [str(inner / name) for name in files if not _is_hidden(name)]
    return names


def _refuse_table_formats(folders: Iterable[Path]) -> None:
    """Such a table keeps deleted and replaced rows in its files, and only its log says which."""
    for folder in folders:
        for kind, log in (("a Delta", "_delta_log/*"), ("an Iceberg", "metadata/*.metadata.json")):
            if any(folder.glob(log)):
                raise InputError(f"{folder} is {kind} table. Export its current rows to Parquet.")


def _is_hidden(name: str) -> bool:
    """Dot files, Spark's _SUCCESS, macOS's __MACOSX and Excel's ~$ lock files."""
    return name.startswith((".", "_", "~$")) and name not in (".", "..")


def _natural(name: str) -> list[str]:
    """A sort key that puts part-2 before part-10."""
    return [piece.zfill(24) if piece.isdigit() else piece for piece in re.split(r"([0-9]+)", name)]


def _suffix(name: str) -> str:
    path = PurePath(name.lower())
    suffix = PurePath(path.stem).suffix if path.suffix in COMPRESSED_SUFFIXES else path.suffix
    return suffix or (
        ".txt" if re.match(r"part-|[0-9]+_[0-9]", path.name) else ""
    )  # Hadoop's parts


def _decompressor(start: bytes) -> Callable[[IO[bytes]], Any] | None:
    return next((read for magic, read in _DECOMPRESSORS.items() if re.match(magic, start)), None)


def _copy(stream: IO[bytes], workspace: Workspace) -> Path:
    path = workspace.new_path()
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
    return path
