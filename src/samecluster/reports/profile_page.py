"""A profile of the clusters as a page, for a reader who does not know the library."""

from typing import TYPE_CHECKING

import numpy as np

from samecluster.diagnostics.profiling.profile import Profile
from samecluster.reports.canvas import cluster_colours, new_figure, plain_label
from samecluster.reports.fit_plots import model_picture
from samecluster.reports.page import Gallery, footnote, table, whole_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ABBREVIATIONS = (
    "SD is the standard deviation; Q1 and Q3 are the quartiles. They are of the known values, "
    "and a category's percentage is of all the cluster's rows, blank or not."
)
_MOST_DRAWN = 16  # columns
_WIDEST = 2.0  # deviations; the colours end here


def _sizes_and_means(profile: Profile) -> "Figure":
    clusters = profile.clusters
    scales = {name: each for name, each in profile.scales.items() if each[1] > 0}
    names = [name for name in profile.shown_columns() if name in scales][:_MOST_DRAWN]
    label_height = 0.05 * max((len(plain_label(name)) for name in names), default=0)
    height = min(1.6 + label_height + 0.3 * len(clusters), 14)
    figure, (sizes, means) = new_figure(2, height=height, sharey=True)
    places = range(len(clusters))
    sizes.barh(places, [each.share for each in clusters], color=cluster_colours(len(clusters)))
    sizes.set_yticks(places, [plain_label(each.label) for each in clusters], parse_math=False)
    sizes.xaxis.set_major_formatter("{x:.0%}")
    sizes.set_title("Share of the rows")
    if names:
        usual, deviations = np.transpose([scales[name] for name in names])
        scores = ([[each.means[name] for name in names] for each in clusters] - usual) / deviations
        image = means.imshow(scores, cmap="RdBu_r", vmin=-_WIDEST, vmax=_WIDEST, aspect="auto")
        means.set_facecolor("lightgrey")
        means.set_xticks(
            range(len(names)), map(plain_label, names), rotation=40, ha="right", parse_math=False
        )
        means.set_title("Mean, against all rows")
        figure.colorbar(image, label="deviations")
    return figure


def render(profile: Profile, gallery: Gallery) -> str:
    clusters = profile.clusters
    traits = (
        (each.label, f"{each.share:.1%}" if each.share >= 0 else "–", each.summary + each.firmness)
        for each in clusters
    )
    sections = [
        f"<h1>The {len(clusters)} clusters</h1>",
        table(["Cluster", "Share", "What sets it apart"], traits, "words"),
        gallery.add(
            "means",
            _sizes_and_means(profile),
            "Each cluster's size and means",
            "Red is above the mean of all rows, and blue below. Grey is unknown or withheld.",
        ),
        "<h2>Column by column</h2>",
        table(profile.headings, profile.table(overall=True)),
        footnote([_ABBREVIATIONS, *profile.notes]),
        model_picture(profile.fitted, profile.preview, gallery),
    ]
    return whole_page(
        "Cluster profile", sections, f"The model is <code>{profile.fingerprint}</code>."
    )
