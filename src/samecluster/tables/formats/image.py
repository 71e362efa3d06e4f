"""An image as a table with one row for each pixel, left to right and top to bottom."""

import warnings

import numpy as np
from PIL import Image

from samecluster.errors import InputError
from samecluster.tables.formats.npy import ArrayReader
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.parts import DiskArray, PinnedFile
from samecluster.tables.reader import Context, Reader

_DECODERS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")


def read(file: Input, context: Context) -> Reader:
    path = file.plain_path(context.workspace)
    with reading(file.name, ValueError, SyntaxError, TypeError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow warns of large images and odd metadata
        try:
            with Image.open(path, formats=_DECODERS) as image:
                pixels = np.asarray(_grey_or_rgb(image, file.name, context))
        except Image.DecompressionBombError as error:
            raise InputError(f"{file.name} has too many pixels: {error}") from None
    names = ("grey",) if pixels.ndim == 2 else ("red", "green", "blue")
    stored = context.workspace.new_path()
    stored.write_bytes(np.ascontiguousarray(pixels).data)
    n_pixels = pixels.shape[0] * pixels.shape[1]
    array = DiskArray(PinnedFile.pin(file.name, stored), 0, pixels.dtype, n_pixels, len(names))
    return ArrayReader(array, names)


def _grey_or_rgb(image: Image.Image, name: str, context: Context) -> Image.Image:
    if getattr(image, "is_animated", False):
        context.notes.notice("read the first frame only.", name)
    if image.has_transparency_data:
        context.notes.notice("transparency is ignored.", name)
    if image.mode.startswith(("I", "F")):  # 16 or 32 bits of grey, which converting would clip
        return image
    return image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")
