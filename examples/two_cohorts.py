"""Two cohorts of 3,000 rows: too few to match bit for bit, but enough for `verify`."""

from tables import diamonds

from samecluster import ReplicableKMeans, compare, verify

stones = diamonds(["carat", "depth", "table", "price"]).sample(frac=1, random_state=0)
first, second, rest = stones[:3000], stones[3000:6000], stones[6000:]

# rho=1 accepts any chance of a miss, and so turns off the warning that these rows are too few.
published = ReplicableKMeans(4, scale="std", rho=1).fit(first)
print(f"Estimated chance that another cohort gives another model: {published.rho_:.0%}")

refit = compare(published, ReplicableKMeans(4, scale="std", rho=1).fit(second), second)
print(f"The second cohort's own fit: identical {refit.identical}, same id {refit.same_id:.0%}")

for name, cohort in (("second cohort", second), ("large stones", rest[rest.carat > 1.5])):
    check = verify(published, cohort)
    low, high = check.interval
    print(
        f"{name}: {check.verdict}; cost {check.ratio:.2f} × a refit's ({low:.2f} to {high:.2f}), "
        f"{check.recorded_ratio:.2f} at fit time; population changed: {check.population_changed}"
    )
