"""Texts to the vectors of a pretrained sentence encoder."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from stratlib._support.costs import spend
from stratlib._support.files import content_key
from stratlib._support.inputs import as_texts
from stratlib._support.memory import memo
from stratlib._support.parallel import on_processes
from stratlib.text.disk_cache import DiskCache
from stratlib.text.tokens import TextTransformer

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

_STORED = DiskCache("embeddings")
_CHARACTERS_PER_TOKEN = 4
_WORK_PER_TOKEN, _WORK_PER_TOKEN_AND_WEIGHT = 10, 3.5e-5
# These were trained with a prefix on every text, which their files do not declare.
_E5 = re.compile(r"\be5-(small|base|large)(?!-instruct)")


class SentenceEmbeddings(TextTransformer):
    """Texts to unit vectors, by a sentence-transformers model.

    The model loads on first use, once per process, and reads no further into a text than its
    own limit. Once it is downloaded, no network is used.

    Parameters
    ----------
    model : str or Path
        A name on the Hugging Face hub, or a folder.
    revision : str, optional
        A commit, tag or branch on the hub. By default, the copy that this machine has.
    prompt : str, optional
        What to put before each text. By default the model's own: `"query: "` for e5.
    cache : bool
        Keep the vectors on disk, so that no later run encodes the same text.

    Attributes
    ----------
    revision_ : str or None
        The commit that `fit` found, which a saved model goes on using. None for a folder.

    Examples
    --------
    >>> SentenceEmbeddings().transform(["a fine film"]).shape  # doctest: +SKIP
    (1, 384)
    """

    revision_: str | None

    def __init__(
        self,
        model: str | Path = "sentence-transformers/all-MiniLM-L6-v2",
        revision: str | None = None,
        prompt: str | None = None,
        cache: bool = True,
    ) -> None:
        self.model = model
        self.revision = revision
        self.prompt = prompt
        self.cache = cache

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Pin the model's revision. Nothing is learnt from the texts."""
        as_texts(X)
        self.revision_ = _locate(str(self.model), self.revision).commit
        return self

    def version(self) -> str:
        """The library's version and a digest of the model's weights."""
        return _version(self._source())

    def work(self, X: Iterable[str]) -> float:
        """The nominal microseconds that encoding takes, from the sizes of model and texts."""
        source = self._source()
        tokens = [2 + len(text) / _CHARACTERS_PER_TOKEN for text in as_texts(X)]
        read = np.minimum(tokens, _encoder(source).max_seq_length or np.inf).sum()
        return float(read * (_WORK_PER_TOKEN + _WORK_PER_TOKEN_AND_WEIGHT * _weights_used(source)))

    def transform(self, X: Iterable[str]) -> np.ndarray:
        """A row for each text."""
        texts, source, prompt = as_texts(X), self._source(), self.prompt
        if prompt is None and _E5.search(Path(self.model).name):
            prompt = "query: "
        if not texts:
            return np.empty((0, _encode((source, prompt), ("",)).shape[1]))
        vectors = memo(("encoder", source, prompt))
        needed = [text for text in dict.fromkeys(texts) if text not in vectors]
        spend(texts_encoded=len(needed), work=self.work(texts))
        version = content_key(source, prompt)
        if self.cache and needed:
            for text, stored in _STORED.read(version, needed).items():
                vectors[text] = np.frombuffer(stored, np.float32)
            needed = [text for text in needed if text not in vectors]
        batches = list(batched(sorted(needed, key=len), 256))  # like lengths need little padding
        encoded = on_processes(_encode, (source, prompt), batches, "encoding", most_workers=0)
        for batch, rows in zip(batches, encoded, strict=True):
            vectors.update(zip(batch, rows, strict=True))
            if self.cache:
                _STORED.write(version, {text: vectors[text].tobytes() for text in batch})
        return np.array([vectors[text] for text in texts], dtype=float)

    def _source(self) -> "_Source":
        return _locate(str(self.model), getattr(self, "revision_", self.revision))


class _Source(NamedTuple):
    """Exactly one model: a commit on the hub, or a folder as its files now are."""

    name: str
    commit: str | None
    files: str = ""


def _locate(model: str, revision: str | None) -> _Source:
    if not find_spec("sentence_transformers"):
        raise ImportError("sentence encoders need the extra `encoders`: pip install '.[encoders]'")
    if not Path(model).is_dir():
        return _on_the_hub(model, revision)
    files = sorted(path for path in Path(model).rglob("*") if path.is_file())
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return _Source(str(Path(model).resolve()), None, content_key(stamps))


@cache
def _on_the_hub(model: str, revision: str | None) -> _Source:
    """Make sure that the hub's cache knows how the model pools its tokens.

    `transformers` does not fetch modules.json. From its copy alone, sentence-transformers would
    take the mean of the tokens, whatever the model was trained for.
    """
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    # As in sentence-transformers, a bare name may be one of its own models.
    for name in [model] if "/" in model else [f"sentence-transformers/{model}", model]:
        with suppress(OSError, ValueError):
            if try_to_load_from_cache(name, "modules.json", revision=revision) is None:
                try:
                    hf_hub_download(name, "modules.json", revision=revision)
                except errors.LocalEntryNotFoundError:
                    continue
                except errors.EntryNotFoundError:  # a plain transformer, which has no such file
                    hf_hub_download(name, "config.json", revision=revision)
            for file in ("modules.json", "config.json"):
                if isinstance(path := try_to_load_from_cache(name, file, revision=revision), str):
                    return _Source(name, Path(path).parent.name)
    raise _missing(model)


def _missing(model: str) -> FileNotFoundError:
    return FileNotFoundError(
        f"the encoder {model!r} is not a model's folder, and could not be downloaded"
    )


@cache
def _encoder(source: _Source) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    # A download that was cut short can fail in several ways; the second try completes it.
    with suppress(OSError, TypeError, ValueError):
        return SentenceTransformer(source.name, revision=source.commit, local_files_only=True)
    try:
        return SentenceTransformer(source.name, revision=source.commit)
    except OSError as error:
        raise _missing(source.name) from error


def _encode(model: tuple[_Source, str | None], texts: tuple[str, ...]) -> np.ndarray:
    source, prompt = model
    whole = [text.encode(errors="replace").decode() for text in texts]  # half an emoji is refused
    vectors = _encoder(source).encode(
        whole,
        prompt=prompt or None,
        # A batch is padded to its longest text, so the few that a cascade sends need small ones.
        batch_size=max(8, len(whole) // 8),
        normalize_embeddings=True,
        show_progress_bar=False,
    )
    return np.asarray(vectors, np.float32)


@cache
def _weights_used(source: _Source) -> int:
    """How many weights multiply each token. Tables of embeddings are only looked up."""
    weights = _encoder(source).named_parameters()
    return sum(tensor.numel() for name, tensor in weights if "embedding" not in name)


@cache
def _version(source: _Source) -> str:
    digest = hashlib.sha256()
    for weights in _encoder(source).parameters():
        digest.update(weights.detach().cpu().float().numpy().tobytes())
    library = metadata.version("sentence-transformers")
    return f"sentence-transformers {library}, weights {digest.hexdigest()[:12]}"
