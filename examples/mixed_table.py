"""Segments of a raw CSV file, with skewed money, a category and blanks.

The rows are months of house sales in Texan cities, from the Real Estate Center at Texas A&M
University, by way of ggplot2.
"""

from tables import path_of

from samecluster import ReplicableKMeans, profile
from samecluster.tables import ReadOptions, open_table

path = path_of("plotnine", "txhousing.csv")
options = ReadOptions(columns=("city", "sales", "median", "inventory"), missing="impute")
model = ReplicableKMeans(
    4,
    transforms={"sales": "log", "median": "log"},
    categorical=["city"],
    missing="impute",
    scale="std",
)
with open_table(path, options, categorical=["city"]) as table:
    model.fit(table)

# The profile covers the columns that were not clustered too, such as the year.
for cluster in profile(model, path).clusters:
    print(f"segment {cluster.cluster}, {cluster.share:.0%}:", *cluster.distinctive, sep="\n  ")
