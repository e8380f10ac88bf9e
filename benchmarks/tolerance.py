"""How often a cascade loses more than its tolerance. docs/automatic.md explains the tables."""

import warnings
from copy import copy
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd
from common import options, write
from joblib import Parallel, delayed
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from stratlib import KernelSVC, Pretrained, StratifiedClassifier
from stratlib._support.parallel import progress, thread_count
from stratlib.cascade.guarantee import CERTIFYING_SHARE
from stratlib.datasets import load_corpus, load_questions
from stratlib.kernels import LinearKernel, PartialTreeKernel, StoredKernel
from stratlib.report import proportion_interval
from stratlib.text import BagOfWords, DependencyTrees, OpeningWords

GATES = ("gap", "contenders")
RETWEETS = "{}", "RT @ann: {}", "RT @bob: {}"
GROUP = "{}", "{} Thanks for any help", "{} I need it today"  # too unlike to pass for copies
# A training set's distinct texts, and the forms in which each appears.
KINDS = {f"{count} texts": (count, ("{}",)) for count in (40, 150, 1200)} | {
    "repeats": (400, ("{}",) * 3),
    "retweets": (400, RETWEETS),
    "groups": (400, GROUP),
    "groups not given": (400, GROUP),
}


def question_levels(texts: pd.Series, rows_of) -> list:
    """Words, then trees and word pairs. Both look up the rows of `texts` that `rows_of` gives."""
    bags = BagOfWords().fit_transform(texts)  # no value depends on the vocabulary
    kernel = PartialTreeKernel().on(DependencyTrees("lct")) + LinearKernel().on(BagOfWords(2))
    stored = StoredKernel.of(kernel, texts).on(FunctionTransformer(rows_of))
    words = make_pipeline(FunctionTransformer(lambda X: bags[rows_of(X)]), LinearSVC())
    return [words, KernelSVC(stored, C=10)]


def trial(name: str, cascade, train: tuple, test: tuple, groups=None) -> list[dict]:
    """Fit once, and measure the plan against the last level alone; with a guarantee, others too."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Every example goes")  # that counts as no saving
        frontier = cascade.fit(*train, groups=groups).frontier_
    points = {name: cascade.point_}
    if cascade.confidence:
        for spare in (2, 0):
            passes = frontier.loss + spare * frontier.loss_error <= cascade.tolerance
            points[f"{spare} standard errors to spare"] = (passes | frontier.yardstick).idxmax()
    alone, rows = copy(cascade).move_to(frontier.yardstick.idxmax()).score(*test), []
    for case, point in points.items():
        trace = cascade.move_to(point).trace(test[0])
        loss = alone - np.mean(trace.prediction == np.asarray(test[1]))
        row = {"case": case, "gate": cascade.gate, "failed": loss > cascade.tolerance}
        rows.append(row | {"loss": 100 * loss, "sent_on": 100 * np.mean(trace.level > 1)})
    return rows


def summary(jobs: list[tuple]) -> pd.DataFrame:
    """Run the trials. Losses are in points; `failed_high` ends a 95% interval, in percent."""
    calls = (delayed(trial)(*job) for job in progress(jobs, "fits"))
    fits = pd.concat(map(pd.DataFrame, Parallel(thread_count(), mmap_mode="c")(calls)))
    table = fits.groupby(["case", "gate"], sort=False).agg(
        fits=("failed", "size"),
        failed=("failed", "sum"),
        mean_loss=("loss", "mean"),
        worst_loss=("loss", "max"),
        sent_on=("sent_on", "mean"),
    )
    high = [100 * proportion_interval(row.failed, row.fits).high for row in table.itertuples()]
    return table.assign(failed_high=high).reset_index()


def guarantee(questions: pd.DataFrame, quick: bool) -> pd.DataFrame:
    """The questions are the whole population, so a fit's true loss is known."""
    count, labels, size = len(questions), questions.label.to_numpy(str), 600 if quick else 3000
    levels, jobs = question_levels(questions.text, lambda X: np.ravel(X) % count), []
    for gate, seed in product(GATES, range(1 if quick else 40)):
        drawn = np.random.default_rng(seed).integers(count, size=size)
        serial = drawn + count * np.arange(size)  # so that two draws are not taken for one repeat
        settings = {"tolerance": 0.02, "confidence": 0.9, "cv": 2, "random_state": seed}
        cascade = StratifiedClassifier(levels, gate=gate, **settings)
        jobs.append(("certified", cascade, (serial, labels[drawn]), (np.arange(count), labels)))
    return summary(jobs)


def default(questions: pd.DataFrame, quick: bool) -> pd.DataFrame:
    """Awkward training sets from one pool, measured on questions from outside it."""
    size, fits = (60, 1) if quick else (1500, 20)
    pool, fresh = questions[:size], questions[size : 3 * size]
    forms = [pool.text.map(form.format) for form in RETWEETS + GROUP]
    texts, jobs = pd.Index(pd.concat([*forms, fresh.text]).unique()), []
    levels = question_levels(texts.to_series(), texts.get_indexer)
    for (name, (count, own)), gate, seed in product(KINDS.items(), GATES, range(fits)):
        drawn = pool.sample(min(count, len(pool)), random_state=seed)
        train = pd.concat(drawn.assign(text=drawn.text.map(form.format)) for form in own)
        cascade = StratifiedClassifier(levels, gate=gate, costs=[1, 100], random_state=seed)
        groups = train.index if name == "groups" else None
        jobs.append((name, cascade, (train.text, train.label), (fresh.text, fresh.label), groups))
    return summary(jobs)


def ordered(_: pd.DataFrame, quick: bool) -> pd.DataFrame:
    """Sentences from the shortest up, under `KFold`: on the first ones, the two levels agree."""
    corpus, jobs = load_corpus("subjectivity").drop_duplicates("text"), []
    corpus = corpus.sample(500 if quick else len(corpus), random_state=0, ignore_index=True)
    features = make_pipeline(OpeningWords(20), BagOfWords()), BagOfWords()
    bags = [own.fit_transform(corpus.text) for own in features]
    levels = [make_pipeline(FunctionTransformer(own.__getitem__), LinearSVC()) for own in bags]
    for gate, seed in product(GATES, range(1 if quick else 5)):
        drawn = corpus.sample(frac=0.75, random_state=seed)
        train, test = drawn.sort_values("text", key=lambda t: t.str.len()), corpus.drop(drawn.index)
        cascade = StratifiedClassifier(levels, gate=gate, costs=[1, 100], cv=KFold(5))
        sets = [(own.index.to_numpy(), own.label) for own in (train, test)]
        jobs.append(("sorted rows", cascade, *sets))
    return summary(jobs)


def bargain(questions: pd.DataFrame, quick: bool) -> pd.DataFrame:
    """Calls to an expert who knows the labels, at a tolerance of 5% and a confidence of 0.9."""
    truth, rows = dict(zip(questions.text, questions.label, strict=True)), []
    levels = [make_pipeline(BagOfWords(2), LinearSVC()), Pretrained(lambda X: map(truth.get, X))]
    for seed in range(1 if quick else 10):
        texts = questions.text.sample(frac=1, random_state=seed).tolist()
        paid, fresh = texts[: len(texts) // 3], texts[len(texts) // 3 :]
        cascade = StratifiedClassifier(levels, tolerance=0.05, confidence=0.9, random_state=seed)
        trace = cascade.fit(paid).trace(fresh)
        results = {"stratlib": (len(paid), (trace.level == 2).sum(), trace.prediction)}
        if find_spec("BARGAIN"):  # it is charged only for what the first level learnt from
            peer = with_bargain(cascade.move_to(0).trace(fresh), fresh, truth, seed)
            results["BARGAIN"] = (1 - CERTIFYING_SHARE) * len(paid), *peer
        for method, (before, later, answers) in results.items():
            wrong = np.mean(np.asarray(answers) != [truth[text] for text in fresh])
            rows.append((method, len(fresh), before, later, 100 * wrong, 100 * (wrong > 0.05)))
    columns = ["method", "texts", "training_calls", "later_calls", "disagreement", "failed_percent"]
    return pd.DataFrame(rows, columns=columns).groupby("method", as_index=False).mean()


def with_bargain(first: pd.DataFrame, texts: list, truth: dict, seed: int) -> tuple[int, list]:
    """How many texts BARGAIN asks about, and its answers, given the first level's trace."""
    from BARGAIN import BARGAIN_A, Oracle, Proxy

    def ask(text: str, guess: str) -> tuple[bool, str]:
        asked.add(text)
        return truth[text] == guess, truth[text]

    guesses = dict(zip(texts, first[["prediction", "confidence_1"]].to_numpy(), strict=True))
    cheap, costly = Proxy(verbose=False, max_workers=1), Oracle(verbose=False, max_workers=1)
    cheap.proxy_func, costly.oracle_func, asked = guesses.get, ask, set()
    answers = BARGAIN_A(cheap, costly, 0.95, 0.1, verbose=False, seed=seed).process(texts)
    return len(asked), answers


if __name__ == "__main__":
    parts = {part.__name__: part for part in (guarantee, default, ordered, bargain)}
    given = options(__doc__, parts)
    questions = pd.concat(load_questions()).drop_duplicates("text")
    size = 800 if given.quick else len(questions)
    questions = questions.sample(size, random_state=0, ignore_index=True)
    for name in given.parts:
        write(parts[name](questions, given.quick), f"tolerance-{name}", given.out)
