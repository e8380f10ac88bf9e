"""The seconds that users wait, from the README's example to one kernel, beside peers."""
# ruff: noqa: B023  (each function made in a loop is timed before the loop goes on)

import multiprocessing
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import run_parts, seconds, sentences, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import stratlib
from stratlib import KernelSVC, LinearPA, Pretrained, StratifiedClassifier, Tree, datasets, text
from stratlib import kernels as k

type Rows = Iterator[dict]

COMPILE = """from stratlib import datasets, kernels
kernels.SmoothedPartialTreeKernel(datasets.load_word_space())(["(S cat::n)", "(S dog::n)"])"""


def row(
    job: str, ours: Callable, peer: str = "", theirs: Callable | None = None, repeats: int = 5
) -> dict:
    times = {"job": job, "seconds": seconds(ours, repeats), "peer": peer}
    return times | {"peer_seconds": seconds(theirs, repeats) if theirs else np.nan}


@contextmanager
def threads(count: int) -> Iterator[None]:
    with patch.dict(os.environ, STRATLIB_THREADS=str(count)), threadpool_limits(count):
        yield


def python(*arguments: str, **variables: str) -> None:
    command = [sys.executable, "-P", *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)


def bag_level() -> Pipeline:
    return make_pipeline(text.BagOfWords(2), LinearSVC(dual=True))


def readme(quick: bool) -> Rows:
    """Whole programs, each in a new process."""
    page = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    code = next(code for code in re.findall(r"(?s)```python\n(.*?)```", page) if ".fit(" in code)
    if quick:
        code = code.replace("load_word_space()", "load_word_space(True)")
        code = code.replace("load_questions()", "(part[:200] for part in load_questions())")
    with TemporaryDirectory() as folder:
        caches = {} if quick else {"STRATLIB_CACHE": folder, "NUMBA_CACHE_DIR": folder}
        for state in ["warm"] if quick else ["cold", "warm"]:
            _, taken = timed(partial(python, "-c", code, **caches))
            yield {"job": f"example, {state}", "seconds": taken}
    if not quick:
        yield row("import", partial(python, "-c", "from stratlib import StratifiedClassifier"))
        yield row("stratlib --help", partial(python, "-m", "stratlib", "--help"))


def margins(quick: bool) -> Rows:
    """Fitting a cascade and choosing its margins, beside one plain fit of its last level."""
    X, y = datasets.load_questions()[0][: 200 if quick else None].to_numpy().T
    smoothed = k.SmoothedPartialTreeKernel(datasets.load_word_space(quick))
    text.DependencyTrees("lct").transform(X)
    for job, cache in [("parses cached", True), ("from raw text", False)][: 2 - quick]:
        last = KernelSVC(smoothed.on(text.DependencyTrees("lct", cache=cache)), C=10)
        cascade = StratifiedClassifier([bag_level(), last])
        cascade.fit(X[:100], y[:100])
        yield row(job, lambda: cascade.fit(X, y), "plain fit", lambda: last.fit(X, y))


def kernels(quick: bool) -> Rows:
    """Gram matrices. The trees are KeLP's, which need `stratlib fetch kelp`, or a trial's own."""
    if quick:
        questions = datasets.load_questions()[0][:200]
        grct, lct = (text.DependencyTrees(own).transform(questions.text) for own in ("grct", "lct"))
    else:
        questions = datasets.load_kelp_questions()[0]
        grct, lct = list(questions.grct), list(questions.lct)
    smoothed = k.SmoothedPartialTreeKernel(datasets.load_word_space(quick))
    if not quick:  # compile in another process, so that the first call here only loads the code
        python("-c", COMPILE)
    with threads(2):
        first = timed(lambda: smoothed(grct))[1]
    yield {"threads": 2, "job": "smoothed, GRCT, first call", "seconds": first}

    bags = text.BagOfWords().fit_transform(questions.text)
    dense = np.random.default_rng(0).normal(size=(len(questions), 250)) / 16
    prose = " ".join(sentences(1000).text)
    strings = np.array([prose[i * 130 : (i + 1) * 130] for i in range(20 if quick else 300)])
    jobs = [
        ("smoothed, GRCT", smoothed, grct, "", None),
        ("smoothed, LCT", smoothed, lct, "", None),
        ("partial tree", k.PartialTreeKernel(), grct, "", None),
        ("subset tree", k.SubsetTreeKernel(leaves=True), grct, "", None),
        ("linear", k.LinearKernel(), bags, "scikit-learn", lambda: linear_kernel(bags)),
        ("Gaussian", k.RBFKernel(1), dense, "scikit-learn", lambda: rbf_kernel(dense, gamma=1)),
        ("subsequence", k.SubsequenceKernel([1, 2, 3, 4]), strings, *strkernels(strings)),
    ]
    for job, kernel, X, peer, theirs in jobs:
        kernel(X[:9])
        for count in (1, 2):
            with threads(count):
                yield {"threads": count} | row(job, lambda: kernel(X), peer, theirs)


def strkernels(strings: np.ndarray) -> tuple[str, Callable | None]:
    if not find_spec("strkernels"):
        return "strkernels is not installed", None
    from strkernels import SubsequenceStringKernel

    return "strkernels", lambda: SubsequenceStringKernel(maxlen=4, ssk_lambda=0.5)(strings, strings)


def shapes(quick: bool) -> Rows:
    """The smoothed kernel on trees unlike the questions', and the subsequence kernel's cells."""
    share, random = 50 if quick else 1, np.random.default_rng(0)
    space = datasets.load_word_space(quick)
    smoothed, words = k.SmoothedPartialTreeKernel(space), np.array(space.index_to_key[:50_000])
    files = sorted((datasets.corpus_folder("treebank") / "combined").glob("*.mrg"))[:: 2 * share]
    prose = list(text.DependencyTrees("lct").transform(sentences(2000 // share).text))
    chains = random.choice(["A", "B"], (20 // share + quick, 2000)).tolist()

    def flat(width: int, size: int) -> list[Tree]:
        drawn = random.choice(words, (size // share + quick, width)).tolist()
        return [Tree("S", [Tree("N", [word]) for word in own]) for own in drawn]

    forests = {
        "treebank": [tree for file in files for tree in stratlib.read_examples(file).tree],
        "paragraphs": [Tree("TEXT", prose[i : i + 10]) for i in range(0, len(prose), 10)],
        "ten words of 50,000": flat(10, 5000),
        "chains": [Tree.from_preorder(labels, [1] * 1999 + [0]) for labels in chains],
        "400 children": flat(400, 30),
    }
    smoothed(prose[:9])
    for job, trees in forests.items():
        pairs = sum(tree.size for tree in trees) ** 2 / 2
        nanoseconds = seconds(lambda: smoothed(trees), 3) / pairs * 1e9
        yield {"job": job, "examples": len(trees), "nanoseconds": nanoseconds}
    stories = ["".join(own) for own in random.choice(list("abcdefgh "), (128 // share, 590))]
    for n in () if quick else (3, 5):
        k.SubsequenceKernel(n)(["a"])
        cells = n * 590**2 * len(stories) * (len(stories) + 1) / 2
        nanoseconds = seconds(lambda: k.SubsequenceKernel(n)(stories), 3) / cells * 1e9
        yield {"job": f"subsequence, n = {n}", "examples": len(stories), "nanoseconds": nanoseconds}


def from_text(quick: bool) -> Rows:
    """Parsing, one question at a time, and online learning."""
    import spacy

    if sys.platform == "linux":  # spaCy's workers are at their fastest when forked
        multiprocessing.set_start_method("fork", force=True)
    train, test = (part[: 200 if quick else None] for part in datasets.load_questions())
    X, y, new = list(train.text), train.label.to_numpy(), list(test.text)
    nlp = spacy.load("en_core_web_sm", exclude=["ner", "senter"])
    parse = text.DependencyTrees("lct", cache=False).transform
    parse(new[:50]), list(nlp.pipe(new[:50]))
    if not quick:
        yield row("first batch", lambda: parse(X), "spaCy", lambda: list(nlp.pipe(X)), repeats=1)
        yield row("later", lambda: parse(X), "n_process=2", lambda: list(nlp.pipe(X, n_process=2)))
        with threads(1):
            yield row("later, one core", lambda: parse(X))

    def in_turn(function: Callable, texts: Iterable[str]) -> Callable:
        endless = cycle(texts)
        return lambda: function([next(endless)])

    peer = in_turn(lambda texts: nlp(*texts), new)
    yield row("one text", in_turn(parse, new), "spaCy", peer, repeats=50)
    smoothed = k.SmoothedPartialTreeKernel(datasets.load_word_space(quick))
    last = KernelSVC(smoothed.on(text.DependencyTrees("lct")), C=10)
    cascade = StratifiedClassifier([bag_level(), last], margins=0.5, train_on="all").fit(X, y)
    cascade.levels_[1][0].kernel_.features_.cache = False
    reached = cascade.trace(new).level.to_numpy()
    for level, job in [(1, "easy question"), (2, "hard question")]:
        yield row(job, in_turn(cascade.predict, test.text[reached == level]), repeats=50)

    for size in (1000,) if quick else (10_000, 100_000):
        known = [" ".join(f"w{i}x{j}" for j in range(size // 200)) for i in range(200)]
        model = LinearPA(features=text.BagOfWords()).partial_fit(known, range(200))
        stream = (([f"w1x1 new{i}"], [i % 200]) for i in range(10**6))
        yield row(f"PA step, {size} words", lambda: model.partial_fit(*next(stream)), repeats=50)
    bags = text.BagOfWords().fit_transform(X)
    same = {"penalty": None, "max_iter": 1, "tol": None, "fit_intercept": False, "average": True}
    peer = partial(SGDClassifier(learning_rate="pa1", eta0=1, **same).fit, bags, y)
    yield row("PA pass", lambda: LinearPA().fit(bags, y), "SGDClassifier", peer)


def library(quick: bool) -> Rows:
    """The other paths, at a usual size and ten times it, with parses cached."""
    questions = datasets.load_questions()[0].text[: 200 if quick else 5000].tolist()
    text.DependencyTrees().transform(questions)
    space = datasets.load_word_space(quick)
    for size in (200,) if quick else (5000, 50_000):
        with TemporaryDirectory() as folder:
            for own in library_rows(sentences(size), questions, space, Path(folder)):
                yield {"examples": size} | own


def library_rows(table: pd.DataFrame, questions: list[str], space: object, folder: Path) -> Rows:
    X, random = table.text, np.random.default_rng(0)
    table.to_csv(csv := folder / "rows.csv", index=False)
    table.to_json(jsonl := folder / "rows.jsonl", orient="records", lines=True)
    yield row("CSV", lambda: stratlib.read_examples(csv), "pandas", lambda: pd.read_csv(csv))
    peer = partial(pd.read_json, jsonl, lines=True)
    yield row("JSON lines", lambda: stratlib.read_examples(jsonl), "pandas", peer)
    for job, ours, analyzer, lengths in [
        ("tf-idf of words", text.TfidfBag(2), "word", (1, 2)),
        ("tf-idf of characters", text.TfidfBag(5, "characters"), "char_wb", (2, 5)),
    ]:
        peer = TfidfVectorizer(analyzer=analyzer, ngram_range=lengths, sublinear_tf=True)
        yield row(job, lambda: ours.fit_transform(X), "scikit-learn", lambda: peer.fit_transform(X))
    model = make_pipeline(text.TfidfBag(), LinearSVC(dual=True)).fit(X, table.label)
    path, peer = folder / "model", lambda: pickle.loads(pickle.dumps(model))
    yield row("saving", lambda: (stratlib.save(model, path), stratlib.load(path)), "pickle", peer)

    pairs = [tuple(own) for own in random.choice(questions, (len(X), 2)).tolist()]
    marked = [with_mentions(first, random) for first, _ in pairs]
    text.MentionTrees().transform(marked)  # so that their parses are cached too
    yield row("mention_features", lambda: text.mention_features(space).fit_transform(marked))
    yield row("MentionTrees", lambda: text.MentionTrees().transform(marked))
    yield row("pair_features", lambda: text.pair_features().fit_transform(pairs))
    yield row("PairTrees", lambda: text.PairTrees().transform(pairs))

    def ask(texts: list[str]) -> list[str]:
        return ["long" if len(own) > 100 else "short" for own in texts]

    cheap = make_pipeline(text.BagOfWords(), LinearSVC(dual=True))
    yield row("Pretrained.predict", lambda: Pretrained(ask).predict(X))
    yield row("its cascade", lambda: StratifiedClassifier([cheap, Pretrained(ask)]).fit(X))

    fifth, smoothed = slice(len(X) // 5), k.SmoothedPartialTreeKernel(space)
    both = text.PairTrees().transform(pairs[fifth])
    trees = text.MentionTrees().transform(marked[fifth])
    sizes = np.log([tree.size for tree in trees])
    tags = np.array([[w in own for w in ("What", "How", " of ", " in ")] for own in marked[fifth]])
    for job, run in [
        ("PairKernel", lambda: k.PairKernel(k.PartialTreeKernel())(both)),
        ("KernelSVR", lambda: stratlib.KernelSVR(smoothed).fit(trees, sizes)),
        ("four labels", lambda: KernelSVC(smoothed).fit(trees, tags)),
    ]:
        yield row(job, run) | {"examples": len(trees)}


def with_mentions(question: str, random: np.random.Generator) -> str:
    words = question.split()
    for tag, place in zip(("e1", "e2"), random.permutation(len(words)), strict=False):
        words[place] = f"<{tag}>{words[place]}</{tag}>"
    return " ".join(words)


def word_space(quick: bool) -> Rows:
    """Building word vectors, beside gensim's skip-gram."""
    from gensim.models import Word2Vec

    corpus = list(datasets.corpus_sentences(["inaugural"] if quick else ["brown", "gutenberg"]))
    stratlib.build_word_space(corpus[:1000])
    peer = partial(Word2Vec, corpus, vector_size=250, window=3, sg=1, epochs=5, workers=2)
    build = partial(stratlib.build_word_space, corpus[: 1000 if quick else None])
    yield row("build_word_space", build, "skip-gram", None if quick else peer)


if __name__ == "__main__":
    run_parts(__doc__, readme, margins, kernels, shapes, from_text, library, word_space)
