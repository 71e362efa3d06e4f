"""Pictures. Each function returns a Matplotlib figure, and needs the `plot` extra."""

from samecluster.diagnostics.coreset_plot import plot_coreset
from samecluster.diagnostics.fit_plots import plot_audit, plot_fits
from samecluster.diagnostics.plan_plots import plot_match_rate, plot_plan, plot_sweep

__all__ = ["plot_audit", "plot_coreset", "plot_fits", "plot_match_rate", "plot_plan", "plot_sweep"]
