"""Two cohorts with repeated measures, from raw files to a report. It needs the `plot` extra.

The subjects are aircraft, each measured on many flights. The files go in the current folder.
"""

from tables import flights

from samecluster import ReplicableKMeans, confirm, verify

rows = flights(["tailnum", "air_time", "distance", "arr_delay"])
fleet = rows.tailnum.drop_duplicates().sample(1200, random_state=0)
for name, aircraft in (("first.csv", fleet[:600]), ("second.csv", fleet[600:])):
    rows[rows.tailnum.isin(aircraft)].to_csv(name, index=False)

transforms = {"air_time": "log", "distance": "log", "arr_delay": ("asinh", 30)}
model = ReplicableKMeans(3, scale="std", transforms=transforms)
model.fit("first.csv", groups="tailnum").claim().save("claim.json")
print(f"A fit to other aircraft would give about {model.same_id_:.0%} of flights the same id.")

found = confirm("claim.json", "second.csv", groups="tailnum")
found.save_report("confirmation.html")
print(f"{found.n_groups} other aircraft: {found.verdict}")

check = verify(model, "second.csv", groups="tailnum")
check.save_report("verification.html")
for cluster in check.clusters:
    print(f"cluster {cluster.cluster} {cluster.status}; separated: {cluster.separated}")
