"""The steady method: k-means whose cluster ids stay put on another sample."""
