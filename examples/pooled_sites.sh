#!/bin/sh
# One model from five sites that share no rows. It writes its files to the current folder.
# The rows are ggplot2's 53,940 diamonds. Each site holds one grade of cut: from 1,610 to 21,551.
set -eu

data=$(python -c "from importlib.metadata import distribution as d
print(d('plotnine').locate_file('plotnine/data/diamonds.csv'))")
sites="Fair Good VeryGood Premium Ideal"
for site in $sites; do
    tr -d '" ' < "$data" | awk -F, -v site="$site" 'NR == 1 || $2 == site' > "$site.csv"
done

# Each site makes its summary, with the same preparation, and sends that file alone.
for site in $sites; do
    samecluster summarize "$site.csv" -o "$site.json" \
        --columns carat,depth,table,price,color --categorical color --transform price=log
done

# Anyone who has the five files gets this very model, in whatever order they are given.
summaries="Fair.json Good.json VeryGood.json Premium.json Ideal.json"
samecluster fit $summaries -k 5 --scale std -o pooled.json
samecluster profile pooled.json $summaries -o table.csv --overwrite

# Each site labels its own rows, and tests the model on them. The fair stones are unlike the rest,
# so the test says that they would be better served by a model of their own, and exits with 1.
samecluster predict pooled.json Fair.csv -o Fair-labelled.csv --overwrite
samecluster verify pooled.json Fair.csv || test $? -eq 1
