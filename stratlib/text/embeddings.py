"""Texts to the vectors of a pretrained sentence encoder."""

import hashlib
from functools import cache
from importlib import metadata
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from stratlib.costs import memo, spend
from stratlib.inputs import as_texts
from stratlib.parallel import run_jobs
from stratlib.text.tokens import TextTransformer

_WORK_PER_CHARACTER = 50


class SentenceEmbeddings(TextTransformer):
    """Texts to unit vectors, by a sentence-transformers `model`: a name on the hub, or a folder.

    The model loads on first use, once per process, and reads no further into a text than its
    own limit.
    """

    def __init__(self, model: str | Path = "sentence-transformers/all-MiniLM-L6-v2") -> None:
        self.model = model

    def version(self) -> str:
        """The library's version and a digest of the model's weights."""
        return _version(str(self.model))

    def transform(self, X: Any) -> np.ndarray:
        texts, model = as_texts(X), str(self.model)
        if not texts:
            return np.empty((0, len(_encode(model, ("",))[0])))
        vectors = memo(("encoder", model))
        needed = [text for text in dict.fromkeys(texts) if text not in vectors]
        spend(texts_encoded=len(needed), work=_WORK_PER_CHARACTER * sum(map(len, texts)))
        batches = list(batched(sorted(needed, key=len), 256))  # like lengths need little padding
        encoded = run_jobs(_encode, model, batches, "encoding", where="cluster")
        for batch, rows in zip(batches, encoded, strict=True):
            vectors.update(zip(batch, rows, strict=True))
        return np.array([vectors[text] for text in texts], dtype=float)


def _encode(model: str, texts: tuple[str, ...]) -> np.ndarray:
    return _encoder(model).encode(list(texts), normalize_embeddings=True, show_progress_bar=False)


@cache
def _encoder(model: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging
    except ImportError as error:
        raise ImportError("SentenceEmbeddings needs `pip install 'stratlib[encoders]'`") from error
    logging.disable_progress_bar()
    try:
        # Otherwise every start asks the hub for updates, which is slow and may change results.
        return SentenceTransformer(model, local_files_only=True)
    except OSError:
        pass
    try:
        return SentenceTransformer(model)
    except OSError as error:
        raise FileNotFoundError(
            f"the encoder {model!r} is not a model's folder, and could not be downloaded"
        ) from error


@cache
def _version(model: str) -> str:
    digest = hashlib.sha256()
    for weights in _encoder(model).parameters():
        digest.update(weights.detach().cpu().float().numpy().tobytes())
    library = metadata.version("sentence-transformers")
    return f"sentence-transformers {library}, weights {digest.hexdigest()[:12]}"
