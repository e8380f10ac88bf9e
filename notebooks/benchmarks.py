"""Stopwatches and large jobs for 14-benchmarks."""

import multiprocessing
import threading
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import chain

import numpy as np
import pandas as pd
import psutil
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from stratlib import KernelSVC, StratifiedClassifier, build_word_space
from stratlib.datasets import corpus_sentences, load_word_space
from stratlib.datasets.corpora import corpus_folder
from stratlib.kernels import SmoothedPartialTreeKernel
from stratlib.text import BagOfWords, DependencyTrees


def times(job, repeats=5):
    """The seconds that each of several calls takes."""
    found = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        found.append(time.perf_counter() - start)
    return np.array(found)


def allocated_mb(job):
    """The peak of what a call allocates, compiled loops included."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def watched(job):
    """A job's result, its seconds, and the peak resident GB of the processes that it starts."""
    others = set(psutil.Process().children(recursive=True))
    peak, finished = [0], threading.Event()

    def watch():
        while not finished.wait(0.1):
            with suppress(psutil.Error):
                started = set(psutil.Process().children(recursive=True)) - others
                peak.append(sum(process.memory_info().rss for process in started))

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        return job(), time.perf_counter() - start, max(peak) / 1e9
    finally:
        finished.set()


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return watched(lambda: pool.submit(function, *arguments).result())


def real_sentences(count):
    """Distinct sentences of film reviews, by verdict, and of the Brown corpus, fiction or not."""
    rows = []
    for path in sorted(corpus_folder("brown").glob("c[a-r][0-9][0-9]")):
        label = "fiction" if path.name[1] >= "k" else "fact"
        for line in path.read_text("latin-1").splitlines():
            rows.append((" ".join(word.rpartition("/")[0] for word in line.split()), label))
    for path in sorted(corpus_folder("movie_reviews").glob("*/*.txt")):
        rows += [(line, path.parent.name) for line in path.read_text("latin-1").splitlines()]
    table = pd.DataFrame(rows, columns=["text", "label"]).drop_duplicates("text")
    return table[table.text.str.len() > 1].sample(count, random_state=0)


def train_on_sentences(count, quick):
    sentences = real_sentences(count)
    trees = SmoothedPartialTreeKernel(load_word_space(quick)).on(
        DependencyTrees("lct", cache=False)
    )
    levels = [make_pipeline(BagOfWords(), LinearSVC()), KernelSVC(trees)]
    StratifiedClassifier(levels).fit(sentences.text, sentences.label)
    return f"the tree level learns from {min(count, levels[1].max_examples):,}"


def space_from_tokens(count, names):
    """No corpus here is that long, so it is read in rounds, each with new rare words."""

    def one_round(number):
        for line, sentence in enumerate(corpus_sentences(names)):
            yield sentence if line % 2 else [f"{w}{number}" if len(w) > 5 else w for w in sentence]

    def stream():
        tokens = 0
        for sentence in chain.from_iterable(map(one_round, range(count))):
            if (tokens := tokens + len(sentence)) > count:
                return
            yield sentence

    return f"{len(build_word_space(stream())):,} words"
