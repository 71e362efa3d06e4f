"""Two large sites get one model from plain fits, and only compare fingerprints."""

from tables import flights

from samecluster import ReplicableKMeans

rows = flights(["dep_delay", "arr_delay", "air_time", "distance"]).sample(frac=1, random_state=0)
site_a, site_b = rows[::2], rows[1::2]

# Real sites agree on one seed before they look at their data: trying seeds until one matches
# proves nothing. Ten are shown here, to give an idea of the odds.
SEEDS = range(10)
matches, costs = 0, []
for seed in SEEDS:
    agreed = {"n_clusters": 4, "scale": "std", "random_state": seed}
    a, b = (ReplicableKMeans(**agreed).fit(site) for site in (site_a, site_b))
    is_match = a.fingerprint_ == b.fingerprint_
    matches += is_match
    costs.append(a.rounding_cost_)
    outcome = "match" if is_match else "no match"
    print(f"seed {seed}: A sends {a.fingerprint_[:12]}, B has {b.fingerprint_[:12]}: {outcome}")

print(
    f"{matches} of {len(SEEDS)} pairs matched with {len(site_b):,} rows a site, "
    f"at {sum(costs) / len(costs):.3f} × the cost of unrounded centres."
)
