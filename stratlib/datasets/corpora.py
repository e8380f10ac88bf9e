"""Corpora that come with `nltk_data`, read as plain files, and KeLP's parsed questions."""

import html
import json
import os
import shutil
import sys
from pathlib import Path

import pandas as pd
from filelock import FileLock

from stratlib._support.files import atomic, cache_folder, content_key
from stratlib._support.inputs import check_choice
from stratlib.datasets.downloads import data_folder
from stratlib.datasets.examples import read_examples
from stratlib.datasets.kelp import read_kelp
from stratlib.datasets.source import Source

_SENTENCE_FILES = {
    "sentence_polarity": {"negative": "rt-polarity.neg", "positive": "rt-polarity.pos"},
    "subjectivity": {"objective": "plot.tok.gt9.5000", "subjective": "quote.tok.gt9.5000"},
}


def _nltk_roots() -> list[Path]:
    """Where NLTK itself looks, on any system, and then our own downloads."""
    named = filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep))
    prefixes = [sys.prefix] if sys.platform == "win32" else [sys.prefix, "/usr/local", "/usr"]
    parents = [Path(prefix, part) for prefix in prefixes for part in ("lib", "share", "")]
    parents.append(Path("~"))
    if sys.platform == "win32":
        parents += map(Path, [os.environ.get("APPDATA", "C:/"), "C:/", "D:/", "E:/"])
    roots = [*map(Path, named), *(parent / "nltk_data" for parent in [*parents, cache_folder()])]
    return [Path(os.path.expanduser(root)) for root in roots]  # which, unlike Path's, needs no home


def corpus_folder(name: str) -> Path:
    """The folder of an `nltk_data` corpus, such as "brown". A zipped one is unpacked in the cache.

    It is sought in `NLTK_DATA`, in the environment, in NLTK's usual places, and among the
    downloads of `stratlib fetch corpora`.

    Parameters
    ----------
    name : str
        The corpus, by NLTK's name for it.

    Returns
    -------
    Path
        The folder of its plain files.

    Examples
    --------
    >>> (corpus_folder("qc") / "test.txt").is_file()
    True
    """
    for root in _nltk_roots():
        for group in ("corpora", "sentiment"):
            if (root / group / name).is_dir():
                return root / group / name
            if (root / group / f"{name}.zip").is_file():
                return _unpacked(root / group / f"{name}.zip")
    raise FileNotFoundError(
        f"the corpus {name!r} is missing: run `stratlib fetch corpora`, "
        "or set NLTK_DATA to an nltk_data folder that holds it"
    )


def _unpacked(archive: Path) -> Path:
    key = content_key(str(archive), archive.stat().st_size, archive.stat().st_mtime_ns)
    folder = cache_folder() / "unpacked" / key / archive.stem
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / "lock"):
        if not folder.is_dir():
            with atomic(folder) as draft:
                shutil.unpack_archive(archive, draft.parent)
    return folder


def _lines(path: Path) -> list[str]:
    return list(Source(path).filled_lines())


def twitter_sample_texts(files: str = "*.json") -> list[str]:
    """The 30,000 tweets of `twitter_samples` as posted, or those of the files that match."""
    paths = sorted(corpus_folder("twitter_samples").glob(files))
    return [json.loads(line)["text"] for path in paths for line in Source(path).filled_lines()]


def load_questions(fine: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The questions of Li and Roth (2002), labelled with the kind of answer that they ask for.

    Parameters
    ----------
    fine : bool, default=False
        Use the 50 fine classes, and not the 6 coarse ones.

    Returns
    -------
    train, test : DataFrame
        5,452 and 500 questions, with the columns `text` and `label`.

    Examples
    --------
    >>> train, test = load_questions()
    >>> test.loc[0].tolist()
    ['How far is it from Denver to Aspen ?', 'NUM']
    """
    train, test = [
        read_examples(path, label="fine" if fine else None, encoding="iso-8859-1", format="trec")
        for path in (corpus_folder("qc") / "train.txt", corpus_folder("qc") / "test.txt")
    ]
    return train[["text", "label"]], test[["text", "label"]]


def load_kelp_questions(folder: str | Path | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The questions of `load_questions` with the paper's own trees, after `stratlib fetch kelp`.

    Parameters
    ----------
    folder : str or Path, optional
        Where KeLP's two files are, if `data_folder` is not to find them.

    Returns
    -------
    train, test : DataFrame
        `text`, `label`, the trees `grct`, `lct` and `loct`, and the bags of words `bow`, as dicts.
    """
    folder = Path(folder or data_folder("kelp"))
    frames, parts = [], ["grct", "lct", "loct", "bow"]
    for name in ("train_5500.coarse.klp.gz", "TREC_10.coarse.klp.gz"):
        source = Source(folder / name)
        with source.naming_errors():
            frames.append(pd.DataFrame(read_kelp(source, only=["quest", *parts])))
    train, test = [frame[["text", "label", *parts]] for frame in frames]
    return train, test


def load_corpus(name: str) -> pd.DataFrame:
    """A labelled corpus of `nltk_data`.

    Parameters
    ----------
    name : {"sentence_polarity", "subjectivity", "movie_reviews", "reuters"}
        The corpus. The first three come sorted by label.

    Returns
    -------
    DataFrame
        `text` and `label`. Reuters (ModApte) adds `categories`, a tuple, and `split`, "train" or
        "test"; its `label` is missing where a story has several categories.

    Examples
    --------
    >>> load_corpus("subjectivity").label.unique().tolist()
    ['objective', 'subjective']
    """
    check_choice("name", name, (*_SENTENCE_FILES, "movie_reviews", "reuters"))
    folder = corpus_folder(name)
    if name == "reuters":
        return pd.DataFrame(_story(folder, line) for line in _lines(folder / "cats.txt"))
    if name == "movie_reviews":
        rows = [
            (" ".join(path.read_text("utf-8").split()), label)
            for label in ("negative", "positive")
            for path in sorted((folder / label[:3]).glob("*.txt"))
        ]
    else:
        files = _SENTENCE_FILES[name].items()
        rows = [(line.strip(), label) for label, file in files for line in _lines(folder / file)]
    return pd.DataFrame(rows, columns=["text", "label"])


def _story(folder: Path, entry: str) -> dict:
    file, *categories = entry.split()
    return {
        "text": " ".join(html.unescape((folder / file).read_text("iso-8859-1")).split()),
        "label": categories[0] if len(categories) == 1 else None,
        "categories": tuple(categories),
        "split": "test" if file.startswith("test/") else "train",
    }


def load_lexicon(name: str) -> dict[str, float]:
    """A lexicon of sentiment.

    Parameters
    ----------
    name : {"opinion_lexicon", "vader"}
        The first scores ±1, or 0 for a word that it lists as both. The second goes up to ±4.

    Returns
    -------
    dict
        Each word's score.

    Examples
    --------
    >>> load_lexicon("opinion_lexicon")["dull"]
    -1.0
    """
    check_choice("name", name, ("opinion_lexicon", "vader"))
    if name == "vader":
        rows = (
            line.split("\t")
            for line in _lines(corpus_folder("vader_lexicon") / "vader_lexicon.txt")
        )
        return {row[0]: float(row[1]) for row in rows}
    scores: dict[str, float] = {}
    for side, score in (("positive", 1.0), ("negative", -1.0)):
        for word in dict.fromkeys(_lines(corpus_folder(name) / f"{side}-words.txt")):
            if not word.startswith(";"):
                scores[word] = scores.get(word, 0) + score
    return scores
