"""Images, embeddings and TF-IDF. They need Debian's dataset-fashion-mnist and wordnet-base."""

import gzip
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

CACHE = Path.home() / ".cache" / "samecluster-benchmarks"
ENCODER = "Xenova/all-MiniLM-L6-v2"


def variance(rows: Any) -> float:
    """The cost of one cluster."""
    if sparse.issparse(rows):
        return float(rows.multiply(rows).sum() - np.square(rows.sum(axis=0)).sum() / rows.shape[0])
    return float(rows.var(axis=0, dtype=np.float64).sum() * len(rows))


def images() -> Any:
    path = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
    pixels = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 784).astype(np.float32)


def glosses() -> list[str]:
    files = sorted(Path("/usr/share/wordnet").glob("data.*"))
    lines = [line for path in files for line in path.read_text("latin-1").splitlines()]
    found = [line.partition("|")[2].partition(";")[0].strip() for line in lines if "|" in line]
    return [found[i] for i in np.random.default_rng(0).choice(len(found), 40_000, replace=False)]


def tf_idf(max_features: int | None = 10_000) -> Any:
    return TfidfVectorizer(max_features=max_features).fit_transform(glosses())


def _encoded(texts: list[str]) -> Any:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    session = InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"))
    rows = np.empty((len(texts), 384), np.float32)
    for batch in np.array_split(np.argsort([len(text) for text in texts]), len(texts) // 32):
        tokens = [list(tokenizer.encode(texts[i]).ids) for i in batch]
        ids = np.array(list(zip_longest(*tokens, fillvalue=0)), np.int64).T
        ids = ids[:, : (ids != 0).sum(axis=1).max()]  # the tokenizer may pad further, with zeros
        mask = (ids != 0).astype(np.int64)
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        rows[batch] = (session.run(None, feed)[0] * mask[:, :, None]).sum(axis=1)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def embeddings() -> Any:
    """The glosses, mean-pooled and at unit length. Encoding takes minutes, so they are cached."""
    if not (path := CACHE / "embeddings.npy").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, _encoded(glosses()))
    return np.load(path)
