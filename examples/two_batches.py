"""Two batches of cells get the same cluster ids from separate fits that share only a seed.

The cells are simulated: six types, each with its own rates for 400 genes. It needs the `science`
extra.
"""

import numpy as np
from anndata import AnnData
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from samecluster import ReplicableKMeans

rng = np.random.default_rng(0)
rates = rng.gamma(0.5, 0.6, 400) * rng.lognormal(0, 0.7, (6, 400))


def batch(n_cells):
    """Counts on a logarithmic scale, as single-cell tools keep them in X."""
    types = rng.integers(len(rates), size=n_cells)
    counts = rng.poisson(rates[types] * rng.lognormal(0, 0.3, (n_cells, 1)))
    cells = AnnData(sparse.csr_matrix(np.log1p(counts)))
    cells.var_names = [f"gene{number}" for number in range(cells.n_vars)]
    cells.obs["type"] = types
    return cells


first = batch(3_000)
second = batch(2_000)
models = [ReplicableKMeans(6, metric="cosine").fit(x) for x in (first, second)]
second.obs["cluster"] = models[1].labels_

same = np.mean(models[0].predict(second) == second.obs["cluster"])
print(f"Second batch: {same:.0%} of cells have the same id from both models.")
print(f"The first fit alone had forecast {models[0].same_id_:.0%}.")
# The same ids are no evidence of clusters. Here the truth is known.
score = adjusted_rand_score(second.obs["type"], second.obs["cluster"])
print(f"Adjusted Rand index against the simulated types: {score:.2f}.")
