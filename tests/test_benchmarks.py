"""The benchmarks' machinery. No test here depends on how fast anything is."""

import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def common(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return import_module("common")


def test_parts_are_chosen_by_name(common, monkeypatch, capsys):
    for arguments, chosen in [([], ["a", "b"]), (["b", "--quick"], ["b"])]:
        monkeypatch.setattr(sys, "argv", ["script", *arguments])
        assert common.options("", "ab").parts == chosen
    monkeypatch.setattr(sys, "argv", ["script", "c"])
    with pytest.raises(SystemExit):
        common.options("", "ab")
    assert "no part is called 'c'" in capsys.readouterr().err


def test_time_and_memory_include_those_of_a_child(common):
    program = "import time; held = b'x' * 3 * 10**8; time.sleep(0.5)"
    _, before = common.with_peak(lambda: time.sleep(0.2))
    (_, seconds), peak = common.with_peak(
        lambda: common.timed(lambda: subprocess.run([sys.executable, "-c", program], check=True))
    )
    assert seconds >= 0.5
    assert peak - before > 0.25


def test_a_table_is_kept_as_numbers(common, tmp_path):
    common.write(pd.DataFrame({"job": ["a, b"], "seconds": [1234.5]}), "table", tmp_path / "new")
    assert pd.read_csv(tmp_path / "new" / "table.csv").to_numpy().tolist() == [["a, b", 1234.5]]
