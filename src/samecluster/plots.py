"""Pictures. Each function returns a Matplotlib figure, and needs the `plot` extra."""

from samecluster.reports.coreset_plot import plot_coreset
from samecluster.reports.fit_plots import plot_audit, plot_fits
from samecluster.reports.plan_plots import plot_match_rate, plot_plan, plot_sweep

__all__ = ["plot_audit", "plot_coreset", "plot_fits", "plot_match_rate", "plot_plan", "plot_sweep"]
