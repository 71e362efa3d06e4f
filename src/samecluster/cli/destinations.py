"""Find out before long work that its result could not be written."""

from pathlib import Path

from samecluster.errors import InputError


def require_writable(output: str | None, *models: str | None) -> None:
    """`models` are files that the command reads, and that `output` must not replace."""
    if output is None:
        return
    path = Path(output)
    if path.is_dir():
        raise InputError(f"{output} is a folder; give the name of a file to write.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"Cannot write {output}: its folder does not exist.")
    if path.exists() and any(model is not None and path.samefile(model) for model in models):
        raise InputError(
            f"{output} is the model or its claim, and would be overwritten. Choose another output."
        )


def require_drawable(output: str | None, *models: str | None) -> None:
    if output is None:
        return
    from samecluster.reports.canvas import new_figure

    require_writable(output, *models)
    try:
        new_figure(1)
    except ImportError as error:
        raise InputError(str(error)) from None
