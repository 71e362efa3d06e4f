"""A made-up table of customers: skewed money, counts, categories, a flag and blanks."""

import numpy as np
import pandas as pd

PREPARED = {
    "scale": "std",
    "transforms": {"spend": "log1p"},
    "categorical": ["plan", "member"],
    "missing": "impute",
}
PLANS = np.array(["basic", "plus", "family"], dtype=object)


def customers(n, seed, blanks=0.05):
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=n)
    table = pd.DataFrame(
        {
            "spend": np.round(rng.lognormal(2 + 2 * kind, 0.4), 2),
            "plan": PLANS[np.where(rng.random(n) < 0.85, kind, rng.integers(3, size=n))],
            "visits": rng.poisson(np.array([0.2, 12, 4])[kind]).astype(float),
            "member": pd.array(rng.random(n) < 0.2 + 0.3 * kind, "boolean"),
        }
    )
    return table.mask(rng.random(table.shape) < blanks)
