"""The paper's claims, each tested on the results of `Task.run`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from stratlib.experiments.paper_task import RULES, Setting, Task, pick
from stratlib.report.statistics import paired_test

LEVEL = 0.05  # of each test alone; no correction is made for their number


class Verdicts:
    """Each method tests one claim and adds a row to `table`.

    "No loss" holds unless the loss is significant. "Better" holds only if the gain is.
    """

    def __init__(self, task: Task, results: pd.DataFrame) -> None:
        self.task, self.results = task, results
        self.rows: list[dict[str, Any]] = []

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    def add(self, claim: int, statement: str, held: Any, evidence: str = "", **test: Any) -> None:
        verdict = "held" if held else "not held"
        row = {"claim": claim, "statement": statement, "verdict": verdict, "evidence": evidence}
        self.rows.append(row | test)

    def _test(self, first: np.ndarray, second: np.ndarray) -> tuple[int, dict[str, float]]:
        """1 or -1 if the first is significantly better or worse, else 0; and the test."""
        test = paired_test(self.task.truth, first, second, self.task.metric)._asdict()
        test |= {name: self.task.scale * test[name] for name in ("difference", "low", "high")}
        leads = [
            self.task.score(self.task.truth, ours) - self.task.score(self.task.truth, theirs)
            for ours, theirs in zip(first, second, strict=True)
        ]
        if np.ptp(leads):  # a lead must also outlast the luck of the shuffles
            test["p_value"] = max(test["p_value"], stats.ttest_1samp(leads, 0).pvalue)
        return int(np.sign(test["difference"])) * (test["p_value"] < LEVEL), test

    def _compare(self, first: Setting, second: Setting, rule: str = "MCompl") -> tuple[int, dict]:
        return self._test(*(pick(self.results, s, rule).predictions for s in (first, second)))

    def no_loss_at(self, saving: float, cascade: Setting) -> None:
        """Claim 1, at the margin whose saving is nearest the claimed one."""
        table = self.results
        same = table[(table.learner == cascade.learner) & (table.levels == cascade.levels)]
        same = same[same.routing == cascade.routing]
        point = same.loc[(same.saving - saving).abs().idxmin()]
        sign, test = self._compare(cascade._replace(margin=point.margin), cascade.monolithic())
        statement = f"{_name(cascade)} loses nothing at about {saving}% saved"
        evidence = f"{point.saving:.1f}% saved at m = {point.margin:g}"
        self.add(1, statement, sign >= 0 and point.saving > saving - 5, evidence, **test)

    def beats_the_bag(self, alone: Setting) -> None:
        sign, test = self._compare(alone, Setting(alone.learner, "*LIN"))
        self.add(2, f"{_name(alone)} beats the bag of words", sign > 0, **test)

    def wide_margins_do_not_pay(self, cascade: Setting) -> None:
        wide = cascade._replace(margin=2.0)
        sign, test = self._compare(wide, cascade)
        savings = [pick(self.results, setting).saving for setting in (wide, cascade)]
        statement = f"{_name(cascade)}: m = 2 adds cost and no score to m = 1"
        evidence = "{:.1f}% saved against {:.1f}%".format(*savings)
        self.add(3, statement, sign <= 0 and savings[0] < savings[1], evidence, **test)

    def smaller_and_faster_to_train(self, cascade: Setting) -> None:
        """Claim 4, on exact counts. Alone, a learner need not compute any pair twice."""
        ours, alone = (pick(self.results, s) for s in (cascade, cascade.monolithic()))
        pairs = self.task.train_size * (self.task.train_size + 1) / 2
        training = ours.training_evaluations / min(alone.training_evaluations, pairs)
        size = ours.support_vectors / alone.support_vectors
        evidence = f"{training:.0%} of the training evaluations, {size:.0%} of the support vectors"
        self.add(
            4,
            f"{_name(cascade)} is cheaper to train and smaller",
            max(training, size) < 1,
            evidence,
        )

    def third_level_saves(self, three: Setting, two: Setting) -> None:
        costs = [pick(self.results, setting).evaluations.sum() for setting in (three, two)]
        evidence = f"{1 - costs[0] / costs[1]:.1%} saved against two levels"
        self.add(5, f"{_name(three)} saves more than two levels", costs[0] < costs[1], evidence)

    def beats_its_last_level(self, cascade: Setting, rule: str) -> None:
        sign, test = self._compare(cascade, cascade.monolithic(), rule)
        self.add(5, f"{_name(cascade)} with {rule} beats its last level alone", sign > 0, **test)

    def best_rule(self, settings: list[Setting], learner: str, claimed: list[str]) -> None:
        """Claim 6: over a learner's cascades, the best claimed rule against the best other."""
        cascades = [s for s in settings if s.learner == learner and s != s.monolithic()]
        rows = {rule: [pick(self.results, s, rule) for s in cascades] for rule in RULES}
        means = pd.Series({rule: np.mean([row.score for row in rows[rule]]) for rule in RULES})
        rules = means[claimed].idxmax(), means.drop(claimed).idxmax()
        sign, test = self._test(*(np.vstack([row.predictions for row in rows[r]]) for r in rules))
        statement = f"{learner.upper()}: {' or '.join(claimed)} is the best rule"
        evidence = ", ".join(f"{rule} {mean:.3g}" for rule, mean in means.items())
        self.add(6, statement, sign > 0, evidence, **test)

    def saves_less_than(self, on_questions: pd.DataFrame, cascade: Setting) -> None:
        """Claim 7. The test sets differ, so this test cannot be paired."""
        savings = []
        for results in (self.results, on_questions):
            ours, alone = (pick(results, s).evaluations for s in (cascade, cascade.monolithic()))
            savings.append(100 * (1 - ours / alone))
        test = stats.ttest_ind(*savings, equal_var=False)
        held = test.statistic < 0 and test.pvalue < LEVEL
        evidence = "{:.1f}% saved against {:.1f}%".format(*map(np.mean, savings))
        statement = f"{_name(cascade)} saves less on tweets than on questions"
        self.add(7, statement, held, evidence, p_value=test.pvalue)

    def summary(self) -> str:
        by_claim = (self.table.verdict == "held").groupby(self.table.claim)
        return "\n".join(f"Claim {n}: held in {h.sum()} of {len(h)} tests." for n, h in by_claim)


def _name(setting: Setting) -> str:
    routing = "" if setting.routing == "paper" else ", cross-validated,"
    return f"{setting.learner.upper()} {setting.levels}{routing}"
