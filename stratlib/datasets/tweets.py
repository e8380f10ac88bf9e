"""Tweets labelled with their sentiment: SemEval-2013, or a stand-in where that is missing."""

import html
import re
import zlib
from pathlib import Path

import pandas as pd

from stratlib._support.inputs import check_choice
from stratlib.datasets.corpora import twitter_sample_texts
from stratlib.datasets.downloads import data_folder
from stratlib.datasets.examples import read_examples
from stratlib.text.tweets import EMOTICON

_SEMEVAL_FILES = [f"twitter-2013{part}-A.tsv" for part in ("train", "dev", "test")]
_LINK = re.compile(r"(https?://[\w./]*)")
# Faces that the corpus was collected by and EMOTICON leaves, then every stray eye and mouth.
_RESIDUE = re.compile(
    r"[:;=][-'^o]?[bcLpPD3](?![^\W_])|(?<!\w)(?:[8xX]-?[DpP]|8\))(?!\w)"
    r"|[:;=]\s?[-'^]*|[()\[\]{}<>]"
)


def load_tweets(source: str | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tweets labelled with their sentiment.

    Parameters
    ----------
    source : {"semeval2013", "twitter_samples"}, optional
        By default the first if it has been fetched, or else the second, a two-class stand-in.

    Returns
    -------
    train, test : DataFrame
        `text` and `label`. Each frame's `attrs` give its `source`, and under `dropped` the number
        of tweets left out for each reason.
    """
    check_choice("source", source, (None, "semeval2013", "twitter_samples"))
    try:
        folder = None if source == "twitter_samples" else data_folder("semeval2013")
    except FileNotFoundError:
        if source:
            raise
        folder = None
    train, test = _semeval(folder) if folder else _stand_in()
    for frame in (train, test):
        frame.attrs["source"] = "semeval2013" if folder else "twitter_samples"
    return train, test


def unlabelled_tweets() -> list[str]:
    """The tweets of `twitter_samples` that a word space may read: none that the stand-in tests."""
    labelled = twitter_sample_texts("*_tweets.json")
    kept = [text for text in labelled if not _held_out(_without_emoticons(text))]
    return kept + twitter_sample_texts("tweets.*.json")


def _wording(text: str) -> str:
    """What copies of a tweet share, whatever their links, addressees, case and punctuation."""
    return " ".join(re.findall(r"\w+", re.sub(r"https?://\S*|@\w+|\bRT\b", " ", text).casefold()))


def _without(frame: pd.DataFrame, **reasons: pd.Series) -> pd.DataFrame:
    """Drop the marked rows, counting each under the first reason that applies."""
    kept = pd.Series(True, frame.index)
    dropped = dict(frame.attrs.get("dropped", {}))
    for reason, marked in reasons.items():
        dropped[reason] = int((kept & marked).sum())
        kept &= ~marked
    frame = frame.loc[kept, ["text", "label"]].reset_index(drop=True)
    frame.attrs = {"dropped": dropped}
    return frame


def _semeval(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    *parts, test = [read_examples(folder / name, format="semeval") for name in _SEMEVAL_FILES]
    train = pd.concat(parts, ignore_index=True)
    missing = sum(part.attrs["dropped"].get("not_available", 0) for part in parts)
    train.attrs = {"dropped": {"not_available": missing}}
    return _without(
        train,
        repeated_id=train.id.duplicated(),
        test_id=train.id.isin(test.id),
        test_text=train.text.map(_wording).isin(test.text.map(_wording)),
    ), _without(test)


def _without_emoticons(text: str) -> str:
    pieces = _LINK.split(html.unescape(text))
    pieces[::2] = [_RESIDUE.sub(" ", EMOTICON.sub(" ", piece)) for piece in pieces[::2]]
    return " ".join(" ".join(pieces).split())


def _held_out(text: str) -> bool:
    return zlib.crc32(_wording(text).encode()) % 4 == 0


def _stand_in() -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = [
        (_without_emoticons(text), label)
        for label in ("negative", "positive")
        for text in twitter_sample_texts(f"{label}_tweets.json")
    ]
    tweets = pd.DataFrame(rows, columns=["text", "label"]).sample(frac=1, random_state=0)

    def cleaned(side: pd.DataFrame) -> pd.DataFrame:
        return _without(side, repeated_text=side.text.map(_wording).duplicated())

    held_out = tweets.text.map(_held_out)
    return cleaned(tweets[~held_out]), cleaned(tweets[held_out])
