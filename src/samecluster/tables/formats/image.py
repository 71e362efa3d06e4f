"""An image as a table with one row for each pixel, left to right and top to bottom."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from samecluster.errors import InputError
from samecluster.tables.context import Context
from samecluster.tables.formats.npy import read_array
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import Reader

_DECODERS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")
_ORIENTATION, _SAMPLE_FORMAT = 274, 339  # TIFF tags
_TURNS = "FLIP_LEFT_RIGHT ROTATE_180 FLIP_TOP_BOTTOM TRANSPOSE ROTATE_90 TRANSVERSE ROTATE_270"
_UNTURN = dict(enumerate(_TURNS.split(), 2))


def read(file: Input, context: Context) -> Reader:
    path = file.plain_path(context)
    with reading(file.name, ValueError, SyntaxError, TypeError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow warns of large images and odd metadata
        try:
            with Image.open(path, formats=_DECODERS) as image:
                pixels = _stored_values(image, file.name, context)
        except Image.DecompressionBombError as error:
            raise InputError(f"{file.name} has too many pixels: {error}") from None
    names = ("grey",) if pixels.ndim == 2 else ("red", "green", "blue")
    return read_array(file.name, pixels.reshape(-1, len(names)), context, names)


def _stored_values(image: Any, name: str, context: Context) -> NDArray[Any]:
    """Undo what Pillow does to show a picture: it turns TIFFs, and stretches PGM's range."""
    if getattr(image, "is_animated", False):
        context.notice("read the first frame only.", name)
    if image.has_transparency_data:
        context.notice("transparency is ignored.", name)
    tags, (codec, _, _, layout) = getattr(image, "tag_v2", {}), (image.tile or [("",) * 4])[0]
    signed, turn = 2 in tags.get(_SAMPLE_FORMAT, ()), _UNTURN.get(tags.get(_ORIENTATION, 1))
    if layout == "LA;16B":
        raise InputError(f"{name} is 16-bit grey with transparency. Save it without transparency.")
    if image.mode in ("RGB", "RGBA") and ";16" in str(layout):
        context.notice("colour is read with 8 bits, not its 16.", name)
    if not image.mode.startswith(("I", "F")):  # converting would clip 16 or 32 bits of grey
        image = image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")
    pixels = np.asarray(image if turn is None else image.transpose(Image.Transpose[turn]))
    if codec.startswith("ppm") and isinstance(layout[-1], int):
        stretch = (255 if pixels.itemsize == 1 else 65535) / layout[-1]
        return np.asarray(np.rint(pixels / stretch), "u2")
    if tags and pixels.dtype.kind in "iu":
        return pixels.view(f"{pixels.dtype.byteorder}{'i' if signed else 'u'}{pixels.itemsize}")
    return pixels
