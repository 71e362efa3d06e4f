"""A palette that holds still across noisy frames of one photograph, where k-means flickers."""

from itertools import pairwise

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image

from samecluster import ReplicableKMeans

pixels = load_sample_image("china.jpg").reshape(-1, 3)  # by danielbuechele, CC BY 2.0
rng = np.random.default_rng(0)

ours, theirs, costs = [], [], []
for number in range(10):
    frame = np.clip(pixels + rng.normal(0, 4, pixels.shape), 0, 255).round()
    replicable = ReplicableKMeans(6, bounds=(0, 255)).fit(frame)
    ordinary = KMeans(6, random_state=0).fit(frame)
    ours.append(replicable.cluster_centers_)
    theirs.append(ordinary.cluster_centers_)
    costs.append(replicable.inertia_ / ordinary.inertia_)
    colours = replicable.cluster_centers_.round().astype(np.uint8)
    print(f"frame {number}:", *(f"#{colour.tobytes().hex()}" for colour in colours))

for name, palettes in (("samecluster", ours), ("scikit-learn", theirs)):
    jumps = [np.abs(after - before).max() for before, after in pairwise(palettes)]
    print(
        f"{name}: the palette changed in {np.count_nonzero(jumps)} of {len(jumps)} steps; "
        f"an entry's largest jump was {max(jumps):.1f} of 255"
    )
print(f"samecluster's cost was {np.mean(costs):.3f} × scikit-learn's.")
