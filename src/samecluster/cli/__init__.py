"""The command line: arguments and printing only.

Modules here import heavy libraries inside their commands, so that `--help` answers at once.
"""

import atexit
import gc
import os
import signal
import sys
import traceback
import warnings
from functools import partial
from pkgutil import resolve_name
from typing import Any

import click

from samecluster.cli.destinations import OVERWRITE_OPTION, Output, guard_outputs
from samecluster.cli.flags import SharedOption
from samecluster.cli.help_sections import write_commands, write_options
from samecluster.cli.output import BAD_INPUT, CRASHED, JSON_OPTION, note
from samecluster.cli.wording import flag_for
from samecluster.errors import FLAG_FOR, DataWarning, InputError, ReplicabilityWarning
from samecluster.version import __version__


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(str(message), "Warning")


# Each is the function of that name, in the module of that name.
_SECTIONS = {
    "Make a model, and use it": ["fit", "predict", "show", "profile", "name", "export"],
    "Replicate it at another site": ["claim", "confirm", "compare"],
    "Pool sites that share no rows": ["summarize"],
    "Follow it on new rows": ["verify", "refresh"],
    "Measure a fit": ["audit", "plan", "certify"],
    "Try samecluster": ["demo", "selftest"],
}


class _Command(click.Command):
    """What every command gains: --json, guarded outputs, and its options in sections."""

    def __init__(self, name: str) -> None:
        plain = resolve_name(f"{__name__}.commands.{name}:{name}")
        params = [*plain.params, JSON_OPTION]
        if any(isinstance(each.type, Output) for each in params):
            params.append(OVERWRITE_OPTION)
        super().__init__(name, callback=plain.callback, params=params, help=plain.help)
        self.context_settings["show_default"] = True

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_options(ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        guard_outputs(ctx)
        shared = {each.name for each in self.params if isinstance(each, SharedOption)}
        own = {name: value for name, value in ctx.params.items() if name not in shared}
        return self.callback and self.callback(**own)


class _Commands(click.Group):
    """Turns a user's mistake into a message and exit status 2."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_commands(_SECTIONS, self.commands, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        ctx.call_on_close(partial(FLAG_FOR.reset, FLAG_FOR.set(flag_for)))
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            warnings.simplefilter("default", DataWarning)
            warnings.simplefilter("default", ReplicabilityWarning)
            try:
                try:
                    return super().invoke(ctx)
                finally:
                    # A closed pipe must show here, not while Python exits.
                    print(end="", flush=True)
            except InputError as error:
                note(str(error), "Error")
            except BrokenPipeError:  # the reader, such as `head`, has all that it wants
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                ctx.exit(141)
            except OSError as error:
                where = f"{error.filename}: " if error.filename else ""
                note(f"{where}{error.strerror or error}", "Error")
            except MemoryError:
                note("There is not enough memory. Try fewer columns or clusters.", "Error")
            except EOFError as error:  # click would take it for Ctrl-D, and exit with 1
                raise RuntimeError("A file ended too early.") from error
            except KeyboardInterrupt:  # click would exit with 1, which means "differs"
                note("Interrupted.")
                ctx.exit(130)
        raise click.exceptions.Exit(BAD_INPUT)


@click.group(
    cls=_Commands,
    commands=[_Command(each) for names in _SECTIONS.values() for each in names],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="samecluster")
def app() -> None:
    """Replicable clustering: two samples and one seed give the same model, bit for bit.

    Exit status: 0 success, 1 differs, is not confirmed or does not hold, 2 bad input,
    3 too few rows to tell, 70 a fault in samecluster.
    """


def main() -> None:
    # Numba and SciPy load a mass of objects that live to the end. Scanning them for cycles,
    # while importing and again at exit, takes about a fifth of a small fit's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Like Ctrl-C, a termination then removes temporary files on its way out.
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="samecluster")
    except Exception:  # Python would exit with 1, which means "differs"
        traceback.print_exc()
        sys.exit(CRASHED)
