"""The flags that stand for Python's parameters. No message is ever rewritten."""

import click

# Parameters whose options have another name.
_OPTION_NAMES = {"random_state": "seed", "sample_weight": "weights"}
_NOT_ENGLISH = "epsilon", "rho", "opt", "init"


def flag_for(name: str, value: object = None) -> str | None:
    """The flag that a command declares for a parameter, with the value as it is typed."""
    commands = getattr(click.get_current_context().find_root().command, "commands", {})
    options = (each for command in commands.values() for each in command.params)
    found = next((each for each in options if each.name == _OPTION_NAMES.get(name, name)), None)
    if not isinstance(found, click.Option):
        return None
    if found.is_flag or value is None:
        return (found.secondary_opts if value is False else found.opts)[0]
    typed = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"{found.opts[0]} {typed if any(map(str.isalnum, typed)) else repr(typed)}"


def with_flags(text: str) -> str:
    """`text`, and below it the flags for any parameters that it names in Python's way."""
    flags: dict[str | None, None] = {}
    for word in text.split():
        name, equals, value = word.strip("(),.:;").partition("=")
        if equals or "_" in name or name.startswith("`") or name in _NOT_ENGLISH:
            is_typable = value not in ("", "None", "True", "False")
            flags[flag_for(name.strip("`"), value.strip("`'[]") if is_typable else None)] = None
    shown = ", ".join(filter(None, flags))
    return f"{text}\n  As flags: {shown}" if shown else text
