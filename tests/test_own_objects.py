"""Other libraries' trees, tokens and word vectors, through the kernels and learners."""

import ast
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from stratlib import KernelSVC, StratifiedClassifier, Tree, load, save
from stratlib.kernels import PartialTreeKernel, SmoothedPartialTreeKernel, SubsetTreeKernel
from stratlib.text import AdditiveVectors, BagOfWords, DependencyTrees
from stratlib.text.word_space import as_space

BRACKETS = ["(S (N cats) (V run))", "(S (N dogs) (V run))", "(S (V go) (R home))"]
VECTORS = np.array([[1, 0], [0.6, 0.8]], np.float32)


@pytest.mark.parametrize("container", [list, pd.Series])
def test_kernels_take_the_trees_of_nltk_and_of_python(container):
    nltk = pytest.importorskip("nltk")
    kernel = SubsetTreeKernel()
    theirs = container([nltk.Tree.fromstring(text) for text in BRACKETS])
    np.testing.assert_array_equal(kernel(theirs), kernel(BRACKETS))
    assert KernelSVC(kernel, C=10).fit(theirs, [0, 0, 1]).predict(BRACKETS).tolist() == [0, 0, 1]
    programs = [ast.parse(code) for code in ("y = f(x)", "z = f(x)")]
    expected = kernel([str(Tree.convert(program)) for program in programs])
    np.testing.assert_array_equal(kernel(container(programs)), expected)


@pytest.mark.parametrize("tag", ["n", "nn"])
@pytest.mark.parametrize("keys", [["Hund", "Katze"], ["hund", "katze"], ["Hund::n", "katze::n"]])
def test_a_lexeme_finds_its_vector_in_any_case_and_under_a_longer_tag(keys, tag):
    space = as_space(keys, VECTORS)
    value = SmoothedPartialTreeKernel(space)([f"(hund::{tag})"], [f"(katze::{tag})"])
    assert value.item() == pytest.approx(0.6)
    np.testing.assert_allclose(AdditiveVectors(space).transform(["hund", "KATZE"]), VECTORS, 1e-6)


def test_the_word_as_written_comes_before_another_case():
    space = as_space(["Turkey", "turkey"], VECTORS)
    value = SmoothedPartialTreeKernel(space)(["(S Turkey)"], ["(S turkey)"]).item()
    assert value < 0.999
    np.testing.assert_allclose(AdditiveVectors(space).transform(["turkey"]), VECTORS[1:], 1e-6)


def test_a_cascade_reads_strings_at_one_level_and_tokens_at_another():
    tokens = [[opening, "is", name] for opening in ("Who", "Where") for name in ("New York", "Al")]
    frame = pd.DataFrame({"text": map(" ".join, tokens), "tokens": tokens})
    trees = KernelSVC(PartialTreeKernel().on(DependencyTrees(cache=False)).on("tokens"), C=10)
    levels = [make_pipeline(BagOfWords(), LinearSVC()), trees]
    cascade = StratifiedClassifier(levels, margins=[np.inf]).fit(frame, [0, 0, 1, 1])
    assert cascade.predict(frame).tolist() == [0, 0, 1, 1]


def test_a_model_of_format_1_keeps_the_look_up_that_it_learnt_under():
    """Version 0.1.0 saved these models, whose spaces keep case, with the scores that it gave."""
    sums, trees, texts, brackets, scores = load(
        Path(__file__).with_name("version-1-cased.stratlib")
    )
    for model, examples, expected in zip([sums, trees], [texts, brackets], scores, strict=True):
        np.testing.assert_allclose(model.decision_function(examples), expected, atol=1e-5)


def test_a_saved_model_keeps_the_words_that_it_learnt_with(tmp_path):
    """Version 0.2.0 saved it, and took no plain leaf for a word in a tree with a lexeme."""
    model, trees, scores = load(Path(__file__).with_name("version-2-mixed-leaves.stratlib"))
    new = KernelSVC(SmoothedPartialTreeKernel(model.kernel.space), C=10).fit(trees, [0, 1, 0, 1])
    assert np.abs(new.decision_function(trees) - scores).max() > 1e-5
    save([model, new], tmp_path / "again")
    for before, after in zip([model, new], load(tmp_path / "again"), strict=True):
        np.testing.assert_allclose(after.decision_function(trees), before.decision_function(trees))
    np.testing.assert_allclose(model.decision_function(trees), scores, atol=1e-7)
