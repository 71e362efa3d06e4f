"""Write a file so that a failure leaves any earlier version whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block ends without an error."""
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
