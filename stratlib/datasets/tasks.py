"""Corpora of relations between mentions, and of pairs of texts."""

from xml.etree import ElementTree

import pandas as pd

from stratlib.datasets.corpora import corpus_folder
from stratlib.datasets.downloads import data_folder
from stratlib.datasets.examples import read_examples

# TrecQA comes in Penn's tokens, and with a placeholder for every number. A parser knows neither.
_PLAIN_TOKENS = {"<num>": "100", "-LRB-": "(", "-RRB-": ")", "``|''": '"'}


def load_relations() -> tuple[pd.DataFrame, pd.DataFrame]:
    """SemEval-2010 Task 8 (Hendrickx et al. 2010), after `stratlib fetch semeval2010`.

    Returns
    -------
    train, test : DataFrame
        8,000 and 2,717 sentences. `text` has two nouns marked with `<e1>` and `<e2>`. `label`
        is one of nine relations in either direction, such as `Cause-Effect(e2,e1)`, or `Other`.

    Examples
    --------
    >>> train, test = load_relations()  # doctest: +SKIP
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

    Examples
    --------
    >>> train, dev, test = load_answers()  # doctest: +SKIP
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
        for pair in ElementTree.parse(
            corpus_folder("rte") / f"rte{challenge}_{part}.xml"
        ).getroot():
            passage, claim = (" ".join(pair.findtext(side, "").split()) for side in "th")
            follows = pair.get("entailment") == "YES" or pair.get("value") == "TRUE"
            rows.append((passage, claim, "yes" if follows else "no"))
    return pd.DataFrame(rows, columns=["text_a", "text_b", "label"])
