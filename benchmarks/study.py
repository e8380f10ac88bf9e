"""The study beside its baselines and beside encoding, and its advice and interval where the
truth is known. The tweets need `stratlib fetch semeval2013`.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import options, timed, with_peak, write

from stratlib import Tree, datasets, save
from stratlib._support.files import cache_folder
from stratlib.study import run_study
from stratlib.study.procedure import milliseconds
from stratlib.study.result import SAVED
from stratlib.text import SentenceEmbeddings

WORDS = np.array([f"w{number}" for number in range(2000)])
SYLLABLES = [first + last for first in "bdfgklmnprst" for last in ("an", "ed", "ig", "op", "ut")]
# By the right verdict: what decides the label, how often it does so, and the number of rows.
WORLDS = {
    "no signal": ("keyword", 0.0, 2000),
    "cheap level": ("keyword", 0.9, 1000),
    "cascade": ("shape", 0.9, 500),
    "cannot tell": ("shape", 0.2, 40),
}


def reuters() -> list[pd.DataFrame]:
    """Half of ModApte's stories that have a single topic. Encoding them is slow."""
    stories = (
        datasets.load_corpus("reuters").dropna(subset="label").sample(frac=0.5, random_state=0)
    )
    return [stories.loc[stories.split == side, ["text", "label"]] for side in ("train", "test")]


def brown() -> list[pd.DataFrame]:
    """13,000 sentences of the 77 documents that have most, each labelled with its document."""
    rows = [
        (" ".join(tagged.rpartition("/")[0] for tagged in line.split()), path.name)
        for path in sorted(datasets.corpus_folder("brown").glob("c[a-r][0-9]*"))
        for line in filter(str.strip, path.read_text("utf-8").splitlines())
    ]
    sentences = pd.DataFrame(rows, columns=["text", "label"])
    longest = sentences.label.value_counts().sort_index().nlargest(77).index
    sentences = sentences[sentences.label.isin(longest)].sample(13_000, random_state=0)
    return [sentences[:10_000], sentences[10_000:]]


CORPORA: dict[str, Callable] = {
    "questions": datasets.load_questions,
    "polarity": lambda: [datasets.load_corpus("sentence_polarity")],
    "tweets": partial(datasets.load_tweets, "semeval2013"),
    "fine questions": partial(datasets.load_questions, fine=True),
    "subjectivity": lambda: [datasets.load_corpus("subjectivity")],
    "Reuters": reuters,
}


def world(verdict: str, seed: int) -> pd.DataFrame:
    """Texts of a keyword and four other words, with trees whose shape the words do not show.

    Where the cause does not decide a label, a coin does. All seeds share their texts.
    """
    cause, reliability, rows = WORLDS[verdict]
    keyword, random = np.arange(rows) % 2, np.random.default_rng(seed)
    others = np.random.default_rng(0).choice(SYLLABLES, (rows, 4))
    texts = np.column_stack([np.array(["red", "blue"])[keyword], others])
    shape, coin = random.integers(2, size=(2, rows))
    caused = shape if cause == "shape" else keyword
    label = np.where(random.random(rows) < reliability, caused, coin)
    forms = np.array(["(S (A {} {}) {} {} {})", "(S {} {} {} (B {} {}))"])[shape]
    trees = [Tree.parse(form.format(*text)) for form, text in zip(forms, texts, strict=True)]
    columns = {"text": list(map(" ".join, texts)), "tree": np.fromiter(trees, object)}
    return pd.DataFrame(columns).assign(label=np.array(["no", "yes"])[label])


def messages(authors: int, seed: int) -> pd.DataFrame:
    """Each author signs six messages, and leans to one label. A keyword is right 3 times in 4.

    A third are sent twice more, once by anyone. A sixth of all rows read "see attached", under
    either label, and a twelfth "thank you", under one.
    """
    random = np.random.default_rng(seed)
    author = np.arange(authors).repeat(6)
    label = random.random(len(author)) < random.choice([0.15, 0.85], authors)[author]
    keyword = np.where(label ^ (random.random(len(author)) < 0.25), "good", "bad")
    words = [keyword, *random.choice(WORDS, (6, len(author))), [f"a{seed}n{n}" for n in author]]
    own = pd.DataFrame({"text": map(" ".join, zip(*words, strict=True)), "label": label})
    own["author"], anyone = author, partial(random.integers, authors)
    sent = own.sample(frac=1 / 3, random_state=random)
    copies = [sent.assign(text=sent.text + " again")]
    copies += [sent.assign(text="RT @ann: " + sent.text, author=anyone(size=len(sent)))]
    frequent = pd.DataFrame({"author": anyone(size=10 * authors // 3), "text": "see attached"})
    frequent["label"] = random.random(len(frequent)) < 0.5
    frequent.loc[::3, ["text", "label"]] = "thank you", True
    return pd.concat([own, *copies, frequent], ignore_index=True)


def accuracy(quick: bool) -> Iterator[dict]:
    """Test scores, the lead over whichever baseline tested better, and the gain in speed."""
    for corpus in ["questions"] if quick else CORPORA:
        study = run_study(*CORPORA[corpus](), quick=quick, trees="none" if quick else "auto")
        points = 100 * study.scores
        lead = points.filter(like="lead").loc[points.score[list(study.baselines)].idxmax()]
        batch = study.test.text[: 20 if quick else 500]
        batch = batch[batch.str.len().cumsum() <= 50_000]
        models = [study.model, *study.baselines.values()]
        rounds = [[milliseconds(model.predict, batch) for model in models] for _ in range(3)]
        saved, tfidf, encoder = np.median(rounds, axis=0)
        with TemporaryDirectory() as folder:
            save(study.model, path := Path(folder, "model"))
            megabytes = path.stat().st_size / 1e6
        yield (
            {"corpus": corpus, **points.score[[*study.baselines, SAVED]], **lead}
            | {"speed-up on encoder": encoder / saved, "speed-up on tf-idf": tfidf / saved}
            | {"answered cheaply": np.mean(study.test.level == "words"), "MB": megabytes}
        )


def speed(quick: bool) -> Iterator[dict]:
    """The seconds of a whole study, from an empty cache of encodings, beside those of encoding."""
    SentenceEmbeddings(cache=False).transform(["The model is loaded first."])
    corpora = {"fine questions": CORPORA["fine questions"], "Brown": brown}
    for corpus, load in list(corpora.items())[: 1 if quick else None]:
        train, test = [part[: 150 if quick else None] for part in load()]
        datasets.load_word_space(quick)  # building it is timed with the README's example
        spaces = cache_folder() / "spaces.sqlite"
        with TemporaryDirectory() as empty, patch.dict(os.environ, STRATLIB_CACHE=empty):
            shutil.copy(spaces, empty)
            # The study then finds these vectors, so the two times add up to the whole.
            _, encoding = timed(partial(SentenceEmbeddings().transform, [*train.text, *test.text]))
            job = partial(run_study, train, test, quick=quick, trees="none" if quick else "auto")
            (study, rest), gigabytes = with_peak(partial(timed, job))
        yield (
            {"corpus": corpus, "classes": len(study.class_sizes), "texts": len(train) + len(test)}
            | {"encoding s": encoding, "study s": encoding + rest, "ratio": 1 + rest / encoding}
            | {"GB": gigabytes, **100 * study.scores.score[[*study.baselines, SAVED]]}
        )


def advice(quick: bool) -> Iterator[dict]:
    """How often the verdict is right. A cascade must also be held to the trees."""
    for verdict in list(WORLDS)[-1 if quick else 0 :]:
        seeds = range(1 if quick else 5)
        given = [run_study(world(verdict, seed), quick=quick).advice for seed in seeds]
        best = "trees" if verdict == "cascade" else None
        right = [a.verdict == verdict and best in (None, a.best) for a in given]
        yield {"world": verdict, "studies": len(given), "right": sum(right)}


def coverage(quick: bool) -> Iterator[dict]:
    """How often the 95% interval holds the saved model's score on the messages of new authors."""
    fresh, found = messages(300, seed=1000), []
    for seed in range(1 if quick else 100):
        bare = {"encoder": None, "trees": "none", "language": "xx"}
        study = run_study(messages(50, seed), group="author", seed=seed, **bare)
        found.append([study.model.score(fresh.text, fresh.label), *study.scores.iloc[0, :3]])
    true, reported, low, high = 100 * np.transpose(found)
    yield (
        {"studies": len(found), "covered": np.sum((low <= true) & (true <= high))}
        | {"reported": reported.mean(), "on fresh rows": true.mean(), "width": np.mean(high - low)}
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, advice, coverage)}
    given = options(__doc__, parts)
    for name in given.parts:
        write(pd.DataFrame(parts[name](given.quick)), f"study-{name}", given.out)
