"""Which files an output may replace, for functions and commands alike.

Unless told to overwrite, it replaces only an empty file, or one of its own kind that has
samecluster's mark. The kinds are "report", and any JSON file whose format is "samecluster-KIND".
Pictures and SQL have no mark, and no kind. Nor has a "table" a mark.
"""

import json
import os
import re
from pathlib import Path

from samecluster.errors import InputError, option
from samecluster.limits import MAX_MODEL_BYTES

REPORT_START, REPORT_MARK = "<!DOCTYPE html>", "<footer>Made by samecluster"

# A model or result outlives the reading of its rows, so the process remembers their files.
_row_files: set[tuple[int, ...]] = set()


def open_descriptor(path: str | os.PathLike[str]) -> int | None:
    """The descriptor that a name such as /dev/stdout stands for."""
    name = os.path.normpath(path)
    found = re.fullmatch("/(?:dev|proc/self)/fd/([0-9]+)", name)
    return int(found[1]) if found else {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


def _stamp(path: Path) -> tuple[int, ...]:
    """The same through any link, and another once the file is rewritten."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def protect_rows(path: Path) -> None:
    """Note that rows are read from this file, so that nothing but a new table replaces it."""
    _row_files.add(_stamp(path))


def has_mark(path: Path, kind: str) -> bool:
    if path.stat().st_size > MAX_MODEL_BYTES:
        return False
    content = path.read_bytes()
    if kind == "report":
        return content.startswith(REPORT_START.encode()) and REPORT_MARK.encode() in content
    if re.match(rf'\{{\s*"format":\s*"samecluster-{kind}"'.encode(), content):  # even if cut short
        return True
    try:  # another tool may have laid it out anew
        return bool(json.loads(content)["format"] == f"samecluster-{kind}")
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def require_replaceable(name: str | os.PathLike[str], kind: str | None, overwrite: bool) -> None:
    path = Path(name)
    if open_descriptor(name) is not None or not (path.is_file() and path.stat().st_size):
        return
    # A table may be written, read and written anew. Its writer refuses its own inputs.
    if kind != "table" and _stamp(path) in _row_files:
        raise InputError(f"{name} holds input rows, and would be overwritten. Choose another name.")
    mark = None if kind == "table" else kind
    if not (overwrite or (mark and has_mark(path, mark))):
        state = f"is not a samecluster {mark}" if mark else "exists"
        raise InputError(
            f"{name} {state}, and would be overwritten. Choose another name, or use "
            f"{option('overwrite', True)}."
        )
