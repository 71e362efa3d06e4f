"""The sections of `--help`."""

from collections.abc import Mapping

import click

from samecluster.errors import READ_OPTIONS

_OWN = "Options"
_READING = "Reading a file, where detection fails"
# By the names of the options, which are shown in this order.
_SECTIONS = {
    "The model": (
        "n_clusters", "seed", "method", "epsilon", "like", "init", "objective", "power", "metric",
    ),
    "Choosing columns and rows": (
        "sheet", "layer", "columns", "weights", "weight_kind", "groups", "missing",
    ),
    "Preparing the columns": (
        "scale", "transforms", "categorical", "column_weights", "missing_values", "bounds",
        "n_components",
    ),
    "Tuning the fit": ("n_init", "max_iter", "outlier_fraction", "rounding", "opt", "protocol"),
    _READING: (),
    "Running": ("n_jobs", "scheduler", "spool_dir"),
}  # fmt: skip
_SECTION_OF = dict.fromkeys(READ_OPTIONS, _READING) | {
    name: title for title, names in _SECTIONS.items() for name in names
}


def write_options(context: click.Context, formatter: click.HelpFormatter) -> None:
    options = {
        option.name: record
        for option in context.command.get_params(context)
        if isinstance(option, click.Option) and (record := option.get_help_record(context))
    }
    is_fitting = "like" in options
    section_of = _SECTION_OF if is_fitting else _SECTION_OF | {"n_clusters": _OWN}
    for title in (_OWN, *_SECTIONS):
        names = dict.fromkeys([*_SECTIONS.get(title, ()), *options])
        shown = [n for n in names if n in options and section_of.get(n or "", _OWN) == title]
        if shown:
            with formatter.section(title):
                formatter.write_dl([options[name] for name in shown])


def write_commands(
    sections: dict[str, list[str]],
    commands: Mapping[str, click.Command],
    formatter: click.HelpFormatter,
) -> None:
    width = max(map(len, commands))
    for title, names in sections.items():
        with formatter.section(title):
            formatter.write_dl(
                [(x.ljust(width), commands[x].get_short_help_str(200)) for x in names]
            )
