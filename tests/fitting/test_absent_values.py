"""A row of weight zero is absent, and a sparse matrix's zeros take no memory."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

from samecluster import ReplicableKMeans


@pytest.mark.parametrize("value", [-1.0, np.nan, np.inf])
@pytest.mark.parametrize(
    "parameters",
    [
        {"transforms": "log"},
        {"transforms": "sqrt", "missing": "impute", "scale": "std"},
        {"transforms": "log1p", "missing": "skip"},
        {"missing_values": [-1]},
    ],
    ids=["log", "impute", "skip", "coded"],
)
def test_nothing_in_a_row_of_weight_zero_is_refused(blobs, parameters, value):
    rows, weights = blobs[:150] + 10, np.append(0.0, np.ones(149))
    rows[0, 1] = value
    model = ReplicableKMeans(3, rho=1, **parameters)
    expected = model.fit(rows[1:]).fingerprint_
    assert model.fit(rows, sample_weight=weights).fingerprint_ == expected
    assert model.score(rows, sample_weight=weights) == pytest.approx(-model.inertia_)
    if value == -1:
        assert model.fit(sparse.csr_array(rows), sample_weight=weights).fingerprint_ == expected
        lazy = da.from_array(rows, (100, 3)), da.from_array(weights, 100)
        assert model.fit(lazy[0], sample_weight=lazy[1]).fingerprint_ == expected


@pytest.mark.filterwarnings("ignore::samecluster.DataWarning")
def test_filling_blanks_makes_only_slices_of_a_sparse_matrix_dense(monkeypatch):
    rows = sparse.random_array((1500, 2000), density=0.002, format="csr", rng=0)
    rows.data[::50] = np.nan
    largest, toarray = [], sparse.csr_array.toarray

    def watched(self):
        largest.append(self.shape[0] * self.shape[1])
        return toarray(self)

    monkeypatch.setattr(sparse.csr_array, "toarray", watched)
    fills = (
        ReplicableKMeans(2, missing="impute", epsilon=0, rho=1).fit(rows).fitted_model_.model.fills
    )
    assert max(largest) <= 1 << 20
    np.testing.assert_allclose(fills, np.nanmean(rows.toarray(), axis=0), atol=1e-9)
