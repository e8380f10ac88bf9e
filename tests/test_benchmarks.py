"""The benchmarks' machinery and arithmetic. No test here depends on how fast anything is."""

import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.linear_model import RidgeClassifier

from stratlib import KernelSVC, StratifiedClassifier, Tree, count_costs
from stratlib._support.memory import repeated_fits
from stratlib.experiments import speed, speed_inputs, speed_scale, stopwatch
from stratlib.experiments.stopwatch import Job, Stopwatch
from stratlib.kernels import RBFKernel
from stratlib.text import MentionText


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    """A repository whose one commit has a stratlib that calls itself 'earlier'."""
    monkeypatch.setenv("STRATLIB_CACHE", str(tmp_path / "cache"))
    (tmp_path / "stratlib").mkdir()
    (tmp_path / "stratlib" / "__init__.py").write_text("__version__ = 'earlier'")
    for command in ["init", "add stratlib", "-c user.name=t -c user.email=t commit -m t"]:
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    assert stopwatch.earlier_code("0123abc", tmp_path) is None
    folder = stopwatch.earlier_code("HEAD", tmp_path)
    monkeypatch.setattr(stopwatch, "earlier_code", lambda: folder)


def test_each_side_runs_its_own_statement_code_threads_and_instructions(earlier):
    job = Job(
        "calls.append(word)",
        "calls.append('peer')",
        earlier=True,
        setup="calls = []",
        repeats=2,
        threads=(1, 2),
        report="calls, stratlib.__version__, get('STRATLIB_THREADS'), get('NUMBA_CPU_NAME')",
    )
    watch = Stopwatch("import os, stratlib; get = os.environ.get", {"word": "ours"})
    timings = watch.time({"job": job})
    assert len(timings) == 6 * len(watch.instruction_sets())
    for row in timings.itertuples():
        calls, version, threads, cpu = row.report
        assert calls == ["peer" if row.side == "peer" else "ours"] * 3
        assert (version == "earlier") == (row.side == "earlier")
        assert int(threads) == row.threads
        assert cpu == "haswell" or row.instructions == "native"


def test_time_and_memory_are_those_of_the_statement():
    job = Job("held = b'x' * 10**8; time.sleep(0.6)", per=2, warm_up="")
    row = Stopwatch("import time", quick=True).time({"job": job}, memory=True).iloc[0]
    assert row.seconds >= 0.3
    assert 0.1 < row.gigabytes < 0.3


def test_an_absent_side_says_why_in_its_row(monkeypatch):
    monkeypatch.setattr(stopwatch, "earlier_code", lambda: None)
    job = Job("pass", "import no_such_peer", earlier=True, needs="no_such_peer")
    timings = Stopwatch("").time({"job": job}, both_sets=False)
    peer, before = (speed.comparison(timings, ["job"], side, "It") for side in ("peer", "earlier"))
    assert peer["It (ms)"].tolist() == ["no_such_peer is not installed"]
    assert before["It (ms)"].tolist() == ["commit d60c1d7 is not in this copy"]
    assert peer["Times faster"].tolist() == [""]


def test_a_failing_job_shows_its_error():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        Stopwatch("", quick=True).time({"job": Job("1 / 0")})


def timings_of(*rows):
    columns = ["job", "side", "instructions", "threads", "seconds", "report"]
    return pd.DataFrame(rows, columns=columns).assign(absent="")


def test_the_bridge_to_kelp_multiplies_the_stated_ratio_by_the_one_on_avx2():
    seconds = {("AVX2", 1): 3, ("AVX2", 2): 2, ("native", 1): 9, ("native", 2): 9}
    timings = timings_of(
        *(
            (job, side, *setting, taken if side == "earlier" else 1, None)
            for job in speed.STATED.index
            for setting, taken in seconds.items()
            for side in ("ours", "earlier")
        )
    )
    # 17.7 / 0.11 * 3 = 483, 19.1 / 0.11 * 3 = 521; 17.7 / 0.062 * 2 = 571, 19.1 / 0.062 * 2 = 616
    assert speed.against_kelp(timings).iloc[0].tolist()[1:] == ["480 to 520", "570 to 620"]
    native = speed.against_kelp(timings[timings.instructions == "native"])
    assert set(native["2 threads"]) == {"not timed"}


def test_tables_divide_the_right_rows():
    timings = timings_of(
        ("a", "ours", "AVX2", 2, 2.0, 110),
        ("a", "peer", "AVX2", 2, 0.5, 100),
        ("a x10", "ours", "AVX2", 2, 24.0, None),
    )
    assert speed.tenfold(timings, ["a"]).iloc[0].tolist() == ["a", "2,000", "24,000", 12]
    assert speed.overhead(timings, ["a"]).iloc[0].tolist()[2:] == [2, 0.5, 4, 1.1]
    assert speed.comparison(timings, ["a"], "peer", "It")["Times faster"].tolist() == ["0.25"]
    rates = speed.per_pair_of_nodes(timings, {"a": [Tree("x")] * 10, "a x10": [Tree("x")] * 20})
    assert rates.iloc[:, -2:].to_numpy().tolist() == [[4e7, 1], [12e7, 3]]


@pytest.mark.parametrize(
    ("number", "shown"), [(12345, "12,300"), (100, "100"), (0.012345, "0.0123"), (np.nan, "-")]
)
def test_times_keep_three_digits(number, shown):
    assert speed.rounded(number, "-") == shown


def test_inputs_have_the_sizes_that_the_notebooks_state():
    assert [len(text) for text in speed_inputs.strings_of(130, 40)] == [130] * 40
    assert [tree.size for tree in speed_inputs.flat_trees(["a", "b"], 400, 2)] == [801] * 2
    assert [len(tree.leaves()) for tree in speed_inputs.chains(2000, 2)] == [1, 1]
    marked = speed_inputs.with_mentions(["alone", "a b c"], 20)
    assert set(MentionText("sentence").transform(marked)) == {"a b c"}
    halves = speed_inputs.recombined([Tree("S", "ab"), Tree("S", "cd")], 50)
    assert {"".join(tree.leaves()) for tree in halves} == {"ab", "ad", "cb", "cd"}


def test_a_level_short_of_memory_picks_from_all_the_examples():
    (X, y), (X_new, y_new) = (make_moons(3000, noise=0.2, random_state=seed) for seed in (0, 1))
    small = KernelSVC(RBFKernel(3), C=10, memory_mb=0.5)
    cascade = StratifiedClassifier([RidgeClassifier(), small]).fit(X, y)
    line = cascade.versions_[0, 1.0][0].model
    picked = cascade.versions_[1, 0.5][0].rows
    distance = np.abs(line.decision_function(X))
    assert len(picked) == small.max_examples == 256
    assert np.median(distance[picked]) < np.quantile(distance, 256 / 3000)

    table = speed_scale.choices_table(speed_scale.on_the_hardest(cascade, X_new, y_new), 3000)
    hardest = np.argsort(np.abs(line.decision_function(X_new)))[:600]
    assert table["Learnt from"].tolist()[:2] == ["all 3,000", "256 drawn at random"]
    assert table["Accuracy (%)"][0] == pytest.approx(
        100 * line.score(X_new[hardest], y_new[hardest])
    )
    assert "from a random draw: " in speed_scale.verdict(table)
    leads = table["Accuracy (%)"] - table["Accuracy (%)"][1]
    assert table["Lead over random (points)"].tolist() == pytest.approx(leads.tolist())


@pytest.mark.parametrize(
    ("low", "high", "words"), [(1, 3, "a gain"), (-3, -1, "a loss"), (-1, 5, "no clear difference")]
)
def test_the_verdict_follows_the_interval_of_the_largest_chosen_set(low, high, words):
    same = {"level": 2, "accuracy": 0.5, "lead": 0, "low": 0, "high": 0, "at_random": False}
    rows = [
        same | {"level": 1, "at_random": True, "examples": 0},
        same | {"examples": 4},
        same | {"examples": 8, "low": low, "high": high},
        same | {"examples": 8, "at_random": True},
    ]
    assert speed_scale.verdict(speed_scale.choices_table(rows, 20)).endswith(words)
    assert "no use" in speed_scale.verdict(speed_scale.choices_table(rows[::3], 20))


def test_stopping_includes_the_time_that_a_step_takes_to_give_way():
    def slow_to_give_way():
        try:
            while True:
                time.sleep(0.01)
        finally:
            time.sleep(0.2)

    assert speed_scale.seconds_to_stop(slow_to_give_way, after=0.1) >= 0.2


def test_a_search_keeps_no_copy_that_memory_mb_has_no_room_for():
    X, y = make_moons(256, random_state=0)
    for memory_mb, computed in [(0.75, 1), (0.74, 2)]:  # 12 bytes for each of 256 x 256 values
        with repeated_fits(), count_costs() as costs:
            for _ in range(2):
                KernelSVC(RBFKernel(), memory_mb=memory_mb).fit(X, y)
        assert costs["kernel_evaluations"] == computed * 256 * 257 // 2
