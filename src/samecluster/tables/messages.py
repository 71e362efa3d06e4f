"""Turn what goes wrong while a file is read into a message that names the file."""

import errno
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import BadZipFile

import pyarrow as pa

from samecluster.errors import InputError, option

_DAMAGE = EOFError, UnicodeError, zlib.error, lzma.LZMAError, BadZipFile, pa.ArrowException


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
