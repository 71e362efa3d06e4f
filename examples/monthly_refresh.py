"""A monthly job: segments of flights change only when they stop fitting, and keep their ids."""

from tables import flights

from samecluster import ReplicableKMeans, refresh

columns = ["dep_delay", "arr_delay", "air_time", "distance"]
(_, january), *later = flights(["month", *columns]).groupby("month")

model = ReplicableKMeans(5, scale="std", rho=1).fit(january[columns])
print(f"month  1: fitted   {model.fingerprint_[:12]}")

for month, rows in later:
    result = refresh(model, rows, tolerance=0.03)  # stricter than the default, 0.1
    model, check = result.model, result.verification
    print(
        f"month {month:2}: {'kept    ' if result.kept else 'refitted'} {model.fingerprint_[:12]}  "
        f"same id {result.same_id:4.0%}  cost {check.ratio:.2f} × a refit's: {check.verdict}"
        + ", population changed"
        * check.population_changed
    )

print(f"Refits in the year: {len(model.ancestors_)}")
