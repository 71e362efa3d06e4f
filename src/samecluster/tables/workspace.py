"""The temporary folder of one table."""

import os
import tempfile
from pathlib import Path
from uuid import uuid4

from samecluster.errors import InputError


class Workspace:
    """Made on first use, so that files read in place need no writable folder."""

    def __init__(self, parent: str | os.PathLike[str] | None) -> None:
        self._parent = parent
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def new_path(self) -> Path:
        try:
            self._folder = self._folder or tempfile.TemporaryDirectory(
                prefix="samecluster-", dir=self._parent, ignore_cleanup_errors=True
            )
        except OSError as error:
            raise InputError(
                f"Cannot keep temporary files in {self._parent or 'the temporary folder'}: "
                f"{error.strerror}. Name another folder with --spool-dir."
            ) from error
        return Path(self._folder.name, uuid4().hex).absolute()

    def close(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()
