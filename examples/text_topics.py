"""Topics in real text, from TF-IDF: the paragraphs of Python's own language reference."""

from pydoc_data.topics import topics

from sklearn.feature_extraction.text import TfidfVectorizer

from samecluster import ReplicableKMeans

pieces = {piece for page in topics.values() for piece in page.split("\n\n")}
paragraphs = sorted(piece for piece in pieces if len(piece.split()) >= 15)
vectorizer = TfidfVectorizer(stop_words="english")
rows = vectorizer.fit_transform(paragraphs)

# New text would not give these bits, so rho=1 turns that warning off. The same text always does.
model = ReplicableKMeans(8, metric="cosine", rho=1).fit(rows)
words = vectorizer.get_feature_names_out()
for size, center in zip(model.cluster_sizes_, model.cluster_centers_, strict=True):
    print(f"{size:4.0f} paragraphs:", *words[center.argsort()[:-7:-1]])
again = ReplicableKMeans(8, metric="cosine", rho=1).fit(rows[::-1])
print(f"The same model from the rows in reverse: {again.fingerprint_ == model.fingerprint_}")
