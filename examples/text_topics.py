"""Two sites find the same topics, under the same ids, in real text: SciPy's own docstrings."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import scipy
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import HashingVectorizer

from samecluster import ReplicableKMeans

sources = (path.read_text("utf-8") for path in Path(scipy.__file__).parent.rglob("*.py"))
docstrings = (found for source in sources for found in re.findall(r'(?s)"""(.*?)"""', source))
pieces = {piece for text in docstrings for piece in text.split("\n\n") if ">>>" not in piece}
paragraphs = sorted(piece for piece in pieces if len(piece.split()) >= 15)
np.random.default_rng(0).shuffle(paragraphs)

# Hashing gives both sites the same columns, with no vocabulary to exchange.
words = HashingVectorizer(
    n_features=2**15, token_pattern="[a-z]{3,}", stop_words="english", alternate_sign=False
)
held_out, *sites = (words.transform(paragraphs[start::3]) for start in range(3))
ours = [[ReplicableKMeans(6, random_state=seed).fit(rows) for rows in sites] for seed in range(5)]
theirs = [[KMeans(6, random_state=seed).fit(rows) for rows in sites] for seed in range(5)]

counts = Counter(words.build_analyzer()(" ".join(paragraphs)))
vocabulary = sorted(counts, key=counts.get)  # where words share a column, the commonest names it
word_in = dict(zip(words.transform(vocabulary).indices, vocabulary, strict=True))
print("The top words of each id at either site, with the first seed:")
for j in range(6):
    tops = (model.cluster_centers_[j].argsort()[:-4:-1] for model in ours[0])
    print(j, *(" ".join(word_in[column] for column in top).ljust(40) for top in tops))

one_cluster = KMeans(1).fit(held_out).score(held_out)
print(f"\nOn {held_out.shape[0]:,} other paragraphs, over 5 pairs of fits:")
for name, pairs in {"samecluster": ours, "scikit-learn": theirs}.items():
    same = np.mean([a.predict(held_out) == b.predict(held_out) for a, b in pairs])
    explained = 1 - np.mean([a.score(held_out) for a, _ in pairs]) / one_cluster
    print(f"{name}: {same:.0%} get the same id; it explains {explained:.3f} of the variance.")
print(f"The first site alone estimated {np.mean([a.same_id_ for a, _ in ours]):.0%}.")
