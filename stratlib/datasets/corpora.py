"""The labelled corpora and the lexicons: those of `nltk_data`, and those that `fetch` gets."""

import html
import json
import re
import zlib
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from stratlib._support.files import corpus_folder
from stratlib._support.inputs import check_choice
from stratlib._support.source import Source
from stratlib.datasets.downloads import data_folder
from stratlib.datasets.examples import read_examples
from stratlib.datasets.line_formats import read_kelp
from stratlib.text.tweets import EMOTICON

_SENTENCE_FILES = {
    "sentence_polarity": {"negative": "rt-polarity.neg", "positive": "rt-polarity.pos"},
    "subjectivity": {"objective": "plot.tok.gt9.5000", "subjective": "quote.tok.gt9.5000"},
}
# TrecQA comes in Penn's tokens, and with a placeholder for every number. A parser knows neither.
_PLAIN_TOKENS = {"<num>": "100", "-LRB-": "(", "-RRB-": ")", "``|''": '"'}
_SEMEVAL_FILES = [f"twitter-2013{part}-A.tsv" for part in ("train", "dev", "test")]
_LINK = re.compile(r"(https?://[\w./]*)")
# Faces that the corpus was collected by and EMOTICON leaves, then every stray eye and mouth.
_RESIDUE = re.compile(
    r"[:;=][-'^o]?[bcLpPD3](?![^\W_])|(?<!\w)(?:[8xX]-?[DpP]|8\))(?!\w)"
    r"|[:;=]\s?[-'^]*|[()\[\]{}<>]"
)


def _lines(path: Path) -> list[str]:
    return list(Source(path).filled_lines())


def twitter_sample_texts(files: str = "*.json") -> list[str]:
    """The 30,000 tweets of `twitter_samples` as posted, or those of the files that match."""
    paths = sorted(corpus_folder("twitter_samples").glob(files))
    return [json.loads(line)["text"] for path in paths for line in _lines(path)]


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
    """Each word's score in a lexicon of sentiment.

    Parameters
    ----------
    name : {"opinion_lexicon", "vader"}
        The first scores ±1, or 0 for a word that it lists as both. The second goes up to ±4.

    Examples
    --------
    >>> load_lexicon("opinion_lexicon")["dull"]
    -1.0
    """
    check_choice("name", name, ("opinion_lexicon", "vader"))
    if name == "vader":
        lines = _lines(corpus_folder("vader_lexicon") / "vader_lexicon.txt")
        return {word: float(score) for word, score, *_ in (line.split("\t") for line in lines)}
    scores: dict[str, float] = {}
    for side, score in (("positive", 1.0), ("negative", -1.0)):
        for word in dict.fromkeys(_lines(corpus_folder(name) / f"{side}-words.txt")):
            if not word.startswith(";"):
                scores[word] = scores.get(word, 0) + score
    return scores


def load_relations() -> tuple[pd.DataFrame, pd.DataFrame]:
    """SemEval-2010 Task 8 (Hendrickx et al. 2010), after `stratlib fetch semeval2010`.

    Returns
    -------
    train, test : DataFrame
        8,000 and 2,717 sentences. `text` has two nouns marked with `<e1>` and `<e2>`. `label`
        is one of nine relations in either direction, such as `Cause-Effect(e2,e1)`, or `Other`.
    """
    train, test = (
        read_examples(data_folder("semeval2010") / file, format="relations")
        for file in ("TRAIN_FILE.TXT", "TEST_FILE_FULL.TXT")
    )
    return train, test


def load_answers() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """TrecQA (Wang et al. 2007), after `stratlib fetch trecqa`.

    Returns
    -------
    train, dev, test : DataFrame
        4,718, 1,148 and 1,517 pairs. `text_a` is a question and `text_b` a candidate sentence.
        `label` is 1 if the sentence answers the question, else 0. `group` numbers the questions,
        across all three parts. A question's right answers are listed first, so a measure that
        breaks ties by position flatters a model. The source has `<num>` for every number; here
        that reads `100`, and brackets and quotes are plain, so that a parser knows them.
    """
    names = {"qtext": "text_a", "atext": "text_b", "label": "label"}
    parts = {
        part: pd.read_csv(data_folder("trecqa") / f"{part}.csv", keep_default_na=False)
        for part in ("train", "dev", "test")
    }
    pairs = pd.concat(parts)[list(names)].rename(columns=names)
    pairs["group"] = pd.factorize(pairs.text_a)[0]
    pairs = pairs.replace(_PLAIN_TOKENS, regex=True)
    return pairs.loc["train"], pairs.loc["dev"], pairs.loc["test"]


def load_entailment() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The first three Recognising Textual Entailment challenges, from `nltk_data`'s `rte`.

    Returns
    -------
    train, test : DataFrame
        The challenges' 1,767 development and 2,400 test pairs. `text_a` is a passage and `text_b`
        a claim. `label` is "yes" if the claim follows from the passage, else "no".

    Examples
    --------
    >>> train, test = load_entailment()
    >>> list(train.columns), len(train), len(test)
    (['text_a', 'text_b', 'label'], 1767, 2400)
    """
    return _read_entailment("dev"), _read_entailment("test")


def _read_entailment(part: str) -> pd.DataFrame:
    rows = []
    for challenge in (1, 2, 3):
        file = corpus_folder("rte") / f"rte{challenge}_{part}.xml"
        for pair in ElementTree.parse(file).getroot():
            passage, claim = (" ".join(pair.findtext(side, "").split()) for side in "th")
            follows = pair.get("entailment") == "YES" or pair.get("value") == "TRUE"
            rows.append((passage, claim, "yes" if follows else "no"))
    return pd.DataFrame(rows, columns=["text_a", "text_b", "label"])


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
