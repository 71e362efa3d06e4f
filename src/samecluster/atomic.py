"""Write a file so that a failure leaves any earlier version whole."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def open_descriptor(path: str | os.PathLike[str]) -> int | None:
    """The descriptor that a name such as /dev/stdout stands for."""
    name = os.path.normpath(path)
    found = re.fullmatch("/(?:dev|proc/self)/fd/([0-9]+)", name)
    return int(found[1]) if found else {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block ends without an error."""
    if (descriptor := open_descriptor(path)) is not None:
        # Opening it by name would lose the shell's >>, and with it the file's contents.
        with os.fdopen(os.dup(descriptor), "wb") as stream:
            yield stream
        return
    if Path(path).exists() and not Path(path).is_file():
        # Renaming onto a pipe or device such as /dev/null would destroy it.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:64]}.{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(draft), draft):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        if draft.is_file():
            draft.unlink()
