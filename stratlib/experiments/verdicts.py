"""The paper's claims, each tested on the results of `Task.run`.

A test measures a quantity, with a 95% bootstrap interval unless it is an exact count, and states a
bound. The claim holds if the whole interval is on its side of the bound, and fails if the whole
interval is on the other. Otherwise it is not shown. No correction is made for the number of tests.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stratlib.experiments.paper_task import RULES, Setting, Task, pick
from stratlib.scores.intervals import Interval, bootstrap, weighted_scores

# A change of score that counts as none: 2 points of accuracy, or 0.02 of F1. The paper's own
# cascades at m = 1 lose about that much.
NEGLIGIBLE = 0.02

CLAIMS = {
    1: "Stratifying loses no accuracy while it saves most of the kernel evaluations",
    2: "Kernels on word vectors and trees beat the bag of words",
    3: "Margins above 1 add cost and no accuracy",
    4: "A cascade is cheaper to train, and keeps fewer support vectors",
    5: "A third level saves more, and three-level PA beats PA with the tree kernel alone",
    6: "The rules that the paper recommends are the best",
    7: "Less is saved on tweets than on questions",
}


def verdict(measured: Interval, side: str, bound: float) -> str:
    """ "holds", "fails" or "not shown", for the claim that a quantity is "above" or "below"."""
    above, below = measured.low > bound, measured.high < bound
    if not above and not below:
        return "not shown"
    return "holds" if above == (side == "above") else "fails"


def lead(task: Task, first: np.ndarray, second: np.ndarray) -> Interval:
    """The first score minus the second, resampling both the test examples and the shuffles.

    Each side holds predictions by shuffle and example, or several such, whose scores are averaged.
    """
    shuffles, count = first.shape[-2:]
    scorers = [
        weighted_scores(task.truth, side.reshape(-1, count), task.f1) for side in (first, second)
    ]
    random = np.random.default_rng(1)

    def by_shuffle(drawn: np.ndarray) -> np.ndarray:
        ours, theirs = (score(drawn).reshape(len(drawn), -1, shuffles) for score in scorers)
        return task.scale * (ours.mean(axis=1) - theirs.mean(axis=1))

    def over_drawn_shuffles(drawn: np.ndarray) -> np.ndarray:
        chosen = random.integers(shuffles, size=(len(drawn), shuffles))
        return np.take_along_axis(by_shuffle(drawn), chosen, axis=1).mean(axis=1)

    observed = by_shuffle(np.ones((1, count))).mean()
    return bootstrap(over_drawn_shuffles, count)._replace(score=float(observed))


@dataclass
class Verdicts:
    """Each method tests one claim and adds to `table`."""

    task: Task
    results: pd.DataFrame
    rows: list[dict[str, object]] = field(default_factory=list)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    def no_loss_at(self, saving: float, cascade: Setting) -> None:
        """Claim 1, at the margin whose saving is nearest the claimed one."""
        same = self.results.query(
            "learner == @cascade.learner and levels == @cascade.levels"
            " and routing == @cascade.routing and rule == 'MCompl'"
        )
        point = same.loc[(same.saving - saving).abs().idxmin()]
        gain = self._lead(cascade._replace(margin=point.margin), cascade.monolithic())
        is_near = abs(point.saving - saving) <= 5
        saved = f"{point.saving:.0f}% saved" + ("" if is_near else f", not {saving:g}%")
        what = f"{_name(cascade)} at m = {point.margin:g} ({saved}), minus its last level alone"
        self._add(1, what, gain, "above", -self._negligible)
        self.rows[-1]["saving"] = point.saving
        if not is_near:
            self.rows[-1]["verdict"] = "not shown"

    def beats_the_bag(self, alone: Setting) -> None:
        gain = self._lead(alone, Setting(alone.learner, "*LIN"))
        self._add(2, f"{_name(alone)}, minus *LIN", gain, "above", 0)

    def wide_margins_do_not_pay(self, cascade: Setting) -> None:
        wide = cascade._replace(margin=2.0)
        saved = [pick(self.results, setting).saving for setting in (wide, cascade)]
        what = "{}: m = 2 ({:.0f}% saved), minus m = 1 ({:.0f}%)".format(_name(cascade), *saved)
        self._add(3, what, self._lead(wide, cascade), "below", self._negligible)

    def smaller_and_cheaper_to_train(self, cascade: Setting) -> None:
        """Claim 4, on exact counts at the last level, class by class."""
        ours, alone = (pick(self.results, s) for s in (cascade, cascade.monolithic()))
        for count in ("training_evaluations", "support_vectors"):
            share = 100 * ours[count] / alone[count]
            what = f"{_name(cascade)}: {count.replace('_', ' ')}, against its last level alone"
            self._add(4, what, Interval(share, share, share), "below", 100, "%")

    def third_level_saves(self, three: Setting, two: Setting) -> None:
        ours, theirs = (pick(self.results, setting).evaluations for setting in (three, two))
        share = bootstrap(lambda drawn: 100 * (drawn @ ours) / (drawn @ theirs), len(ours))
        what = f"{_name(three)}: evaluations of {three.names[-1]}, against two levels"
        self._add(5, what, share, "below", 100, "%")

    def beats_its_last_level(self, cascade: Setting, rule: str) -> None:
        gain = self._lead(cascade, cascade.monolithic(), rule)
        self._add(5, f"{_name(cascade)} with {rule}, minus its last level alone", gain, "above", 0)

    def best_rule(self, settings: list[Setting], learner: str, claimed: list[str]) -> None:
        """Claim 6: the claimed rules against the others, on average over a learner's cascades."""
        cascades = [s for s in settings if s.learner == learner and s.is_cascade]
        others = [rule for rule in RULES if rule not in claimed]
        first, second = (
            np.array([pick(self.results, s, rule).predictions for s in cascades for rule in rules])
            for rules in (claimed, others)
        )
        what = f"{' and '.join(claimed)}, minus {' and '.join(others)}"
        what = f"{learner.upper()}, mean of all cascades: {what}"
        self._add(6, what, lead(self.task, first, second), "above", 0)

    def saves_less_than(self, on_questions: pd.DataFrame, cascade: Setting) -> None:
        """Claim 7. The two test sets are resampled as one pool."""
        (ours, alone), (theirs, their_alone) = (
            [pick(results, setting).evaluations for setting in (cascade, cascade.monolithic())]
            for results in (self.results, on_questions)
        )

        def more_saved(drawn: np.ndarray) -> np.ndarray:
            here, there = np.split(drawn, [len(ours)], axis=1)
            return 100 * ((there @ theirs) / (there @ their_alone) - (here @ ours) / (here @ alone))

        what = f"{_name(cascade)}: saving on tweets, minus saving on questions"
        self._add(7, what, bootstrap(more_saved, len(ours) + len(theirs)), "below", 0, "%")

    def printed(self) -> pd.DataFrame:
        """`table` in words."""
        rows = []
        for row in self.table.itertuples():
            decimals = 0 if row.unit else 3 if self.task.f1 else 1
            measured, low, high = (
                f"{value:z.{decimals}f}".replace("-", "−")
                for value in (row.measured, row.low, row.high)
            )
            interval = f" ({low} to {high})" if row.low < row.high else ""
            rows.append(
                {"Claim": row.claim, "What is measured": row.quantity}
                | {"Result": f"{measured}{row.unit}{interval}"}
                | {"Must be": f"{row.side} {row.bound:g}{row.unit}".replace("-", "−")}
                | {"Verdict": row.verdict}
            )
        return pd.DataFrame(rows)

    def summary(self) -> str:
        """A Markdown list: each claim in words, and how its tests came out."""
        lines = []
        for claim, verdicts in self.table.groupby("claim").verdict:
            counts = verdicts.replace("not shown", "is not shown").value_counts(sort=False)
            outcome = ", ".join(f"**{word}** in {count}" for word, count in counts.items())
            lines.append(f"- Claim {claim}: {CLAIMS[claim]}.")
            lines.append(f"  Of {len(verdicts)} tests, it {outcome}.")
        return "\n".join(lines)

    @property
    def _negligible(self) -> float:
        return NEGLIGIBLE * self.task.scale

    def _lead(self, first: Setting, second: Setting, rule: str = "MCompl") -> Interval:
        return lead(self.task, *(pick(self.results, s, rule).predictions for s in (first, second)))

    def _add(
        self, claim: int, what: str, measured: Interval, side: str, bound: float, unit: str = ""
    ) -> None:
        self.rows.append(
            {"claim": claim, "quantity": what, "unit": unit}
            | {"measured": measured.score, "low": measured.low, "high": measured.high}
            | {"side": side, "bound": bound, "verdict": verdict(measured, side, bound)}
        )


def _name(setting: Setting) -> str:
    routing = "" if setting.routing == "paper" else ", cross-validated,"
    return f"{setting.learner.upper()} {setting.label}{routing}"
