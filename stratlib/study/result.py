"""What a study found: in sentences, tables and figures, and as a folder with a report."""

import shlex
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure
from sklearn.pipeline import Pipeline

from stratlib.cascade import StratifiedClassifier
from stratlib.report import Run, plot_frontier, plot_text
from stratlib.report.results import publish, results_folder, staging
from stratlib.scores.intervals import Interval
from stratlib.storage import save
from stratlib.study.advice import SCORES, Advice, against_tolerance, leads
from stratlib.study.data import TRIAL_ROWS, first_few, place

MODEL, REPORT = "model.stratlib", "report.html"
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
        If some test rows have a copy in training, `unseen` is the score on the others.
    test : DataFrame
        Each test row's `text`, `label` and `group`, whether it was `seen` in training, and the
        model's `level` and `confidence`.
    answers : DataFrame
        Each model's prediction for each test row.
    class_sizes : Series
        The training rows of each class.
    baselines : dict
        The fitted baselines.
    settings : dict
        The options in force, such as the `scoring` that "auto" chose.
    """

    model: StratifiedClassifier
    advice: Advice
    notes: list[str]
    scores: pd.DataFrame
    test: pd.DataFrame
    answers: pd.DataFrame
    class_sizes: pd.Series
    baselines: dict[str, Pipeline]
    settings: dict[str, Any]

    def __repr__(self) -> str:
        return self.summary()

    @property
    def score_name(self) -> str:
        """The score, in words."""
        return SCORES[self.settings["scoring"]]

    def summary(self) -> str:
        """The advice, the findings and the notes, as plain text."""
        trial = [TRIAL] if self.settings["quick"] else []
        found = [self.advice.reason, *self.findings(), self.subject()]
        return "\n".join([*trial, *found, *self.notes])

    def subject(self) -> str:
        """What the model learnt to tell, in a sentence."""
        label, classes = self.settings["label"], list(map(repr, self.class_sizes.index.tolist()))
        source = f"file {label.name}" if isinstance(label, Path) else f"column {label!r}"
        return f"It learnt the {len(classes):,} classes of the {source}: {first_few(classes)}."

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
            f"{_points(saved[['score', 'low', 'high']], words='95% interval ')}, "
            f"and it takes {_number(saved.ms)} ms for each.",
            self.overlap(),
            self.promise(),
        ]
        cheap = self.model.level_names_[0]
        if used != [cheap] and (lead := self._lead(cheap)).low <= 0:
            found.append(
                f"The test set does not show that the model is better than the {cheap} level "
                f"alone, which runs at {_number(saved.ms / self.scores.ms[cheap])} times its "
                f"speed: the model {leads('that level', lead)}."
            )
        for name in self.baselines:
            lead_in_words, ms = leads(f"the {name}", self._lead(name)), self.scores.ms[name]
            found.append(f"The model {lead_in_words}. That baseline takes {_number(ms)} ms.")
        classes = self.class_table()[: len(self.class_sizes)]  # those that it could learn
        missed = classes.index[(classes["Test rows"] >= 10) & (classes["Found (%)"] < 25)].tolist()
        if missed and self.settings["scoring"] == "accuracy":
            found.append(
                f"The model finds under a quarter of the class {missed[0]!r}. If every class "
                "matters alike, use --scoring f1_macro."
            )
        return list(filter(None, found))

    def overlap(self) -> str:
        """How the model did on the test rows without a copy in training, if any have one."""
        said = f"Test examples with a copy, or nearly, in training: {self.test.seen.sum():,}."
        if "unseen" not in self.scores:
            return said if self.test.seen.any() else ""
        unseen = _points(self.scores.filter(like="unseen").loc[SAVED], words="95% interval ")
        return f"{said} On the other {sum(~self.test.seen):,} its {self.score_name} is {unseen}."

    def promise(self) -> str:
        """Whether the model kept its tolerance on the test set, unless it is the best level."""
        best = self.advice.best
        if self.levels_used() == [best] or self.advice.verdict == "no signal":
            return ""
        return against_tolerance(self._lead(best), best, self.settings["tolerance"])

    def score_table(self) -> pd.DataFrame:
        """`scores` in points, with words for headings."""
        scores, used = self.scores, self.levels_used()
        tested, unseen = scores[["score", "low", "high"]], scores.filter(like="unseen")
        columns = {
            f"Test {self.score_name}": tested.apply(_points, axis=1),
            **({} if unseen.empty else {"Without copies": unseen.apply(_points, axis=1)}),
            "Saved model's lead": scores.filter(like="lead").apply(_points, axis=1, sign="+"),
            "On the folds": [f"{100 * s:.1f}" if pd.notna(s) else "" for s in scores.folds],
            "ms per example": [_number(ms) for ms in scores.ms],
            "Training rows": [f"{rows:,}" for rows in scores.trained_on],
        }
        table = pd.DataFrame(columns, scores.index.rename("Model"))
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

    def levels_used(self) -> list[str]:
        """The names of the levels that the model runs."""
        return [self.model.level_names_[number] for number in self.model.plan_.used()]

    def save(self, folder: str | Path, extras: Mapping[str, str] | None = None) -> Path:
        """Write the model, `report.html`, and the figures and tables. Returns their folder.

        An earlier study's files move to a subfolder, and a trial goes to `quick` beside a full one.
        `extras` are further texts, by their paths within the folder.
        """
        folder = results_folder(Path(folder), self.settings["quick"])
        with staging() as stage:
            save(self.model, stage / MODEL)
            _write_figures(self, stage)
            texts = {REPORT: _page(self, stage / "figures", predict_command(self, folder))}
            texts |= {"recommendation.txt": f"{self.summary()}\n", **(extras or {})}
            for name, text in texts.items():
                (stage / name).parent.mkdir(exist_ok=True)
                (stage / name).write_text(text, "utf-8", errors="replace")
            return publish(stage, folder, keep=["figures/own-data-*"])

    def _lead(self, name: str) -> Interval:
        return Interval(*self.scores.filter(like="lead").loc[name])


def predict_command(study: Study, folder: Path) -> str:
    """The command that applies the model to a file like the one that was studied."""
    words = [str(folder / MODEL), "NEW_FILE", *study.settings.get("reading", [])]
    return shlex.join(["stratlib", "predict", *words, "--out", "predictions.csv"])


def plot_scores(study: Study) -> Figure:
    """Each model's test score with its interval, beside its time; narrow enough for a phone."""
    scores, places = study.scores, range(len(study.scores))
    figure = Figure(figsize=(3.6, 0.6 + 0.27 * len(scores)))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    left.locator_params("x", nbins=4)
    colours = ["C0"] + ["C1" if name in study.baselines else "0.45" for name in scores.index[1:]]
    left.hlines(places, 100 * scores.low, 100 * scores.high, colours)
    left.scatter(100 * scores.score, places, 16, colours)
    left.set_yticks(places, [plot_text(name, 20) for name in scores.index])
    left.set(xlabel=f"Test {study.score_name} (%)", ylim=(len(scores) - 0.5, -0.5))
    bars = right.barh(places, scores.ms, 0.6, color=colours)
    right.bar_label(bars, list(map(_number, scores.ms)), padding=2)
    right.set(xlabel="ms per example", xlim=(0, 1.35 * scores.ms.max()))
    return figure


def plot_choice(study: Study) -> tuple[Figure, pd.DataFrame]:
    """The cascades that the folds compared, with the saved one ringed; and the figure's data."""
    frontier, point = study.model.frontier_, study.model.point_
    ax = plot_frontier(frontier, point, (figure := Figure(figsize=(3.6, 2.6))).subplots())
    floor = frontier.score[frontier.yardstick].iloc[0] - study.settings["tolerance"]
    ax.axhline(floor, color="C1", linestyle="--", label="last level less the tolerance")
    ax.yaxis.set_major_formatter(lambda score, _: f"{100 * score:.1f}")
    ax.set(xlabel="Work, as a share of the last level's")
    ax.set(ylabel=f"{study.score_name[0].upper()}{study.score_name[1:]} on the folds (%)")
    ax.legend(loc="lower right", frameon=True, edgecolor="none")
    return figure, frontier.assign(chosen=frontier.index == point)


def _write_figures(study: Study, stage: Path) -> None:
    with matplotlib.rc_context():  # a Run sets the style, which must not outlast this call
        run = Run("13-own-data", stage, **study.settings)
        run.save_figure(plot_scores(study), "own-data-curve", study.scores)
        if len(study.model.level_names_) > 1:
            figure, choices = plot_choice(study)
            run.save_figure(figure, "own-data-choice", choices)
    run.table(study.score_table(), "own-data-scores", data=study.scores.rename_axis("Model"))
    run.table(study.level_table(), "own-data-levels", 1)
    run.table(study.class_table(), "own-data-classes", 1)
    run.table(study.mistakes(), "own-data-hardest", 1)
    answers = study.answers.rename(columns={SAVED: "prediction"})
    rows = pd.concat([study.test[["label", "seen", "level", "confidence"]], answers], axis=1)
    run.predictions(rows.rename_axis("place"))


def _page(study: Study, figures: Path, command: str) -> str:
    """The report. It fetches nothing and runs no script, so it can be mailed with private data."""
    template = Path(__file__).with_name("report.html.jinja").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    images = {path.stem: b64encode(path.read_bytes()).decode() for path in figures.glob("*.png")}
    page = environment.from_string(template)
    return page.render(study=study, trial=TRIAL, command=command, images=images)


def _points(interval: pd.Series, sign: str = "", words: str = "") -> str:
    value, low, high = 100 * interval
    return f"{value:{sign}z.1f} ({words}{low:z.1f} to {high:z.1f})"


def _number(value: float) -> str:
    return f"{value:.2g}" if value < 10 else f"{value:,.0f}"
