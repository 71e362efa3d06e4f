"""Two cohorts of 3,000 diamonds: too few for a plain match, but enough to confirm a claim."""

from tables import diamonds

from samecluster import ReplicableKMeans, confirm, verify

stones = diamonds(["carat", "depth", "table", "price"]).sample(frac=1, random_state=0)
first, second, rest = stones[:3000], stones[3000:6000], stones[6000:]

# rho=1 accepts any chance of a miss, and so turns off the warning that these rows are few.
published = ReplicableKMeans(4, scale="std", transforms={"price": "log"}, rho=1).fit(first)
print(f"Estimated chance that a plain fit to another cohort differs: {published.rho_:.0%}")
claim = published.claim()  # all that the second site gets

for name, cohort in (("second cohort", second), ("large stones", rest[rest.carat > 1.5])):
    found = confirm(claim, cohort, effort=0.3)
    print(f"{name}: {found.verdict}. {found.reason}")
    check = verify(published, cohort)  # this one needs the centres
    print(f"{name}: {check.verdict}. {check.reason}")
