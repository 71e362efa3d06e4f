"""What the pins share. A pin file is written once, from the commit that is released."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "pins"


@cache
def pinned(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def record(name, values):
    """Write a new pin file, one entry a line. An existing one is never replaced."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in values.items()]
    with (FOLDER / f"{name}.json").open("x", encoding="utf-8") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")


def _arrays(value):
    if is_dataclass(value):
        value = [getattr(value, part.name) for part in fields(value)]
    if isinstance(value, list | tuple):
        for item in value:
            yield from _arrays(item)
    else:
        yield np.asarray(value, "<f8")


def bits(value):
    """A digest of every number in nested arrays, sequences and dataclasses."""
    content = b"".join(array.tobytes() for array in _arrays(value))
    return hashlib.blake2b(content, digest_size=8).hexdigest()
