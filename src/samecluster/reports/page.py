"""What the HTML pages share. A page has no scripts, holds its pictures, and keeps text as text."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING

from samecluster.model.settings import Settings
from samecluster.overwriting import REPORT_MARK, REPORT_START
from samecluster.reports.canvas import picture_bytes
from samecluster.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEPARATED = (
    "A cluster is <em>separated</em> if the density of rows falls between it and each of its "
    "neighbours, tested on rows that the model was not fitted to."
)
_LEGIBLE_ON_A_PHONE = 6.5  # inches; a wider picture scrolls instead of shrinking
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
h1 { line-height: 1.2; }
h2 { margin-top: 2.2rem; font-size: 1.25rem; }
.figures { display: flex; flex-wrap: wrap; gap: 1rem; }
.figures div { flex: 1 1 10rem; background: #f1f5f9; border-radius: 6px; padding: .8rem 1rem; }
.figures b { display: block; font-size: 1.9rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: .875rem; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #ddd; text-align: right; }
table:not(.words) td + td { white-space: nowrap; }
table:not(.words) :is(th, td):first-child { position: sticky; left: 0; background: white;
       min-width: min(11rem, 32vw); overflow-wrap: anywhere; }
.words th, .words td, th:first-child, td:first-child { text-align: left; }
figure { margin: 1rem 0; }
figcaption, footer, .note { color: #555; font-size: .9rem; }
footer { margin-top: 2rem; }
img { max-width: 100%; }
img.wide { min-width: 40rem; }
code, .words td:last-child { overflow-wrap: anywhere; }
summary { cursor: pointer; margin: 1rem 0; }
@media (max-width: 30rem) { h1 { font-size: 1.6rem; } table { font-size: .8rem; }
       th, td { padding: .25rem .4rem; } }
@media print { .scroll { overflow: visible; } table { font-size: 8pt; } }
"""


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], style: str = "") -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>\n"

    body = line("th", headers) + "".join(line("td", row) for row in rows)
    return f'<div class="scroll"><table class="{style}">\n{body}</table></div>'


def footnote(sentences: Iterable[str]) -> str:
    text = escape(" ".join(sentences))
    return text and f'<p class="note">{text}</p>'


@dataclass
class Gallery:
    """The pictures of one page, by name, and the fewest people that the page may show."""

    min_count: int
    pictures: dict[str, "Figure"] = field(default_factory=dict)

    def add(self, name: str, figure: "Figure", description: str, caption: str) -> str:
        self.pictures[name] = figure
        encoded = base64.b64encode(picture_bytes(figure, "png")).decode()
        style = "wide" if figure.get_figwidth() > _LEGIBLE_ON_A_PHONE else ""
        return (
            f'<figure><div class="scroll"><img class="{style}" alt="{description}" '
            f'src="data:image/png;base64,{encoded}"></div>\n'
            f"<figcaption>{caption}</figcaption></figure>"
        )


def figures(*boxes: tuple[str, str]) -> str:
    """Headline numbers, each with a line that says what it is."""
    cells = "".join(f"<div><b>{escape(big)}</b>{escape(text)}</div>\n" for big, text in boxes)
    return f'<div class="figures">\n{cells}</div>'


def settings_table(settings: Settings) -> str:
    given = [pair for pair in settings.covered.items() if pair[1] is not None]
    lines = table(["Setting", "Value"], given, "words")
    return f"<details><summary>Settings</summary>{lines}</details>"


def whole_page(title: str, sections: Iterable[str], note: str = "") -> str:
    body = "\n".join(sections)
    return f"""{REPORT_START}
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{_STYLE}</style>
</head>
<body>
{body}
{REPORT_MARK} {__version__}. {note}</footer>
</body>
</html>
"""


def replication_page(sections: list[str]) -> str:
    caveat = "Intervals are conditional on the rows seen, and cannot allow for a rare far cluster."
    has_intervals = any("95%" in section for section in sections)
    return whole_page("Replication report", sections, caveat if has_intervals else "")
