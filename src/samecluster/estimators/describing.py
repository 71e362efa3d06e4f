"""One description of each parameter and attribute, shown in the help of every estimator."""

import inspect
import re
from collections.abc import Callable

from samecluster.estimators.fitted import Class

_SECTION = re.compile(r"\n\n(\w+)\n-+\n")


def _sections(cls: type) -> tuple[str, dict[str, str]]:
    opening, *parts = _SECTION.split(inspect.cleandoc(cls.__doc__ or ""))
    return opening, dict(zip(parts[::2], parts[1::2], strict=True))


def _entries(section: str) -> dict[str, str]:
    return {entry.partition(" ")[0]: entry for entry in re.split(r"\n(?=\w)", section) if entry}


def described_like(model: type) -> Callable[[Class], Class]:
    """Complete a class's Parameters and Attributes from those of `model`. Its own entries win."""

    def complete(cls: Class) -> Class:
        if cls.__doc__ is None:  # python -OO
            return cls
        opening, own = _sections(cls)
        theirs = _sections(model)[1]
        parameters, attributes = (
            _entries(theirs[title]) | _entries(own.get(title, ""))
            for title in ("Parameters", "Attributes")
        )
        sections = {
            "Parameters": "\n".join(parameters[name] for name in inspect.signature(cls).parameters),
            "Attributes": "\n".join(attributes.values()),
            "Examples": own["Examples"],
        }
        titled = (f"{title}\n{'-' * len(title)}\n{text}" for title, text in sections.items())
        cls.__doc__ = "\n\n".join([opening, *titled]) + "\n"
        return cls

    return complete
