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
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import IO, Any

from samecluster.errors import InputError
from samecluster.numerals import counted, listing
from samecluster.overwriting import protect_rows
from samecluster.tables.context import Context
from samecluster.tables.messages import reading

TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".parquet", ".pq", ".npy", ".jsonl", ".ndjson", ".arff"}
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
SCIENCE_SUFFIXES = {".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt", ".fcs", ".h5ad", ".mtx"}
ARROW_SUFFIXES = {".arrow", ".arrows", ".feather"}
SPECIALIST_SUFFIXES = WORKBOOK_SUFFIXES | IMAGE_SUFFIXES | SCIENCE_SUFFIXES | ARROW_SUFFIXES
COMPRESSED_SUFFIXES = {".gz", ".bz2", ".xz"}
# Pictures and .txt files beside tables are plots and notes, so only the first group found is read.
_FOLDER_GROUPS = (
    TABLE_SUFFIXES | WORKBOOK_SUFFIXES | {".zip"},
    SCIENCE_SUFFIXES | ARROW_SUFFIXES,
    IMAGE_SUFFIXES,
    {".txt", ".dat"},
)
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
    annotations: tuple["Input", ...] = ()  # of a 10x matrix: its barcodes, and its features
    partitions: tuple[str, ...] = ()  # the key=value folders that it was found in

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

    def plain_path(self, context: Context) -> Path:
        """The path of an uncompressed copy, for formats that are not read front to back."""
        with self.path.open("rb") as raw:
            if self.member is None and _decompressor(raw.read(16)) is None:
                return self.path
        with self.open() as stream:
            return _copy(stream, context)


def find_inputs(paths: Sequence[str], context: Context) -> list[Input]:
    if not paths:
        raise InputError("No data file was given.")
    inputs, seen = [], context.identities
    for given in paths:
        if given == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("- reads standard input, but nothing is piped in.")
            with suppress(OSError):  # a replaced sys.stdin has no descriptor
                seen.add(identity(sys.stdin.fileno()))
            with reading(given, ValueError):
                inputs += _unpack("standard input", _copy(sys.stdin.buffer, context), context)
            continue
        with reading(given, ValueError):
            names = _files(given, context)
        for name in names:
            with reading(name, ValueError), ExitStack() as stack:
                if identity(path := Path(name)) in seen:
                    context.warn("given more than once, so its rows count more than once.", name)
                seen.add(identity(path))
                protect_rows(path)
                if not path.is_file():  # a pipe can be read only once
                    path = _copy(stack.enter_context(path.open("rb")), context)
                inputs += (_in_folders(x, given) for x in _unpack(name, path.resolve(), context))
    by_name = {file.name: file for file in inputs}
    lists = {name: tuple(map(by_name.__getitem__, x)) for name, x in _10x_lists(by_name).items()}
    taken = {file.name for files in lists.values() for file in files}
    return [replace(x, annotations=lists.get(x.name, ())) for x in inputs if x.name not in taken]


def _in_folders(file: Input, given: str) -> Input:
    below = (x for x in PurePath(file.name).parent.parts if x not in PurePath(given).parts)
    return replace(file, partitions=tuple(folder for folder in below if "=" in folder[1:]))


def _10x_lists(names: Collection[str]) -> dict[str, list[str]]:
    """For each matrix that has them beside it, its lists of barcodes and of features or genes."""
    found = {}
    for name in names:
        if matrix := re.fullmatch(r"(.*)matrix\.mtx(\.gz)?", name):
            lists = (f"{matrix[1]}{x}.tsv" for x in ("barcodes", "features", "genes"))
            found[name] = [next(iter({x, f"{x}.gz"} & {*names}), "") for x in lists]
    return {name: [x[0], x[1] or x[2]] for name, x in found.items() if x[0] and any(x[1:])}


def _files(given: str, context: Context) -> list[str]:
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path raises on an unknown user)
    if given and path.is_dir():
        return [str(path / name) for name in _choose(given, _walk(path), context)]
    if given and path.exists():
        return [str(path)]
    if "://" in given:
        raise InputError(f"{given} is a URL. Download it, or pipe it in and give - as the file.")
    if not re.search(r"[*?\[]", given):
        raise InputError(f"There is no file or folder named {given!r}.")
    # A wildcard passes over what a folder does, unless the pattern itself asks for such a name.
    found = glob.glob(str(path), recursive=True)  # noqa: PTH207 (the pattern may be absolute)
    n_asked = _n_hidden(path)
    files = [x for x in found if not Path(x).is_dir() and _n_hidden(x) <= n_asked]
    _refuse_table_formats({folder for name in files for folder in Path(name).parents})
    if not files:
        raise InputError(f"No file matches {given!r}.")
    return _choose(given, files, context) if path.name[-1] == "*" else sorted(files, key=_natural)


def _unpack(name: str, path: Path, context: Context) -> list[Input]:
    with reading(name, NotImplementedError), path.open("rb") as stream:
        if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return [Input(name, path)]
        members = [x for x in zipfile.ZipFile(stream).namelist() if not x.endswith("/")]
    if _WORKBOOK_MEMBERS.intersection(members):
        return [Input(name, path)]
    members = [member for member in members if not _n_hidden(member)]
    chosen = members if len(members) == 1 else _choose(name, members, context)
    return [Input(f"{name}/{member}", path, member) for member in chosen]


def _choose(place: str, names: list[str], context: Context) -> list[str]:
    """Pick the data files out of a folder or archive."""
    names = sorted(names, key=_natural)
    of_10x = [name for matrix, lists in _10x_lists(names).items() for name in (matrix, *lists)]
    groups = ([name for name in names if _suffix(name) in group] for group in _FOLDER_GROUPS)
    if chosen := of_10x or next((group for group in groups if group), []):
        context.notice(f"{place}: read {counted(len(chosen), 'file')}: {listing(chosen, 5)}.")
        if strays := sorted(set(names) - set(chosen), key=_natural):
            context.notice(f"{place}: passed over {listing(strays, 5)}.")
        return chosen
    raise InputError(
        f"{place} holds no CSV, TSV, Parquet or other file with a table's suffix. "
        "A file with another suffix is read if you name it."
    )


def identity(file: Path | int) -> tuple[int, int]:
    """What a file shares with every link to it."""
    status = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    return status.st_dev, status.st_ino


def _walk(folder: Path) -> list[str]:
    def fail(error: OSError) -> None:
        raise error  # a folder that cannot be listed would otherwise lose its rows silently

    names: list[str] = []
    for parent, folders, files in os.walk(folder, onerror=fail):
        _refuse_table_formats([Path(parent)])
        folders[:] = [name for name in folders if not _n_hidden(name)]
        inner = Path(parent).relative_to(folder)
        names += [str(inner / name) for name in files if not _n_hidden(name)]
    return names


def _refuse_table_formats(folders: Iterable[Path]) -> None:
    """Such a table keeps deleted and replaced rows in its files, and only its log says which."""
    for folder in folders:
        for kind, log in (("a Delta", "_delta_log/*"), ("an Iceberg", "metadata/*.metadata.json")):
            if any(folder.glob(log)):
                raise InputError(f"{folder} is {kind} table. Export its current rows to Parquet.")


def _n_hidden(path: str | Path) -> int:
    """Its names like dot files, Spark's _SUCCESS, macOS's __MACOSX and Excel's ~$ lock files."""
    return sum(part.startswith((".", "_", "~$")) and part != ".." for part in PurePath(path).parts)


def _natural(name: str) -> list[str]:
    """A sort key that puts part-2 before part-10."""
    return [piece.zfill(24) if piece.isdigit() else piece for piece in re.split(r"([0-9]+)", name)]


def _suffix(name: str) -> str:
    path = PurePath(name.lower())
    suffix = PurePath(path.stem).suffix if path.suffix in COMPRESSED_SUFFIXES else path.suffix
    is_hadoop_part = re.match(r"part-|[0-9]+_[0-9]", path.name)
    return suffix or (".txt" if is_hadoop_part else "")


def _decompressor(start: bytes) -> Callable[[IO[bytes]], Any] | None:
    return next((read for magic, read in _DECOMPRESSORS.items() if re.match(magic, start)), None)


def _copy(stream: IO[bytes], context: Context) -> Path:
    path = context.new_path()
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
    return path
