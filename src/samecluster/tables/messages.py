"""The wording that messages about a table share."""

import errno
import lzma
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from zipfile import BadZipFile

import pyarrow as pa

from samecluster.errors import InputError, option

_DAMAGE = EOFError, UnicodeError, zlib.error, lzma.LZMAError, BadZipFile, pa.ArrowException


def quoted(text: str) -> str:
    """A user's text, short enough for a message and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Iterable[str], most: int = 12) -> str:
    items = list(names)
    shown = ", ".join(quoted(name) for name in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


@contextmanager
def reading(name: str, *also: type[Exception]) -> Iterator[None]:
    """Report a file that is missing, locked or damaged as the user's input."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (OSError, *_DAMAGE, *also) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(
                f"The temporary folder filled up while {name} was read. "
                f"Name a larger one with {option('spool_dir')} or TMPDIR."
            ) from error
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from error
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{name} is damaged, cut short or in another format: {cause}") from error
