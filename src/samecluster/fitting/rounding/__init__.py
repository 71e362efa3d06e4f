"""Round a search's centres, so that two samples give equal bits."""
