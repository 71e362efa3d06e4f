"""Two cohorts of 3,000 diamonds: too few for a plain match, but enough to confirm a claim."""

from tables import diamonds

from samecluster import ReplicableKMeans, confirm, verify

stones = diamonds(["carat", "depth", "table", "price"]).sample(frac=1, random_state=0)
first, second, rest = stones[:3000], stones[3000:6000], stones[6000:]

published = ReplicableKMeans(4, scale="std", transforms={"price": "log"}).fit(first)
print(f"Estimated share of stones that keep their id in another cohort: {published.same_id_:.0%}")
claim = published.claim()  # of the rounded model; this is all that the second site gets

for name, cohort in (("second cohort", second), ("large stones", rest[rest.carat > 1.5])):
    found = confirm(claim, cohort, effort=0.3)
    print(f"{name}: {found.verdict}. {found.reason}")
    check = verify(published, cohort)  # this one needs the centres
    print(f"{name}: {check.verdict}. {check.reason}")
