"""The study beside its two baselines on several corpora, and what each cheap feature adds."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict

from stratlib.experiments.study_advice import WORLDS
from stratlib.experiments.study_corpora import SETTLED_ON, Split
from stratlib.storage import save
from stratlib.study import Study
from stratlib.study.advice import Advice, leads
from stratlib.study.data import split
from stratlib.study.levels import ENCODER_BASELINE, TFIDF_BASELINE
from stratlib.study.result import SAVED
from stratlib.study.run import milliseconds
from stratlib.study.scores import Estimate, Judge

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASELINES = [TFIDF_BASELINE, ENCODER_BASELINE]
CHARACTERS_TIMED = 150_000
FEATURES = {
    "characters": ["characters"],
    "word vectors": ["vectors"],
    "opening words": ["opening"],
    "lexicons": ["vader", "opinion_lexicon"],
}


def accuracies(studies: Mapping[str, Study]) -> pd.DataFrame:
    """Test scores in points, and the saved model's lead over whichever baseline tested better."""
    rows = {}
    for corpus, study in studies.items():
        points = 100 * study.scores
        better = points.score[BASELINES].idxmax()
        rows[corpus] = pd.concat(
            [
                points.score[[*BASELINES, SAVED]],
                points.loc[better, ["lead", "lead_low", "lead_high"]],
            ]
        )
    return pd.DataFrame(rows).T.rename_axis("Corpus")


def mean_lead(scores: pd.DataFrame) -> Estimate:
    """The mean of `accuracies`' leads. Its interval takes the test sets as independent."""
    reach = np.linalg.norm(scores.lead_high - scores.lead) / len(scores)
    return Estimate(scores.lead.mean(), scores.lead.mean() - reach, scores.lead.mean() + reach)


def models(studies: Mapping[str, Study]) -> pd.DataFrame:
    """What each study saved."""
    rows = {}
    for corpus, study in studies.items():
        with TemporaryDirectory() as folder:
            save(study.model, path := Path(folder, "model"))
            size = path.stat().st_size
        shares = study.test.level.value_counts(normalize=True)
        answered = [f"{name} {shares.get(name, 0):.0%}" for name in study.levels_used()]
        rows[corpus] = {
            "Classes": len(study.class_sizes),
            "Training rows": study.class_sizes.sum(),
            "Test rows": len(study.test),
            "Levels, and their shares of the answers": ", ".join(answered),
            "File (MB)": size / 1e6,
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("Corpus")


def speeds(studies: Mapping[str, Study], texts: int, rounds: int) -> pd.DataFrame:
    """Median milliseconds for a raw test text, and the saved model's speed-up on the encoder's."""
    rows = {}
    for corpus, study in studies.items():
        timed = {**study.baselines, SAVED: study.model}
        predictors = {name: model.predict for name, model in timed.items()}
        batch = study.test.text[:texts]
        batch = batch[batch.str.len().cumsum() <= CHARACTERS_TIMED]
        times = milliseconds(predictors, batch, rounds)
        ratios = times[ENCODER_BASELINE] / times[SAVED]
        rows[corpus] = dict(
            times.median(), ratio=ratios.median(), low=ratios.min(), high=ratios.max()
        )
    return pd.DataFrame.from_dict(rows, "index").rename_axis("Corpus")


def feature_gains(study: Study, corpus: Split) -> dict[str, Estimate]:
    """What the cheap level loses on the training folds without each kind of feature."""
    settings = study.settings
    train = split(*corpus, None, settings["quick"], settings["seed"], [])[1]
    union, learner = clone(study.model.get_params()["words"]).named_steps.values()
    weights, parts = union.transformer_weights, dict(union.transformer_list)
    blocks = {
        name: weights.get(name, 1) * sparse.csr_array(part.fit_transform(train.X))
        for name, part in parts.items()
    }
    plain = parts["words"].set_params(tweetnormalizer__negation=False).fit_transform(train.X)
    without = {
        feature: [block for name, block in blocks.items() if name not in names]
        for feature, names in FEATURES.items()
    }
    without["negation"] = list((blocks | {"words": plain}).values())

    def held_out(columns: list) -> np.ndarray:
        X = sparse.hstack(columns, "csr")
        return cross_val_predict(learner, X, train.y, cv=train.folds(5, settings["seed"]))

    judge, full = Judge(train.y, train.groups, "accuracy"), held_out(list(blocks.values()))
    return {feature: judge.gain(full, held_out(rest)) for feature, rest in without.items()}


def verdicts(worlds: list[str], advice: list[Advice]) -> pd.DataFrame:
    """A count of each verdict in each simulated world, and of the right ones."""
    given = [each.verdict for each in advice]
    right = [WORLDS[world].is_served_by(each) for world, each in zip(worlds, advice, strict=True)]
    order = list(dict.fromkeys(worlds))
    columns = [world.verdict for world in WORLDS.values()]
    counts = pd.crosstab(np.array(worlds), np.array(given)).reindex(order)
    counts = counts.reindex(columns=columns, fill_value=0).rename_axis(index="World", columns=None)
    return counts.assign(right=pd.Series(right).groupby(np.array(worlds)).sum())


def conclusion(scores: pd.DataFrame, times: pd.DataFrame, advice: pd.DataFrame) -> str:
    """The answer in Markdown, from `accuracies`, `speeds` and `verdicts`."""

    def corpora(chosen: pd.Series) -> str:
        return f"{chosen.sum()} ({', '.join(chosen.index[chosen])})" if chosen.any() else "none"

    def on_average(rows: pd.DataFrame) -> str:
        return leads("the better baseline", mean_lead(rows / 100))

    fresh = scores.drop(list(SETTLED_ON), errors="ignore")
    fair = f"On the corpora that settled no default, it {on_average(fresh)}. " if len(fresh) else ""
    return (
        f"**On average the saved model {on_average(scores)}.** {fair}Of the {len(scores)} corpora, "
        f"it is surely ahead on {corpora(scores.lead_low > 0)} and surely behind on "
        f"{corpora(scores.lead_high < 0)}.\n\n"
        f"**It is {times.ratio.min():.1f} to {times.ratio.max():.1f} times as fast as the encoder "
        f"baseline**, with a mean of {times.ratio.mean():.1f} and a median of "
        f"{times.ratio.median():.1f}.\n\n"
        f"**Its advice was right in {advice.right.sum()} of "
        f"{advice.drop(columns='right').sum(axis=None)} simulated studies.**"
    )


def plot_benchmark(scores: pd.DataFrame, times: pd.DataFrame) -> "Figure":
    """The lead and the speed-up on each corpus, from `accuracies` and `speeds`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5, 2.1))
    left, right = figure.subplots(1, 2, sharey=True)
    left.axvline(0, color="0.5", linewidth=0.6)
    left.hlines(scores.index, scores.lead_low, scores.lead_high)
    left.plot(scores.lead, scores.index, "o")
    left.set(xlabel="Lead over the better\nbaseline (points)")
    left.invert_yaxis()
    bars = right.barh(times.index, times.ratio, 0.6)
    right.bar_label(bars, fmt="{:.1f}×", padding=2)
    right.set(xlabel="Speed, as a multiple of\nthe encoder baseline's", xmargin=0.15)
    return figure
