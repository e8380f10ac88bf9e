"""The Reuters experiment of Lodhi et al. (JMLR 2002), and the claims that the lecture draws."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from stratlib.datasets import corpus_folder
from stratlib.kernels import Kernel
from stratlib.scores.intervals import Interval

SIZES = {"earn": (152, 40), "acq": (114, 25), "crude": (76, 15), "corn": (38, 10)}
TRAIN = sum(train for train, _ in SIZES.values())
PUBLISHED = pd.DataFrame(  # their mean F1, with n = 5 and λ = 0.5
    [[0.936, 0.867, 0.936, 0.779], [0.944, 0.882, 0.937, 0.847], [0.925, 0.802, 0.904, 0.762]],
    ["SSK", "NGK", "words"],
    list(SIZES),
)
ABOUT_EQUAL = 0.02

type Sweep = dict[float, pd.DataFrame]  # the results at each value of one setting


@cache
def _stop_words() -> set[str]:
    return set((corpus_folder("stopwords") / "english").read_text("utf-8").split())


def clean(story: str) -> str:
    """In lowercase, without punctuation or stop words."""
    return " ".join(word for word in re.findall(r"\w+", story.lower()) if word not in _stop_words())


def without_headlines(stories: pd.Series) -> pd.Series:
    """A headline is the run of words in capitals that opens a story."""
    return stories.str.replace(r"^(?:[^a-z ]+(?: |$))*", "", regex=True)


def draw_stories(reuters: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Training stories in random order, then test stories, with a column for each category."""
    marks = {name: [name in own for own in reuters.categories] for name in SIZES}
    reuters, chosen = reuters.assign(**marks), []
    for side, split in enumerate(["train", "test"]):
        rows: list[int] = []
        for category, sizes in SIZES.items():
            pool = reuters.index[reuters[category] & (reuters.split == split)].difference(rows)
            rows += random.choice(pool, sizes[side], replace=False).tolist()
        chosen += random.permutation(rows).tolist()
    return reuters.loc[chosen]


@dataclass
class Experiment:
    """Draws of stories. No kernel reads more than `longest` characters of one, if that is set."""

    draws: list[pd.DataFrame]
    longest: int | None = None

    def grams(self, kernel: Kernel, characters: int | None = None) -> list[np.ndarray]:
        """For each draw, the Gram matrix of the cleaned stories, or of their first `characters`."""
        texts = [draw.text.map(clean).str[:characters].str[: self.longest] for draw in self.draws]
        return [kernel.fit(own.iloc[:TRAIN])(own) for own in texts]

    def evaluate(self, grams: list[np.ndarray], size: int = TRAIN) -> pd.DataFrame:
        """Precision, recall and F1 by draw and category, learning from the first `size` stories."""
        C, rows = self._choose_cost(grams[0], size), {}
        for number, (stories, gram) in enumerate(zip(self.draws, grams, strict=True)):
            train, test = np.arange(size), np.arange(TRAIN, len(stories))
            for category in SIZES:
                rows[number, category] = measure(gram, stories[category].to_numpy(), train, test, C)
        return pd.DataFrame(rows, ["precision", "recall", "F1"]).T.rename_axis(["draw", "category"])

    def _choose_cost(self, gram: np.ndarray, size: int) -> float:
        truths = self.draws[0][list(SIZES)].to_numpy()[:size].T
        folds = [(y, train, test) for y in truths for train, test in StratifiedKFold(3).split(y, y)]
        return max((1, 3, 10, 30), key=lambda C: sum(measure(gram, *fold, C)[2] for fold in folds))


def measure(
    gram: np.ndarray, truth: np.ndarray, train: np.ndarray, test: np.ndarray, C: float
) -> tuple[float, float, float]:
    """Precision, recall and F1 of an SVM for one category."""
    svm = SVC(C=C, kernel="precomputed").fit(gram[np.ix_(train, train)], truth[train])
    chosen, due = svm.predict(gram[np.ix_(test, train)]), truth[test]
    right = (chosen & due).sum()
    return right / max(chosen.sum(), 1), right / due.sum(), 2 * right / (chosen.sum() + due.sum())


def by_category(result: pd.DataFrame) -> pd.Series:
    """The mean F1 of each category."""
    return result.F1.groupby("category", sort=False).mean()


def over_draws(scores: pd.Series) -> Interval:
    """The mean of scores by draw and category, with Student's 95% interval over the draws."""
    means = scores.groupby("draw").mean()
    reach = means.sem() * stats.t.ppf(0.975, len(means) - 1)
    return Interval(means.mean(), means.mean() - reach, means.mean() + reach)


def plot_sweeps(
    by_length: dict[str, Sweep], by_decay: Sweep, by_size: dict[str, Sweep]
) -> tuple[Figure, pd.DataFrame]:
    """Scores against the length n, the decay, and the number of training stories."""
    panels = {
        "Length n": [(name, sweep, "F1") for name, sweep in by_length.items()],
        "Decay λ": [(f"SSK {score}", by_decay, score) for score in ("precision", "recall")],
        "Training stories": [(name, sweep, "F1") for name, sweep in by_size.items()],
    }
    figure, axes = pyplot.subplots(1, 3, figsize=(7, 2.3))
    rows = []
    for ax, (setting, curves) in zip(axes, panels.items(), strict=True):
        for marker, (name, sweep, score) in zip("os^", curves, strict=False):
            points = [(value, *over_draws(result[score])) for value, result in sweep.items()]
            values, means, lows, _ = np.transpose(points)
            ax.errorbar(values, means, means - lows, marker=marker, label=name, elinewidth=0.6)
            rows += [(setting, name, *point) for point in points]
        ax.set(xlabel=setting, ylabel="F1" if score == "F1" else "Score", xticks=list(sweep))
        ax.legend()
    return figure, pd.DataFrame(rows, columns=["setting", "curve", "value", "score", "low", "high"])


def is_gain(difference: Interval) -> str:
    """The verdict on a claim that the difference is above zero."""
    return "holds" if difference.low > 0 else "fails" if difference.high < 0 else "not shown"


def is_small(difference: Interval) -> str:
    """The verdict on a claim that the difference is within `ABOUT_EQUAL` of zero."""
    if difference.low > ABOUT_EQUAL or difference.high < -ABOUT_EQUAL:
        return "fails"
    return "holds" if max(-difference.low, difference.high) < ABOUT_EQUAL else "not shown"


def judge_claims(
    by_length: Sweep, summed: pd.DataFrame, by_decay: Sweep, by_size: dict[str, Sweep]
) -> pd.DataFrame:
    """Each claim as a paired difference. `by_length` is the SSK's, and `summed` has n = 3, 4, 5."""
    f1 = pd.DataFrame({n: result.F1 for n, result in by_length.items()})
    short, long = f1[[3, 4]].mean(axis=1), f1.loc[:, f1.columns > 4].mean(axis=1)
    best_part = f1[f1[[3, 4, 5]].mean().idxmax()]
    change = by_decay[max(by_decay)] - by_decay[min(by_decay)]
    lead = {size: result.F1 - by_size["words"][size].F1 for size, result in by_size["SSK"].items()}
    against_ngrams = by_size["SSK"][TRAIN].F1 - by_size["NGK"][TRAIN].F1
    claims = {
        "1. SSK and NGK are about equal": ("F1, SSK minus NGK", against_ngrams, is_small),
        "2. n = 3 or 4 is best": ("F1, those minus longer n", short - long, is_gain),
        "3a. A larger λ raises precision": ("Largest λ minus smallest", change.precision, is_gain),
        "3b. A larger λ lowers recall": ("Smallest λ minus largest", -change.recall, is_gain),
        "4. Summing lengths helps": ("F1, sum minus best part", summed.F1 - best_part, is_gain),
        "5a. SSK leads words on few stories": ("F1, SSK minus words", lead[min(lead)], is_gain),
        "5b. That lead shrinks with more": (
            "Lead on few minus lead on all",
            lead[min(lead)] - lead[TRAIN],
            is_gain,
        ),
    }
    rows = {
        claim: (what, *over_draws(scores), judge(over_draws(scores)))
        for claim, (what, scores, judge) in claims.items()
    }
    columns = ["Measured as", "Difference", "from", "to", "Verdict"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("Claim")
