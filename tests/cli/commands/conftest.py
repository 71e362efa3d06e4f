from tests.three_clusters import blobs, model, run  # noqa: F401
