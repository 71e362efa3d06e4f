"""The one way to write a file. A failure leaves any earlier version whole."""

import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

from samecluster.overwriting import open_descriptor, require_replaceable


def _copy_access(original: Path, draft: Path) -> None:
    status = original.stat()
    mode = stat.S_IMODE(status.st_mode)
    if draft.stat().st_gid != status.st_gid:
        try:
            os.chown(draft, -1, status.st_gid)
        except OSError:  # the original's group rights must not pass to another group
            mode &= ~stat.S_IRWXG
    draft.chmod(mode)


@contextmanager
def _drafted(target: Path, original: Path) -> Iterator[BinaryIO]:
    """If `original` exists, the draft is private until it is whole, and then has its rights."""
    draft = target.with_name(f".{target.name[:64]}.{secrets.token_hex(6)}.tmp")
    opener = partial(os.open, mode=0o600 if original.exists() else 0o666)
    try:
        with open(draft, "xb", opener=opener) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if original.exists():
            _copy_access(original, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(draft), draft):
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        if draft.is_file():
            draft.unlink()


def atomic_write(
    path: str | os.PathLike[str], kind: str | None = None, overwrite: bool = False
) -> AbstractContextManager[BinaryIO]:
    """A binary file that replaces `path` only if the block ends without an error.

    See `overwriting` for the kinds of file, and for what each may replace.
    """
    require_replaceable(path, kind, overwrite)
    if (descriptor := open_descriptor(path)) is not None:
        # Opening it by name would lose the shell's >>, and with it the file's contents.
        return os.fdopen(os.dup(descriptor), "wb")
    target = Path(path)
    if target.exists() and not target.is_file():
        # Renaming onto a pipe or device such as /dev/null would destroy it.
        return target.open("wb")
    return _drafted(Path(os.path.realpath(path)) if target.is_symlink() else target, target)


def keep_earlier(name: str | os.PathLike[str], fingerprint: str) -> Path | None:
    """If this file holds the model that a refit is about to replace, copy it, and say where to."""
    path = Path(name)
    if open_descriptor(name) is not None or not path.is_file():
        return None
    content = path.read_bytes()
    if not re.search(rf'"fingerprint":\s*"{fingerprint}"'.encode(), content):
        return None
    copies = (path.with_name(f"{path.stem}.earlier-{n}{path.suffix}") for n in count(1))
    copy = next(each for each in copies if not os.path.lexists(each))
    with _drafted(copy, path) as stream:
        stream.write(content)
    return copy
