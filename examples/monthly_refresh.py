"""A monthly job: segments of flights change only when they stop fitting, and keep their ids."""

from tables import flights

from samecluster import ReplicableKMeans, refresh

columns = ["dep_delay", "arr_delay", "air_time", "distance"]
(_, january), *later = flights(["month", *columns]).groupby("month")

model = ReplicableKMeans(5, scale="std").fit(january[columns])
print(f"month  1: fitted   {model.fingerprint_[:12]}")

for month, rows in later:
    result = refresh(model, rows, n_clusters="auto", tolerance=0.03)  # the default is 0.1
    model = result.model
    check = result.verification
    changed = ", ".join(each.name for each in check.columns if each.changed) or "none"
    print(
        f"month {month:2}: {'kept    ' if result.kept else 'refitted'} {model.fingerprint_[:12]}  "
        f"same id {result.same_id:4.0%}  cost {check.ratio:.2f} × a refit's: {check.verdict}; "
        f"{check.far_share:.1%} far; changed columns: {changed}"
    )

print(f"Refits in the year: {len(model.ancestors_)}")
