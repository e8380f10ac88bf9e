"""Machines that are not like ours."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stratlib.datasets import corpus_folder, load_tweet_space
from stratlib.text import DependencyTrees

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("named", ["", "bin/conda"], ids=["folder", "program"])
def test_make_finds_conda_from_the_variable(tmp_path, named):
    conda = tmp_path / "mini conda" / "bin" / "conda"
    conda.parent.mkdir(parents=True)
    conda.touch(0o755)
    command = [shutil.which("make"), "--dry-run", "--always-make", "env"]
    variables = {"PATH": str(tmp_path), "CONDA": str(tmp_path / "mini conda" / named)}
    plan = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert f'"{conda}" env ' in plan.stdout
    variables["CONDA"] = str(tmp_path)
    plan = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert "Install micromamba, mamba or conda first" in plan.stderr


def test_the_library_works_where_nothing_can_be_written(tmp_path):
    # Permissions do not bind root, so files stand where the folders of caches would go.
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "stratlib", tmp_path / "stratlib", ignore=ignore)
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    script = """if True:
        import stratlib.cascade, stratlib.learners, stratlib.text.cooccurrence
        from stratlib.kernels import NGramKernel
        print(stratlib.__file__, NGramKernel()(["abcdef"]).round(6).item())"""
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert result.stdout.split() == [str(package / "__init__.py"), "1.0"], result.stderr


def test_parsing_and_word_spaces_go_on_without_a_cache(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("STRATLIB_CACHE", str(tmp_path / "home" / "cache"))
    with pytest.warns(UserWarning, match="STRATLIB_CACHE"):
        assert DependencyTrees("loct").transform(["Cats sleep"])[0].size == 2
    with pytest.warns(UserWarning, match="STRATLIB_CACHE"):
        assert "the" in load_tweet_space(["the cat"], max_tokens=5000)


def test_nltks_folder_on_windows_is_searched(tmp_path, monkeypatch):
    (tmp_path / "nltk_data" / "corpora" / "own").mkdir(parents=True)
    monkeypatch.setenv("APPDATA", str(tmp_path))
    monkeypatch.setenv("STRATLIB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "platform", "win32")
    assert corpus_folder("own") == tmp_path / "nltk_data" / "corpora" / "own"
