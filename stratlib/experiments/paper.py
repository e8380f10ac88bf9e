"""The paper's settings and published figures, and our curves laid out as its tables."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import FunctionTransformer

from stratlib.report.run import data_file
from stratlib.scores.intervals import MeanF1

RULES = {"MCompl": "last", "MConf": "confident", "Aver": "average"}
FIRST_ALONE, LAST_ALONE = 0.0, np.inf  # the margins at which one level answers everything
_LEARNERS = {"PA": "Online (PA)", "SVM": "Batch (SVM)"}
_SAVINGS = {"saving": "Evaluations", "pair_saving": "Distinct pairs", "text_saving": "Texts"}


class Setting(NamedTuple):
    """`levels` reads as in the paper: "*LIN > LIN+RBF" is a linear learner, then a kernel sum."""

    learner: str  # "svm" or "pa"
    levels: str
    routing: str = "paper"  # or "cross_validated" or "contenders"

    @property
    def names(self) -> list[str]:
        return self.levels.split(" > ")

    @property
    def label(self) -> str:
        routing = "" if self.routing == "paper" else f" ({self.routing.replace('_', '-')})"
        return f"{self.learner.upper()} {self.levels.replace('>', '→')}{routing}"


type Curves = dict[Setting, pd.DataFrame]  # each from `saving_curve`


def tuned(corpus: str) -> dict:
    """The parameters that the tuning notebook chose for "questions" or "tweets".

    `gamma` and `C` are by learner. `C[learner]` has each level's own, and under "first" that of
    the *LIN which opens a cascade.
    """
    return json.loads(data_file("tuned.json").read_bytes())[corpus]


def published(*tables: int) -> pd.DataFrame:
    cells = pd.read_csv(data_file("published.csv")).fillna({"rule": ""})
    return cells[cells.table.isin(tables)]


def published_figures(setting: Setting, table: int) -> pd.Series:
    """The paper's scores for `linear` and `kernel` alone and their `cascade`, and its `saving`."""
    cells = published(table).query("learner == @setting.learner and rule in ('', 'MCompl')")
    cells = cells.set_index("levels").reindex([setting.names[0], setting.names[-1], setting.levels])
    figures = [*cells.score, cells.saving_percent.iloc[-1]]
    return pd.Series(figures, ["linear", "kernel", "cascade", "saving"])


def table_settings(*tables: int) -> list[Setting]:
    """The cascades of the paper's numbered tables. Its single learners are their levels."""
    cells = published(*tables).query("rule != ''")
    return list(dict.fromkeys(map(Setting, cells.learner, cells.levels, strict=True)))


def numbered(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """X, y, X_test and y_test, in which an example is its row number in train, then test."""
    X, X_test = np.split(np.arange(len(train) + len(test))[:, None], [len(train)])
    return X, train.label.to_numpy(str), X_test, test.label.to_numpy(str)


def rows_of(matrix: sparse.csr_matrix) -> FunctionTransformer:
    """A transformer from row numbers to those rows. Its clones share the matrix."""
    return FunctionTransformer(lambda rows: matrix[rows.ravel()])


def class_costs(y: np.ndarray) -> dict[str, float]:
    """Each class's negatives / positives, as a `class_weight`."""
    labels, counts = np.unique(y, return_counts=True)
    return dict(zip(labels.tolist(), ((len(y) - counts) / counts).tolist(), strict=True))


def point(curve: pd.DataFrame, margin: float, rule: str = "MCompl") -> pd.Series:
    return curve[(curve.margin == margin) & (curve.rule == RULES[rule])].iloc[0]


def at_margins(curve: pd.DataFrame, margins: Sequence[float]) -> pd.DataFrame:
    """What a figure draws: the rows under MCompl at these margins, and for each level alone."""
    return curve[curve.margin.isin([FIRST_ALONE, *margins, LAST_ALONE]) & (curve.rule == "last")]


def nearest(curve: pd.DataFrame, saving: float) -> pd.Series:
    """The point whose saving is nearest the given one. No test label has a say in it."""
    points = curve[(curve.rule == "last") & (curve.margin > 0) & (curve.margin < np.inf)]
    return points.loc[(points.saving - saving).abs().idxmin()]


def mean_over_savings(curve: pd.DataFrame, start: float = 0.5) -> float:
    """A curve's mean height from a saving of `start` to 1, with its points joined by lines."""
    points = curve.sort_values("saving")
    return float(np.interp(np.linspace(start, 1, 501), points.saving, points.score).mean())


def ranked(trials: pd.DataFrame) -> pd.DataFrame:
    """One search's scores, by `value` and `C` and then by `split`, with the best setting first.

    That is the best mean; for PA, whose runs should also agree, less one standard deviation.
    """
    scores = trials.set_index(["value", "C", "split"]).score.unstack("split")
    merit = scores.mean(axis=1) - (trials.learner == "pa").all() * scores.std(axis=1).fillna(0)
    return scores.iloc[np.argsort(-merit, kind="stable")]


def choices(trials: pd.DataFrame) -> pd.DataFrame:
    """For each `learner` and `level` tuned: the best `value` and `C`, and its lead on the next."""
    rows = {}
    for (learner, level), own in trials.groupby(["learner", "level"], sort=False):
        scores = ranked(own)
        (value, C), gains = scores.index[0], scores.iloc[0] - scores.iloc[1]
        rows[learner.upper(), level] = (
            {"Kernel": f"{value:g}".replace("nan", ""), "C": f"{C:g}"}
            | {"C tried": f"{own.C.min():g} to {own.C.max():g}", "Score": scores.iloc[0].mean()}
            | {"Lead": gains.mean(), "±": gains.sem()}
        )
    return pd.DataFrame.from_dict(rows, "index").rename_axis(["Learner", "Level"])


def one_example(truth: np.ndarray, f1: MeanF1 | None) -> float:
    """How far the score falls from perfect when one test example, the worst, is mislabelled."""
    classes, first_rows = np.unique(truth, return_index=True)
    spoilt = (
        np.where(np.arange(len(truth)) == row, label, truth)
        for row in first_rows
        for label in classes
    )
    return 1 - min((f1 or accuracy_score)(truth, predicted) for predicted in spoilt)


def scale_of(f1: MeanF1 | None) -> int:
    """The paper gives accuracy in per cent, and F1 from 0 to 1."""
    return 1 if f1 else 100


def _figures(row: pd.Series, scale: int, saves: bool = True) -> dict[str, float]:
    shares = row.saving, row.pair_saving, 1 - row.reach
    savings = 100 * np.array(shares, float) if saves else np.full(3, np.nan)
    scores = {name: scale * row[name] for name in ("score", "spread", "low", "high")}
    return scores | dict(zip(_SAVINGS, savings, strict=True))


def beside_published(
    curves: Curves, table: int, margin: float, truth: np.ndarray, f1: MeanF1 | None = None
) -> pd.DataFrame:
    """A row for every cell of one of the paper's tables, ours beside the published one."""
    rows, scale = [], scale_of(f1)
    cells = published(table).sort_values("learner", kind="stable", ascending=False)
    for learner, levels, rule, score, saving in cells.drop(columns="table").to_numpy():
        if rule:
            row = point(curves[Setting(learner, levels)], margin, rule)
        else:
            alone = FIRST_ALONE if levels == "*LIN" else LAST_ALONE
            row = point(curves[Setting(learner, f"*LIN > {levels}")], alone)
        ours = _figures(row, scale, saves=bool(rule) and not levels.endswith("*LIN"))
        rows.append(
            {"learner": learner.upper(), "levels": levels, "rule": rule, "published": score}
            | {name: value for name, value in ours.items() if name not in _SAVINGS}
            | {"published_saving": saving}
            | {name: round(ours[name], 1) for name in _SAVINGS}
        )
    return pd.DataFrame(rows).assign(one_example=scale * one_example(truth, f1))


def in_paper_layout(cells: pd.DataFrame, score_name: str, decimals: int) -> pd.DataFrame:
    """`beside_published` as the paper prints it, each published figure in brackets after ours.

    A single learner has no rule, and its score stands in the first rule's column.
    """

    def both(ours: float, theirs: float, decimals: int) -> str:
        ours_text, their_text = (f"{value:z.{decimals}f}" for value in (ours, theirs))
        text = ours_text if np.isnan(theirs) else f"{ours_text}\N{NO-BREAK SPACE}({their_text})"
        return text.replace("(0.", "(.").removeprefix("0" if decimals else "")

    headings = {learner: f"{name}: {score_name}" for learner, name in _LEARNERS.items()}
    columns = pd.MultiIndex.from_product([headings.values(), [*RULES, "Saved (%)"]])
    table = pd.DataFrame("", cells.levels.unique(), columns)
    for cell in cells.itertuples():
        heading = headings[cell.learner]
        score = both(cell.score, cell.published, decimals)
        table.loc[cell.levels, (heading, cell.rule or "MCompl")] = score
        if not np.isnan(cell.saving):
            saving = both(cell.saving, cell.published_saving, 0)
            table.loc[cell.levels, (heading, "Saved (%)")] = saving
    levels = table.index.to_series().str.split(" > ", expand=True).fillna("–")
    ordinals = ["First", "Second", "Third"][: levels.shape[1]]
    levels.columns = pd.MultiIndex.from_product([["Level"], ordinals])
    return pd.concat([levels, table], axis=1).reset_index(drop=True)


def uncertainty(cells: pd.DataFrame, decimals: int) -> str:
    """A sentence for a table's caption."""
    half_width = ((cells.high - cells.low) / 2).median()
    spread = cells.spread[cells.learner == "PA"]
    return (
        f"A typical 95% interval over the test set is ±{half_width:.{decimals}f}. PA's scores are "
        f"means over shuffles, with standard deviations of {spread.min():.{decimals}f} to "
        f"{spread.max():.{decimals}f}."
    )


def savings(curves: Curves, settings: Sequence[Setting], margin: float) -> pd.DataFrame:
    """What each cascade saves, in per cent, by three ways of counting."""
    rows = {setting.label: _figures(point(curves[setting], margin), 1) for setting in settings}
    table = pd.DataFrame(rows).T[list(_SAVINGS)].rename_axis("Cascade")
    return table.rename(columns=lambda name: f"{_SAVINGS[name]} (%)")


def figure_points(curves: Curves, f1: MeanF1 | None = None) -> pd.DataFrame:
    """The points of a figure, from `at_margins`, then the levels of its curves alone."""
    rows, alone, scale = [], [], scale_of(f1)
    for setting, curve in curves.items():
        learner, levels, routing = setting
        for _, row in curve.iterrows():
            cells = {"learner": learner, "levels": levels, "margin": row.margin, "routing": routing}
            if FIRST_ALONE < row.margin < LAST_ALONE:
                rows.append(cells | _figures(row, scale))
            elif routing == "paper" or row.margin == FIRST_ALONE:
                name = setting.names[0 if row.margin == FIRST_ALONE else -1]
                alone.append(cells | {"levels": name, "margin": 1} | _figures(row, scale, False))
    return pd.DataFrame(rows + alone)


def predictions(curves: Curves, truth: np.ndarray, margin: float) -> pd.DataFrame:
    """A row per test example, and a column per setting, margin, rule and shuffle.

    The rules other than MCompl are given at the tables' `margin` only.
    """
    columns, names = {"truth": truth}, {rule: name for name, rule in RULES.items()}
    for (learner, levels, routing), curve in curves.items():
        for row in curve[(curve.rule == "last") | (curve.margin == margin)].itertuples():
            name = f"{learner}|{levels}|m={row.margin:g}|{routing}|{names[row.rule]}"
            columns |= {f"{name}|{shuffle}": run for shuffle, run in enumerate(row.predictions)}
    return pd.DataFrame(columns)
