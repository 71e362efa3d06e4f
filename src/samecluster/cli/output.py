"""Results go to standard output; progress, notices and warnings go to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from samecluster.cli.flags import SharedOption, given
from samecluster.cli.wording import with_flags

DIFFERS, BAD_INPUT, TOO_FEW_ROWS, CRASHED = 1, 2, 3, 70

JSON_OPTION = SharedOption(["--json"], is_flag=True, help="Print the result as JSON.")

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, so that a column name cannot steer the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    click.echo(printable(text))


def note(text: str, kind: str | None = None) -> None:
    print(printable(f"{kind}: {with_flags(text)}" if kind else text), file=sys.stderr)


def say_json(result: dict[str, Any]) -> None:
    """Print one JSON object. NumPy values become plain ones, and NaN or infinity null."""
    from samecluster.diagnostics.results import plain

    click.echo(json.dumps(plain(result), indent=2))


def say_result(
    result: Any,
    in_words: Callable[[Any], None],
    as_dict: Callable[[Any], Any] = lambda x: x.to_dict(),
) -> None:
    if given("json"):
        say_json(as_dict(result))
    else:
        in_words(result)


def say_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a table whole, however wide. Strings are shown as text, never as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: Any) -> Text:
        return value if isinstance(value, Text) else Text(printable(str(value)))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, header in enumerate(headers):
        table.add_column(cell(header), justify="right" if position else "left", no_wrap=True)
    for row in rows:
        table.add_row(*map(cell, row))
    console = Console(width=1_000_000, height=1)  # a dumb terminal ignores a width alone
    with console.capture() as drawn:  # Rich itself would exit with 1 on a closed pipe
        console.print(table)
    click.echo(drawn.get(), nl=False)


@contextmanager
def progress(label: str | None, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and nothing elsewhere. Yields a function that takes the amount done."""
    if label is None or not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich import progress as bars
    from rich.console import Console

    count = "{task.completed:,.0f}" + ("" if total is None else "/{task.total:,.0f}")
    columns: list[Any] = [label, bars.BarColumn(), count, bars.TimeElapsedColumn()]
    console = Console(stderr=True)
    bar = bars.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task(label, total=total)

    def update(done: int) -> None:
        bar.start()  # only now, since the bar for reading the rows may come first
        bar.update(task, completed=done)

    try:
        yield update
    finally:
        bar.stop()
