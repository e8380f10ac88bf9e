"""What a study found, in sentences and tables."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from stratlib.cascade import StratifiedClassifier
from stratlib.study.advice import Advice, against_tolerance, leads
from stratlib.study.data import TRIAL_ROWS, place
from stratlib.study.scores import SCORES, Estimate

SAVED = "saved model"
TRIAL = (
    f"This is only a trial, on at most {TRIAL_ROWS} rows. "
    "A full study may score higher and advise otherwise."
)


@dataclass(repr=False)
class Study:
    """The result of `run_study`.

    Attributes
    ----------
    model : StratifiedClassifier
        The advised model, fitted on the training rows. It may have a single level.
    advice : Advice
        `verdict` is "no signal", "cheap level", "cascade" or "cannot tell". `best` names the
        best level on the folds, and `reason` explains.
    notes : list of str
        What was left out, or is doubtful.
    scores : DataFrame
        For the model, each level alone and each baseline: the test `score`, from `low` to `high`
        at 95%; the model's `lead` over it, with `lead_low` and `lead_high`; its score on the
        `folds`; the rows that it was `trained_on`; and `ms`, its milliseconds for an example.
    test : DataFrame
        Each test row's `text`, `label` and `group`, and the model's `level` and `confidence`.
    answers : DataFrame
        Each model's prediction for each test row.
    class_sizes : Series
        The training rows of each class.
    baselines : dict
        The fitted baselines.
    settings : dict
        The options in force, such as the `scoring` that "auto" chose.

    Examples
    --------
    >>> study = run_study(examples)  # doctest: +SKIP
    >>> study.model.predict(["a fine film"])  # doctest: +SKIP
    """

    model: StratifiedClassifier
    advice: Advice
    notes: list[str]
    scores: pd.DataFrame
    test: pd.DataFrame
    answers: pd.DataFrame
    class_sizes: pd.Series
    baselines: dict[str, Pipeline]
    settings: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return self.summary()

    @property
    def score_name(self) -> str:
        """The score, in words."""
        return SCORES[self.settings["scoring"]]

    def summary(self) -> str:
        """The advice, the findings and the notes, as plain text."""
        trial = [TRIAL] if self.settings["quick"] else []
        return "\n".join([*trial, self.advice.reason, *self.findings(), *self.notes])

    def findings(self) -> list[str]:
        """Which model was saved, and how it did on the test set, in sentences."""
        saved, used = self.scores.loc[SAVED], self.levels_used()
        if len(used) == 1:
            model = f"The saved model runs the {used[0]} level alone."
        else:
            shares = self.test.level.value_counts(normalize=True)
            first, *later = (f"the {name} level" for name in used)
            model = (
                f"The saved model is a cascade: {first} answers the {shares.get(used[0], 0):.0%} "
                f"of examples that it is sure of, and passes the rest to {', then '.join(later)}."
            )
        found = [
            f"{model} On {len(self.test):,} test examples its {self.score_name} is "
            f"{100 * saved.score:.1f} (95% interval {100 * saved.low:.1f} to "
            f"{100 * saved.high:.1f}), and it takes {_number(saved.ms)} ms for each."
        ]
        if used != [self.advice.best] and self.advice.verdict != "no signal":
            lead = self._lead(self.advice.best)
            found.append(against_tolerance(lead, self.advice.best, self.settings["tolerance"]))
        for name in self.baselines:
            lead_in_words, ms = leads(f"the {name}", self._lead(name)), self.scores.ms[name]
            found.append(f"The model {lead_in_words}. That baseline takes {_number(ms)} ms.")
        classes = self.class_table()
        missed = classes.index[(classes["Test rows"] >= 10) & (classes["Found (%)"] < 25)]
        if len(missed) and self.settings["scoring"] == "accuracy":
            found.append(
                f"The model finds under a quarter of the class {missed[0]!r}. If every class "
                "matters alike, use --scoring f1_macro."
            )
        return found

    def score_table(self) -> pd.DataFrame:
        """`scores` in points, with words for headings."""
        scores = self.scores
        columns = {
            f"Test {self.score_name}": _with_interval(scores[["score", "low", "high"]]),
            "Saved model's lead": _with_interval(scores[["lead", "lead_low", "lead_high"]], "+"),
            "On the folds": [f"{100 * s:.1f}" if pd.notna(s) else "" for s in scores.folds],
            "ms per example": [_number(ms) for ms in scores.ms],
            "Training rows": [f"{rows:,}" for rows in scores.trained_on],
        }
        table = pd.DataFrame(columns, scores.index.rename("Model"))
        used = self.levels_used()
        table.loc[[SAVED, *(used if len(used) == 1 else [])], "Saved model's lead"] = ""
        return table

    def level_table(self) -> pd.DataFrame:
        """How many test examples each level of the model answered, and how many rightly."""
        right = pd.Series((self.answers[SAVED] == self.test.label).to_numpy())
        by_level = right.groupby(self.test.level.to_numpy())
        table = pd.DataFrame({"Answered": by_level.size(), "Right (%)": 100 * by_level.mean()})
        order = [name for name in self.model.level_names_ if name in table.index]
        return table.loc[order].rename_axis("Level")

    def class_table(self) -> pd.DataFrame:
        """For each class, commonest first: its rows, recall, precision and commonest confusion."""
        truth, answer = (pd.Series(c.to_numpy()) for c in (self.test.label, self.answers[SAVED]))
        right = truth == answer
        confused = answer[~right].groupby(truth[~right]).agg(lambda given: given.mode().iloc[0])
        labels = self.class_sizes.index.union(truth.unique(), sort=False)
        columns = {
            "Training rows": self.class_sizes.reindex(labels, fill_value=0),
            "Test rows": truth.value_counts().reindex(labels, fill_value=0),
            "Found (%)": 100 * right.groupby(truth).mean().reindex(labels),
            "Right when given (%)": 100 * right.groupby(answer).mean().reindex(labels),
            "Most often taken for": confused.astype(str).reindex(labels, fill_value=""),
        }
        return pd.DataFrame(columns, labels).rename_axis("Class")

    def mistakes(self, count: int = 10) -> pd.DataFrame:
        """The wrong answers of which the model was surest. Wrong labels turn up among them."""
        rows = self.test.assign(answer=self.answers[SAVED].to_numpy())
        rows = rows[rows.answer != rows.label].drop_duplicates(["text", "label"])
        rows = rows.nlargest(count, "confidence")
        columns = {
            "Text": [text if len(text) <= 300 else f"{text[:300]}…" for text in rows.text],
            "Label": rows.label.to_numpy(),
            "Answer": rows.answer.to_numpy(),
            "Confidence (%)": 100 * rows.confidence.to_numpy(),
        }
        return pd.DataFrame(columns, rows.index.map(place).rename("Place"))

    def save(self, folder: str | Path) -> Path:
        """Write the model, `report.html`, and the figures and tables. Returns their folder.

        An earlier study's files move to a subfolder, and a trial goes to `quick` beside a full one.
        """
        from stratlib.study.output import save_study

        return save_study(self, Path(folder))

    def levels_used(self) -> list[str]:
        """The names of the levels that the model runs."""
        return [self.model.level_names_[number] for number in self.model.plan_.used()]

    def _lead(self, name: str) -> Estimate:
        return Estimate(*self.scores.loc[name, ["lead", "lead_low", "lead_high"]])


def _with_interval(estimates: pd.DataFrame, sign: str = "") -> list[str]:
    return [Estimate(*row).in_points(sign) for row in estimates.to_numpy()]


def _number(ms: float) -> str:
    return f"{ms:.2g}" if ms < 10 else f"{ms:,.0f}"
