"""A cheap level in front of a pretrained model, beside BARGAIN on the same two models."""

import re
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.base import clone

from stratlib import Pretrained, StratifiedClassifier
from stratlib._support.parallel import progress
from stratlib._support.types import Classifier
from stratlib.cascade.guarantee import CERTIFYING_SHARE
from stratlib.datasets import corpus_folder


def load_pros_and_cons(count: int, seed: int = 0) -> pd.DataFrame:
    """A sample of the distinct phrases that reviewers listed for or against a product.

    The corpus is Bing Liu's (Ganapathibhotla and Liu 2008; CC BY 4.0).
    """
    rows = []
    for side, label in (("Pros", "positive"), ("Cons", "negative")):
        content = (corpus_folder("pros_cons") / f"Integrated{side}.txt").read_text("utf-8")
        rows += [(text.strip(), label) for text in re.findall(f"<{side}>(.*)</{side}>", content)]
    phrases = pd.DataFrame(rows, columns=["text", "label"]).drop_duplicates("text")
    return phrases[phrases.text != ""].sample(count, random_state=seed, ignore_index=True)


def compare(
    cascade: StratifiedClassifier, texts: pd.Series, paid: int, splits: int, seed: int = 0
) -> pd.DataFrame:
    """For each random split and method: the calls that it made, and its share of disagreement.

    The cascade learns without labels from `paid` of the texts, and labels the others. BARGAIN,
    if it is installed, labels the same texts, with the cascade's first level as its proxy. It
    is charged only for the answers that this proxy learnt from.
    """
    rows, expert = [], cascade.get_params()[cascade.level_names_[-1]]
    for split in progress(range(seed, seed + splits), "splits"):
        shuffled = texts.sample(frac=1, random_state=split).tolist()
        train, fresh = shuffled[:paid], shuffled[paid:]
        fitted = clone(cascade).set_params(random_state=split).fit(train)
        trace = fitted.trace(fresh)
        results = {"stratlib": (paid, (trace.level == 2).sum(), trace.prediction)}
        if find_spec("BARGAIN"):
            proxy = fitted.move_to(0).levels_[0][0]
            learnt_from = paid - int(CERTIFYING_SHARE * paid)
            results["BARGAIN"] = learnt_from, *_bargain(proxy, expert, fresh, cascade, split)
        for method, (training, later, answers) in results.items():
            disagreement = np.mean(np.asarray(answers) != expert.predict(fresh))
            rows.append((split, method, training, later, disagreement))
    return pd.DataFrame(rows, columns=["split", "method", "training", "later", "disagreement"])


def _bargain(
    proxy: Classifier,
    expert: Pretrained,
    texts: list[str],
    cascade: StratifiedClassifier,
    seed: int,
) -> tuple[int, list[str]]:
    """How many of the texts BARGAIN asks the expert about, and its answers."""
    from BARGAIN import BARGAIN_A, Oracle, Proxy

    sureness = np.abs(proxy.decision_function(texts))  # type: ignore[attr-defined]
    guesses = dict(zip(texts, zip(proxy.predict(texts), sureness, strict=True), strict=True))
    answers, asked = dict(zip(texts, expert.predict(texts), strict=True)), set()

    def ask(text: str, guess: str) -> tuple[bool, str]:
        asked.add(text)
        return answers[text] == guess, answers[text]

    cheap, costly = Proxy(verbose=False, max_workers=1), Oracle(verbose=False, max_workers=1)
    cheap.proxy_func, costly.oracle_func = guesses.__getitem__, ask
    target, delta = 1 - cascade.tolerance, 1 - (cascade.confidence or 0)
    labels = BARGAIN_A(cheap, costly, target, delta, verbose=False, seed=seed).process(texts)
    return len(asked), labels


def summarize(runs: pd.DataFrame, tolerance: float) -> pd.DataFrame:
    """Each method's mean calls and disagreement over the splits of `compare`."""
    runs = runs.assign(total=runs.training + runs.later, broken=runs.disagreement > tolerance)
    return runs.groupby("method", sort=False).agg(
        **{
            "Calls to train": ("training", "mean"),
            "Calls to label": ("later", "mean"),
            "All calls": ("total", "mean"),
            "Their standard deviation": ("total", "std"),
            "Disagreement": ("disagreement", "mean"),
            "Splits past the tolerance": ("broken", "sum"),
        }
    )
