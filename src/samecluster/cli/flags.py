"""Options that several commands share.

Such an option is not passed to a command's function. The helper that owns it asks for it with
`given`, so a command names only what is its own.
"""

import csv
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import click

Decorator = Callable[[Any], Any]


class SharedOption(click.Option):
    """Its value stays in the context."""


shared_option = partial(click.option, cls=SharedOption)


def given(name: str) -> Any:
    """The value of an option of the running command, or None if it has no such option."""
    return click.get_current_context().params.get(name)


def together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, add: add(inner), reversed(options), command)


def name_list(*texts: str) -> tuple[str, ...]:
    lists = csv.reader((" ".join(text.splitlines()) for text in texts), skipinitialspace=True)
    return tuple(name.strip() for names in lists for name in names if name.strip())


def list_option(*names: str, parse: Callable[..., Any], **details: Any) -> Decorator:
    """It may be repeated, and `parse` takes all its texts."""
    return shared_option(
        *names, multiple=True, callback=lambda _, __, x: parse(*x) if x else None, **details
    )
