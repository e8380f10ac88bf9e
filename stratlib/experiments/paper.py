"""The paper's tables and the points of its figures, from the results of `Task.run`."""

import json

import numpy as np
import pandas as pd

from stratlib.experiments.paper_task import RULES, Setting, Task, pick
from stratlib.report.run import data_file

MARGINS = [round(0.1 * step, 1) for step in range(1, 11)]
LEARNERS = {"pa": "Online (PA)", "svm": "Batch (SVM)"}
_ORDINALS = ["First", "Second", "Third"]
_SCORES = ["score", "spread", "low", "high"]
_SAVINGS = {"saving": "Evaluations", "pair_saving": "Distinct pairs", "text_saving": "Texts"}


def tuned(corpus: str) -> dict:
    """The parameters that the tuning notebook chose for "questions" or "tweets"."""
    return json.loads(data_file("tuned.json").read_bytes())[corpus]


def published(*tables: int) -> pd.DataFrame:
    cells = pd.read_csv(data_file("published.csv")).fillna({"rule": ""})
    return cells[cells.table.isin(tables)]


def table_settings(*tables: int) -> list[Setting]:
    """The learners and cascades of the paper's numbered tables, each after its earlier levels."""
    cells = published(*tables)
    return list(dict.fromkeys(map(Setting, cells.learner, cells.levels)))


def beside_published(task: Task, results: pd.DataFrame, table: int) -> pd.DataFrame:
    """A row for every cell of one of the paper's tables, ours beside the published one."""
    cells = published(table).sort_values("learner", kind="stable", ascending=False)
    rows = []
    for _, cell in cells.iterrows():
        ours = pick(results, Setting(cell.learner, cell.levels), cell.rule)
        rows.append(
            {"learner": cell.learner.upper(), "levels": cell.levels, "rule": cell.rule}
            | {"published": cell.score}
            | dict(ours[_SCORES])
            | {"published_saving": cell.saving_percent}
            | {name: round(ours[name], 1) for name in _SAVINGS}
        )
    return pd.DataFrame(rows).assign(one_example=task.one_example())


def in_paper_layout(cells: pd.DataFrame, score_name: str, decimals: int) -> pd.DataFrame:
    """`beside_published` as the paper prints it, each published figure in brackets after ours.

    A single learner has no rule, and its score stands in the first rule's column.
    """

    def both(ours: float, theirs: float, decimals: int) -> str:
        ours_text, their_text = (f"{value:z.{decimals}f}" for value in (ours, theirs))
        text = ours_text if np.isnan(theirs) else f"{ours_text} ({their_text})"
        return text.replace("(0.", "(.").removeprefix("0" if decimals else "")

    headings = {learner.upper(): f"{name}: {score_name}" for learner, name in LEARNERS.items()}
    table = pd.DataFrame(
        "",
        cells.levels.unique(),
        pd.MultiIndex.from_product([headings.values(), [*RULES, "Saved (%)"]]),
    )
    for cell in cells.itertuples():
        heading = headings[cell.learner]
        score = both(cell.score, cell.published, decimals)
        table.loc[cell.levels, (heading, cell.rule or "MCompl")] = score
        if not np.isnan(cell.saving):
            saving = both(cell.saving, cell.published_saving, 0)
            table.loc[cell.levels, (heading, "Saved (%)")] = saving
    levels = table.index.to_series().str.split(" > ", expand=True).fillna("–")
    levels.columns = pd.MultiIndex.from_product([["Level"], _ORDINALS[: levels.shape[1]]])
    return pd.concat([levels, table], axis=1).reset_index(drop=True)


def uncertainty(cells: pd.DataFrame, decimals: int) -> str:
    """A sentence for a table's caption."""
    half_width, spread = ((cells.high - cells.low) / 2).median(), cells.spread.dropna()
    return (
        f"A typical 95% interval over the test set is ±{half_width:.{decimals}f}. PA's scores are "
        f"means over shuffles, with standard deviations of {spread.min():.{decimals}f} to "
        f"{spread.max():.{decimals}f}."
    )


def savings(results: pd.DataFrame, cascades: list[Setting]) -> pd.DataFrame:
    """What each cascade saves, in per cent, by three ways of counting."""
    index = pd.MultiIndex.from_tuples(
        [(cascade.learner.upper(), cascade.label) for cascade in cascades],
        names=["Learner", "Levels"],
    )
    rows = [pick(results, cascade)[list(_SAVINGS)].to_numpy(float) for cascade in cascades]
    return pd.DataFrame(rows, index, [f"{name} (%)" for name in _SAVINGS.values()])


def curve_settings(levels: dict[str, str]) -> list[Setting]:
    """Each learner's cascade at the figures' margins and at 2; the SVM's by both routings."""
    return [
        Setting(learner, cascade, margin)
        for learner, cascade in levels.items()
        for margin in [*MARGINS, 2.0]
    ] + [Setting("svm", levels["svm"], margin, "cross_validated") for margin in MARGINS]


def curves(results: pd.DataFrame, levels: dict[str, str]) -> pd.DataFrame:
    """The points of a figure under MCompl, then its linear and monolithic references."""
    points = [setting for setting in curve_settings(levels) if setting.margin in MARGINS]
    points += [Setting(learner, "*LIN") for learner in levels]
    points += [Setting(*cascade).monolithic() for cascade in levels.items()]
    columns = [*Setting._fields, *_SCORES, *_SAVINGS]
    return pd.DataFrame([pick(results, point) for point in points])[columns]


def predictions(results: pd.DataFrame, truth: np.ndarray) -> pd.DataFrame:
    """A row per test example, and a column per setting, rule and shuffle."""
    columns = {"truth": truth}
    for _, row in results.iterrows():
        name = f"{row.learner}|{row.levels}|m={row.margin:g}|{row.routing}|{row.rule}"
        columns |= {f"{name}|{shuffle}": run for shuffle, run in enumerate(row.predictions)}
    return pd.DataFrame(columns)
