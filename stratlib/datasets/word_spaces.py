"""The default word spaces: built from `nltk_data` on first use, then read from the cache."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from itertools import batched, chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from stratlib._support.files import content_key, corpus_folder, fingerprint
from stratlib._support.inputs import as_texts, check_choice
from stratlib._support.memory import DiskCache
from stratlib._support.parallel import meanwhile
from stratlib._support.source import read_lines, visible_files
from stratlib._support.types import Texts
from stratlib.datasets.corpora import unlabelled_tweets
from stratlib.text import BagOfWords, TweetNormalizer, build_word_space, tokenize
from stratlib.text.inflection import IRREGULAR, base_forms
from stratlib.text.word_space import as_space

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

# Raise it when a change to the code changes the vectors.
_RECIPE = 2

# Each corpus's files, and what separates the passages in them.
CORPORA = {
    "wordnet": ("data.*", "\n"),
    "brown": ("c???", "\n"),
    "abc": ("*.txt", "\n"),
    "gutenberg": ("*.txt", "\n\n"),
    "reuters": ("t*/*", "\n   "),
    "movie_reviews": ("*/*.txt", "\n"),
    "europarl_raw": ("english/*.en", "\n"),
    "state_union": ("*.txt", "\n"),
    "inaugural": ("*.txt", "\n"),
    "webtext": ("*.txt", "\n"),
}
_BROWN_TAG = re.compile(r"/[^/\s]+(?!\S)")


def load_word_space(quick: bool = False) -> "KeyedVectors":
    """Vectors of lowercase English lemmas, built on first use and then cached.

    Parameters
    ----------
    quick : bool, default=False
        Build a small space, from the Brown corpus alone, for trial runs.

    Returns
    -------
    gensim.models.KeyedVectors
        Unit vectors of 250 dimensions, or 100 if `quick`.

    Examples
    --------
    >>> "city" in load_word_space(quick=True)
    True
    """
    names = ["brown"] if quick else list(CORPORA)
    settings = {"dimensions": 100} if quick else {}

    def build() -> "KeyedVectors":
        with meanwhile(_compile_kernels):
            return build_word_space(corpus_sentences(names), **settings)

    return _cached([settings, *map(_stamp, ["wordnet", *names])], build)


def _compile_kernels() -> None:
    """Fill numba's cache: on a first run, what uses this space has yet to be compiled."""
    from stratlib.kernels import LinearKernel, SmoothedPartialTreeKernel
    from stratlib.learners import KernelSVC

    space, trees = as_space(["a", "b"], np.eye(2, dtype=np.float32)), ["(a::n N)", "(b::n N)"]
    kernel = SmoothedPartialTreeKernel(space) + LinearKernel().on(BagOfWords())
    KernelSVC(kernel).fit(trees, [0, 1]).predict(trees)


def load_tweet_space(
    training_texts: Texts,
    corpus: str | Path | None = None,
    max_tokens: int | None = None,
    prose: bool = False,
) -> "KeyedVectors":
    """Vectors of the tokens that `TweetNormalizer` yields, from raw tweets.

    It reads the training texts, `twitter_samples`, `corpus` and the prose, in that order.

    Parameters
    ----------
    training_texts : list of str
        Raw tweets.
    corpus : str or Path, optional
        A file or folder of further tweets, one on each line.
    max_tokens : int, optional
        Stop reading after so many tokens.
    prose : bool, default=False
        Also read the corpora of `load_word_space`.

    Returns
    -------
    gensim.models.KeyedVectors
        The space, which is cached.
    """
    texts = as_texts(training_texts)
    files = [] if corpus is None else visible_files(corpus)
    names = ["twitter_samples", *(CORPORA if prose else [])]

    def build() -> "KeyedVectors":
        return build_word_space(tweet_sentences(texts, corpus, max_tokens, prose))

    return _cached([texts, fingerprint(files), max_tokens, *map(_stamp, names)], build)


def tweet_sentences(
    training_texts: Texts,
    corpus: str | Path | None = None,
    max_tokens: int | None = None,
    prose: bool = False,
) -> Iterator[list[str]]:
    """The token lists that `load_tweet_space` reads, given the same arguments."""
    # Retweets repeat a text hundreds of times, which would pass for evidence.
    tweets: Iterable[str] = dict.fromkeys([*as_texts(training_texts), *unlabelled_tweets()])
    tweets = chain(tweets, [] if corpus is None else read_lines(corpus))
    normalized = chain.from_iterable(map(TweetNormalizer().transform, batched(tweets, 2_000)))
    tokens = 0
    for sentence in chain(map(tokenize, normalized), corpus_sentences() if prose else []):
        tokens += len(sentence)
        if max_tokens is not None and tokens > max_tokens:
            return
        yield sentence


def corpus_sentences(names: Sequence[str] = tuple(CORPORA)) -> Iterator[list[str]]:
    """The passages of the named corpora as lists of lowercase lemmas, without punctuation.

    Parameters
    ----------
    names : sequence of str
        Corpora of `nltk_data`. By default, all that `load_word_space` reads.

    Yields
    ------
    list of str
        A sentence or a paragraph.

    Examples
    --------
    >>> next(corpus_sentences(["brown"]))[:4]
    ['the', 'fulton', 'county', 'grand']
    """
    lemma = cache(_lemmatizer())

    @cache
    def lemmas_of_piece(piece: str) -> tuple[str, ...]:
        return tuple([lemma(token) for token in tokenize(piece) if token[-1].isalnum()])

    def lemmas(text: str) -> list[str]:
        return list(chain.from_iterable(map(lemmas_of_piece, text.split())))

    for name in names:
        check_choice("a corpus", name, tuple(CORPORA))
        pattern, separator = CORPORA[name]
        for path in sorted(corpus_folder(name).glob(pattern)):
            # The corpora mix encodings, in a few hundred accented letters.
            text = path.read_text("utf-8", errors="ignore")
            passages = (_BROWN_TAG.sub("", text) if name == "brown" else text).split(separator)
            if name == "wordnet":
                yield from _glosses(passages, lemmas)
            else:
                yield from filter(None, map(lemmas, passages))


def _glosses(lines: list[str], lemmas: Callable[[str], list[str]]) -> Iterator[list[str]]:
    """WordNet's examples, and its definitions with a headword within reach of every word."""
    for line in lines:
        if not line[:1].isdigit():
            continue
        entry, _, gloss = line.partition(" | ")
        fields = entry.split(" ", 4)
        names = fields[4].split(" ", 2 * int(fields[3], 16))[:-1:2]
        headwords = [name.partition("(")[0].lower() for name in names if "_" not in name]
        definition, *examples = gloss.split('; "')
        words = lemmas(definition)
        for headword in headwords:
            for start in range(0, len(words), 6):
                yield [*words[start : start + 3], headword, *words[start + 3 : start + 6]]
        if not headwords:
            yield words
        yield from map(lemmas, examples)


def _lemmatizer() -> Callable[[str], str]:
    """Choose among a word's possible base forms by their frequency in WordNet's tagged text."""
    counts: dict[str, Counter[str]] = {letter: Counter() for letter in "nvjr"}
    for line in read_lines(corpus_folder("wordnet") / "index.sense"):
        word, _, sense = line.partition("%")
        counts[" nvjrj"[int(sense[0])]][word] += 1 + int(sense.rpartition(" ")[2])

    def count(word: str, letters: str) -> int:
        return sum([counts[letter].get(word, 0) for letter in letters])

    def lemma(word: str) -> str:
        if word in IRREGULAR and count(word, "n") <= 30:
            return IRREGULAR[word]
        # A word in its own right, such as "building", stays unless its base is far commoner.
        best, most = word, 10 * count(word, "nvjr")
        for base, letters in base_forms(word):
            if (found := count(base, letters)) > most:
                best, most = base, found
        return best

    return lemma


def _stamp(name: str) -> list:
    """What identifies a corpus: its folder's entries and the sizes of the files among them."""
    entries = sorted(corpus_folder(name).iterdir())
    return [(entry.name, entry.is_file() and entry.stat().st_size) for entry in entries]


def _cached(key: list, build: Callable[[], "KeyedVectors"]) -> "KeyedVectors":
    spaces, name = DiskCache("spaces", _to_bytes, _from_bytes, 2 * 10**9), content_key(_RECIPE, key)
    with ExitStack() as stack:
        with suppress(OSError):  # runs that start together build it once
            stack.enter_context(FileLock(spaces.path.parent / "locks" / name))
        if not (found := spaces.read("", [name])):
            spaces.write("", found := {name: build()})
    return found[name]


def _to_bytes(space: "KeyedVectors") -> bytes:
    return json.dumps(space.index_to_key).encode() + b"\n" + space.vectors.tobytes()


def _from_bytes(content: bytes) -> "KeyedVectors":
    end = content.index(b"\n")
    words, vectors = json.loads(content[:end]), np.frombuffer(content, np.float32, offset=end + 1)
    return as_space(words, vectors.reshape(len(words), -1).copy())
