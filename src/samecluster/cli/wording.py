"""Name flags, not parameters, in the messages that a command prints.

A parameter is recognised as `name=value`, in backticks, before "must", as part of `ReadOptions`,
or alone if it is no English word. The flags are those that the commands declare.
"""

import re
from functools import partial

import click

from samecluster.errors import PATH, QUOTED

TYPED = "samecluster.typed"  # the key, in a context's `meta`, of the words on the command line

# Parameters whose options have another name.
_OPTION_NAMES = {
    "random_state": "seed",
    "sample_weight": "weights",
    "n_jobs": "jobs",
    "n_trials": "trials",
    "n_draws": "draws",
    "n_seeds": "seeds",
    "n_rows": "rows",
}
_NOT_ENGLISH = "epsilon", "rho", "opt", "init"
_VALUE = rf"{QUOTED}|-?\d+(?:[.,]\d+)*(?:e[+-]?\d+)?|\w+|\[[^][]*\]"
_MENTION = (
    rf"ReadOptions\((?P<reading>\w+)=(?P<reading_value>{_VALUE})\)"
    r"|(?:ReadOptions\.|`(?=\w+`))(?P<marked>\w+)`?"
    rf"|(?<![\w-])(?P<word>\w+)(?P<after>=(?P<value>{_VALUE})?|\(\)|(?= must )|\b)"
)


def _spelled(option: click.Option, value: str | None) -> str:
    if option.is_flag:
        negated = value == "False"
        return (option.secondary_opts or [f"no {option.opts[0]}"])[0] if negated else option.opts[0]
    if value is None:
        return option.opts[0]
    if value == "None":
        return f"no {option.opts[0]}"
    if isinstance(option.type, click.Choice) or value in ("'std'", "'auto'"):
        value = value.strip("'")
    if value.startswith("["):
        value = value[1:-1].replace(", ", ",")
    return f"{option.opts[0]} {value}"


def _as_flag(group: click.Group, found: re.Match[str]) -> str:
    name = found["reading"] or found["marked"] or found["word"]
    if found["after"] == "()":
        return name if name in group.commands else found[0]
    options = {
        option.name: option
        for command in group.commands.values()
        for option in command.params
        if isinstance(option, click.Option)
    }
    option = options.get(_OPTION_NAMES.get(name, name))
    if name is None or option is None:
        return found[0]
    is_plain_word = (
        found["after"] == ""
        and "_" not in name
        and name not in _NOT_ENGLISH
        and not (found.start() == 0 and found.string.startswith(" must ", found.end()))
    )
    if is_plain_word:
        return found[0]
    flag = _spelled(option, found["reading_value"] or found["value"])
    return f"{flag} " if found["after"] == "=" else flag


def with_flags(text: str) -> str:
    """`text` with each parameter replaced by its flag, while a command runs."""
    context = click.get_current_context(silent=True)
    group = context and context.find_root().command
    if context is None or not isinstance(group, click.Group):
        return text
    typed = sorted(filter(None, context.meta.get(TYPED, ())), key=len, reverse=True)
    spared = [QUOTED, *(rf"(?<!\S){re.escape(word)}(?![\w=(])" for word in typed), PATH]
    return re.sub("|".join([*spared, _MENTION]), partial(_as_flag, group), text)
