"""Texts to the vectors of a pretrained sentence encoder."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from stratlib._support.costs import price, spend
from stratlib._support.files import content_key, fingerprint
from stratlib._support.inputs import as_texts
from stratlib._support.memory import DiskCache, memo
from stratlib._support.parallel import on_processes
from stratlib.text.tokens import TextTransformer

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

E5_NAME = re.compile(r"\be5-(small|base|large)(?!-instruct)")
_STORED = DiskCache("embeddings", np.ndarray.tobytes, lambda raw: np.frombuffer(raw, np.float32))
_CHARACTERS_PER_TOKEN = 4
_PROBE = "Who wrote 2 of these odd, rather dull books?"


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
        What to put before each text. By default the model's own: `"query: "` for e5. `""` is
        none.
    cache : bool
        Keep the vectors on disk, so that no later run encodes the same text.

    Attributes
    ----------
    revision_ : str or None
        The commit that `fit` found, which a saved model goes on using. None for a folder.
    probe_ : ndarray or None
        For a folder, one fixed text's vector, by which another model in its place is refused.
    """

    revision_: str | None
    probe_: np.ndarray | None = None
    weights_: str | None = None  # the digest that a file gave, for want of `probe_`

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
        """Pin the model. Nothing is learnt from the texts."""
        as_texts(X)
        source = _locate(str(self.model), self.revision)
        self.revision_, self.weights_ = source.commit, None
        self.probe_ = None if source.commit else _probe(source)
        return self

    def version(self) -> str:
        """The library's version and a digest of the model's weights."""
        library = metadata.version("sentence-transformers")
        return f"sentence-transformers {library}, weights {_weights(_encoder(self._source()))}"

    def work(self, X: Iterable[str]) -> float:
        """The nominal microseconds that encoding takes, from the sizes of model and texts."""
        encoder = _encoder(self._source())
        tokens = [2 + len(text) / _CHARACTERS_PER_TOKEN for text in as_texts(X)]
        read = float(np.minimum(tokens, encoder.max_seq_length or np.inf).sum())
        return price("encoder", read, read * _weights_used(encoder))

    def transform(self, X: Iterable[str]) -> np.ndarray:
        """A row for each text."""
        texts, source, prompt = as_texts(X), self._source(), self.prompt
        if prompt is None and is_e5(self.model):
            prompt = "query: "
        if not texts:
            return np.empty((0, len(_probe(source))))

        def encode(new: list[str]) -> Iterable[dict]:
            batches = list(batched(sorted(new, key=len), 256))  # like lengths need little padding
            return on_processes(_encode, (source, prompt), batches, "encoding", most_workers=0)

        vectors = memo(("encoder", source, prompt))
        needed = [text for text in dict.fromkeys(texts) if text not in vectors]
        spend(texts_encoded=len(needed), work=self.work(texts))
        version = content_key(source) if prompt == "" else content_key(source, prompt)
        uses_disk = self.cache and needed
        for batch in _STORED.fetch(version, needed, encode) if uses_disk else encode(needed):
            vectors.update(batch)
        return np.array([vectors[text] for text in texts], dtype=float)

    def _source(self) -> "_Source":
        """The model, which must be the one that was fitted or saved."""
        pinned = getattr(self, "revision_", None)
        source = _locate(str(self.model), pinned or self.revision)
        if self.probe_ is not None:
            probe = _probe(source)
            # The slack allows for another processor's rounding, even in half precision.
            is_same = probe.shape == self.probe_.shape and probe @ self.probe_ > 0.9995
        else:
            is_same = bool(pinned) or self.weights_ is None or _has_weights(source, self.weights_)
        if not is_same:
            raise ValueError(
                f"the encoder {str(self.model)!r} is not the one that this model was trained with: "
                "put that one back, or fit the model again"
            )
        return source


def is_e5(model: str | Path) -> bool:
    """These were trained with a prefix on every text, which their files do not declare."""
    path = Path(model)
    is_snapshot = path.parent.name == "snapshots"  # of the hub's cache, and named for its commit
    return bool(E5_NAME.search(path.parent.parent.name if is_snapshot else path.name))


class _Source(NamedTuple):
    """Exactly one model: a commit on the hub, or a folder as its files now are."""

    name: str
    commit: str | None
    files: str = ""


def _locate(model: str, revision: str | None) -> _Source:
    if not find_spec("sentence_transformers"):
        raise ImportError("sentence encoders need the extra `encoders`: pip install '.[encoders]'")
    if (folder := Path(model).expanduser()).is_dir():
        # Modules lie one folder down; deeper is only such bulk as a git repository's.
        files = [*folder.glob("*"), *folder.glob("[!.]*/*")]
        return _Source(str(folder.resolve()), None, fingerprint(files))
    return _on_the_hub(model, revision, os.environ.get("SENTENCE_TRANSFORMERS_HOME"))


@cache
def _on_the_hub(model: str, revision: str | None, home: str | None) -> _Source:
    """Find the commit, and make sure that the hub's cache knows how the model pools its tokens.

    `transformers` does not fetch modules.json. From its copy alone, sentence-transformers would
    take the mean of the tokens, whatever the model was trained for.
    """
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    where: dict[str, Any] = {"revision": revision, "cache_dir": home}
    # As in sentence-transformers, a bare name may be one of its own models.
    for name in [model] if "/" in model else [f"sentence-transformers/{model}", model]:
        try:
            if (path := try_to_load_from_cache(name, "modules.json", **where)) is None:
                try:
                    path = hf_hub_download(name, "modules.json", **where)
                except errors.EntryNotFoundError as error:
                    if isinstance(error, errors.LocalEntryNotFoundError):  # no connection
                        raise
            if not isinstance(path, str):  # a plain transformer, which has no such file
                path = try_to_load_from_cache(name, "config.json", **where)
                path = path or hf_hub_download(name, "config.json", **where)
            return _Source(name, Path(path).parent.name)
        except (OSError, TypeError, ValueError) as error:
            cause = error
    raise _missing(model, revision, cause) from cause


def _missing(model: str, revision: str | None, error: Exception) -> FileNotFoundError:
    cause = " ".join(str(error.__cause__ or error).split())[:300]
    return FileNotFoundError(
        f"the encoder {model!r}{f' at revision {revision!r}' if revision else ''} is not a whole "
        f"model's folder, and could not be downloaded ({cause})"
    )


@cache
def _encoder(source: _Source) -> "SentenceTransformer":
    # A copy that lacks files can fail in several ways; the second try completes it.
    with suppress(OSError, TypeError, ValueError):
        return _load(source, local_files_only=True)
    try:
        return _load(source, local_files_only=False)
    except (OSError, TypeError, ValueError) as error:
        raise _missing(source.name, source.commit, error) from error


def _load(source: _Source, local_files_only: bool) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer
    from transformers import PreTrainedTokenizerBase, logging

    logging.disable_progress_bar()
    name, commit, _ = source
    encoder = SentenceTransformer(name, revision=commit, local_files_only=local_files_only)
    # Without its files, `transformers` makes a tokenizer to which every word is unknown.
    tokenizer: Any = getattr(encoder, "tokenizer", None)
    is_from_transformers = isinstance(tokenizer, PreTrainedTokenizerBase)
    if is_from_transformers and len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise FileNotFoundError("its tokenizer's files are missing")
    return encoder


def _encode(model: tuple[_Source, str | None], texts: tuple[str, ...]) -> dict[str, np.ndarray]:
    source, prompt = model
    whole = [text.encode(errors="replace").decode() for text in texts]  # half an emoji is refused
    vectors = _encoder(source).encode(
        whole,
        prompt=prompt,
        # A batch is padded to its longest text, so the few that a cascade sends need small ones.
        batch_size=max(8, len(whole) // 8),
        normalize_embeddings=True,
        show_progress_bar=False,
    )
    return dict(zip(texts, np.asarray(vectors, np.float32), strict=True))


@cache
def _probe(source: _Source) -> np.ndarray:
    """One fixed text's vector, which other weights, pooling or tokens would change."""
    return _encode((source, None), (_PROBE,))[_PROBE]


@cache
def _has_weights(source: _Source, digest: str) -> bool:
    """A layer that the files lack is random at each load, and then the digest tells nothing."""
    found = _weights(_encoder(source))
    return found == digest or found != _weights.__wrapped__(_load(source, local_files_only=True))


@cache
def _weights(encoder: "SentenceTransformer") -> str:
    digest = hashlib.sha256()
    for weights in encoder.parameters():
        digest.update(weights.detach().cpu().float().numpy().tobytes())
    return digest.hexdigest()[:12]


@cache
def _weights_used(encoder: "SentenceTransformer") -> int:
    """How many weights multiply each token. Tables of embeddings are only looked up."""
    weights = encoder.named_parameters()
    return sum(tensor.numel() for name, tensor in weights if "embedding" not in name)
