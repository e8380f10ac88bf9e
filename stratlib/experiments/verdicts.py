"""The paper's claims, each tested on curves from `saving_curve`.

A test measures a quantity, with a 95% bootstrap interval unless it is an exact count, and states a
bound. The claim holds if the whole interval is on its side of the bound, and fails if the whole
interval is on the other. Otherwise it is not shown. No correction is made for the number of tests.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stratlib.experiments import paper
from stratlib.experiments.paper import LAST_ALONE, RULES, Curves, Setting, nearest, point, scale_of
from stratlib.scores.intervals import Interval, MeanF1, bootstrap, weighted_scores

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
    """Whether the claim that a quantity is "above" or "below" holds, fails or is not shown."""
    # An end that lies on the bound, but for rounding, is on neither side of it.
    above, below = round(measured.low - bound, 9) > 0, round(measured.high - bound, 9) < 0
    if not above and not below:
        return "not shown"
    return "holds" if above == (side == "above") else "fails"


def lead(
    truth: np.ndarray, first: np.ndarray, second: np.ndarray, f1: MeanF1 | None = None
) -> Interval:
    """The first score minus the second in the paper's units, resampling examples and shuffles.

    Each side holds predictions by shuffle and example, or several such, whose scores are averaged.
    """
    shuffles, count = first.shape[-2:]
    scorers = [weighted_scores(truth, side.reshape(-1, count), f1) for side in (first, second)]
    random = np.random.default_rng(1)

    def by_shuffle(drawn: np.ndarray) -> np.ndarray:
        ours, theirs = (score(drawn).reshape(len(drawn), -1, shuffles) for score in scorers)
        return scale_of(f1) * (ours.mean(axis=1) - theirs.mean(axis=1))

    def over_drawn_shuffles(drawn: np.ndarray) -> np.ndarray:
        chosen = random.integers(shuffles, size=(len(drawn), shuffles))
        return np.take_along_axis(by_shuffle(drawn), chosen, axis=1).mean(axis=1)

    observed = by_shuffle(np.ones((1, count))).mean()
    return bootstrap(over_drawn_shuffles, count)._replace(score=float(observed))


def in_words(measured: Interval, decimals: int) -> str:
    """Such as "−0.4 (−1.6 to +0.8)"."""
    # An end just under zero keeps its sign, as the verdict rests on it. Adding 0.0 clears -0.0.
    score, low, high = (f"{round(value, 9) + 0.0:+.{decimals}f}" for value in measured)
    return f"{score} ({low} to {high})".replace("-", "−")


def effects(readings: pd.DataFrame, choices: list[str]) -> pd.DataFrame:
    """Each option's mean of `lost`, and the share of its variance that each choice explains."""
    rows = {}
    for choice in choices:
        losses = readings.groupby(choice, sort=False).lost
        means = "; ".join(f"{option}: {lost:.1f}" for option, lost in losses.mean().items())
        explained = 100 * losses.transform("mean").var() / (readings.lost.var() or np.nan)
        rows[choice] = means, explained
    table = pd.DataFrame(rows.values(), list(rows), ["Mean points lost", "Explains (%)"])
    return table.rename_axis("Choice").sort_values("Explains (%)", ascending=False)


@dataclass
class Verdicts:
    """Each method tests one claim and adds to `table`. `margin` is that of the paper's tables."""

    curves: Curves
    truth: np.ndarray
    f1: MeanF1 | None = None
    margin: float = 1.0
    rows: list[dict[str, object]] = field(default_factory=list)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    def no_loss_at(self, saving: float, setting: Setting) -> None:
        """Claim 1, at the margin whose saving is nearest the claimed share."""
        ours = nearest(self.curves[setting], saving)
        is_near = abs(ours.saving - saving) <= 0.05
        saved = f"{ours.saving:.0%} saved" + ("" if is_near else f", not {saving:.0%}")
        what = f"{setting.label} at m = {ours.margin:g} ({saved}), minus its last level alone"
        gain = self._lead(ours, self._point(setting, LAST_ALONE))
        self._add(1, what, gain, "above", -self._negligible)
        self.rows[-1]["saving"] = 100 * ours.saving
        if not is_near:
            self.rows[-1]["verdict"] = "not shown"

    def beats_the_bag(self, learner: str, kernel: str) -> None:
        """Claim 2. The bag has the C that is best for it alone, as a cascade's last level does."""
        ours, bag = (
            self._point(Setting(learner, f"*LIN > {name}"), LAST_ALONE) for name in (kernel, "*LIN")
        )
        what = f"{learner.upper()} {kernel}, minus *LIN with its own best C"
        self._add(2, what, self._lead(ours, bag), "above", 0)

    def wide_margins_do_not_pay(self, setting: Setting) -> None:
        wide, one = self._point(setting, 2), self._point(setting, 1)
        what = f"{setting.label}: m = 2 ({wide.saving:.0%} saved), minus m = 1 ({one.saving:.0%})"
        self._add(3, what, self._lead(wide, one), "below", self._negligible)

    def smaller_and_cheaper_to_train(self, setting: Setting) -> None:
        """Claim 4, on exact counts at the last level, class by class."""
        ours, alone = self._point(setting), self._point(setting, LAST_ALONE)
        for count in ("training_evaluations", "support_vectors"):
            what = f"{setting.label}: {count.replace('_', ' ')}, against its last level alone"
            self._count(4, what, ours[count] / alone[count], 100)

    def third_level_saves(self, three: Setting, two: Setting) -> None:
        ours, theirs = (1 - self._point(setting).saving for setting in (three, two))
        what = f"{three.label}: evaluations of {three.names[-1]}, against two levels"
        self._count(5, what, ours / theirs, 100)

    def beats_its_last_level(self, setting: Setting, rule: str) -> None:
        gain = self._lead(self._point(setting, rule=rule), self._point(setting, LAST_ALONE))
        self._add(5, f"{setting.label} with {rule}, minus its last level alone", gain, "above", 0)

    def best_rule(self, settings: Sequence[Setting], learner: str, claimed: list[str]) -> None:
        """Claim 6: the claimed rules against the others, on average over a learner's cascades."""
        own = [setting for setting in settings if setting.learner == learner]
        others = [rule for rule in RULES if rule not in claimed]
        first, second = (
            np.array([self._point(each, rule=rule).predictions for each in own for rule in rules])
            for rules in (claimed, others)
        )
        what = f"{' and '.join(claimed)}, minus {' and '.join(others)}"
        what = f"{learner.upper()}, mean of all cascades: {what}"
        self._add(6, what, lead(self.truth, first, second, self.f1), "above", 0)

    def saves_less_than(self, on_questions: pd.DataFrame, setting: Setting) -> None:
        more = self._point(setting).saving - point(on_questions, self.margin).saving
        self._count(7, f"{setting.label}: saving on tweets, minus saving on questions", more, 0)

    def printed(self) -> pd.DataFrame:
        """`table` in words."""
        rows = []
        for row in self.table.itertuples():
            result = in_words(Interval(row.measured, row.low, row.high), 3 if self.f1 else 1)
            rows.append(
                {"Claim": row.claim, "What is measured": row.quantity}
                | {"Result": f"{row.measured:z.0f}%".replace("-", "−") if row.unit else result}
                | {"Must be": f"{row.side} {row.bound:g}{row.unit}".replace("-", "−")}
                | {"Verdict": row.verdict}
            )
        return pd.DataFrame(rows)

    def at_a_glance(self, settings: Sequence[Setting], table: int, saving: float) -> str:
        """A Markdown table of theirs, ours and claim 1, which `no_loss_at` has tested on each."""
        scale, decimals = scale_of(self.f1), 3 if self.f1 else 1

        def at(score: float, saved: float) -> str:
            return "–" if np.isnan(score) else f"{score:.{decimals}f}, {saved:.0f}% saved"

        heading = f"| Cascade | Paper, m = 1 | Ours, m = {self.margin:g} | Our kernel alone "
        lines = [f"{heading}| Change near {saving:.0%} saved | Verdict |", "|---" * 6 + "|"]
        for setting, test in zip(
            settings, self.table.query("claim == 1").itertuples(), strict=True
        ):
            ours, theirs = self._point(setting), paper.published_figures(setting, table)
            change = in_words(Interval(test.measured, test.low, test.high), decimals)
            cells = [setting.label.replace("*", r"\*")]
            cells += [at(theirs.cascade, theirs.saving) if setting.routing == "paper" else "–"]
            cells += [at(scale * ours.score, 100 * ours.saving)]
            cells += [f"{scale * ours.last_alone:.{decimals}f}", f"{change} at {test.saving:.0f}%"]
            lines.append(f"| {' | '.join(cells)} | **{test.verdict}** |")
        return "\n".join(lines)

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
        return NEGLIGIBLE * scale_of(self.f1)

    def _point(
        self, setting: Setting, margin: float | None = None, rule: str = "MCompl"
    ) -> pd.Series:
        return point(self.curves[setting], margin or self.margin, rule)

    def _lead(self, first: pd.Series, second: pd.Series) -> Interval:
        return lead(self.truth, first.predictions, second.predictions, self.f1)

    def _count(self, claim: int, what: str, share: float, below: float) -> None:
        self._add(claim, what, Interval(*[100 * share] * 3), "below", below, "%")

    def _add(
        self, claim: int, what: str, measured: Interval, side: str, bound: float, unit: str = ""
    ) -> None:
        self.rows.append(
            {"claim": claim, "quantity": what, "unit": unit}
            | {"measured": measured.score, "low": measured.low, "high": measured.high}
            | {"side": side, "bound": bound, "verdict": verdict(measured, side, bound)}
        )
