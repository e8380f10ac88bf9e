import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer
from sklearn.svm import LinearSVC

from stratlib import (
    KernelPA,
    KernelSVC,
    KernelSVR,
    LinearPA,
    Pretrained,
    StratifiedClassifier,
    explain,
)
from stratlib.kernels import LinearKernel, PairKernel, PartialTreeKernel, SubsetTreeKernel
from stratlib.text import BagOfWords, TweetNormalizer

TREES = [
    f"(S ({kind} {word}) (V {verb}))"
    for kind, word in [("WHO", "<b>"), ("WHERE", "b"), ("WHEN", "c")]
    for verb in ("is", "was", "has")
]
LABELS = np.repeat(["human", "place", "time"], 3)
PARTIAL, SUBSET = PartialTreeKernel(), SubsetTreeKernel()


@pytest.mark.parametrize("kernel", [PARTIAL, 2 * PARTIAL + SUBSET])
@pytest.mark.parametrize("count", [6, 9])
def test_weights_add_up_to_the_score(kernel, count):
    model = KernelPA(kernel).fit(TREES[:count], LABELS[:count])
    found = explain(model, TREES[0], top=100)
    score = model.decision_function(TREES[:1])[0]
    score = -score if count == 6 else score[0]
    assert found.prediction == "human"
    assert_allclose(found.evidence.weight.sum(), score)
    assert_allclose(sum(weights.sum() for _, weights in found.trees), score)


def test_the_telling_node_weighs_most_and_stays_text():
    found = explain(KernelSVC(PARTIAL, 10).fit(TREES, LABELS), "(S (WHO <b>) (V is))")
    tree, weights = found.trees[0]
    assert tree.labels[weights.argmax()] == "WHO"
    assert "WHO" in found.evidence.text[found.evidence.weight.idxmax()]
    assert found._repr_html_().count("<b>") == 1  # the heading's own


@pytest.mark.parametrize("gate", ["gap", "per_class"])
def test_a_cascade_explains_the_level_that_answered(gate):
    levels = [make_pipeline(BagOfWords(), LinearSVC()), KernelSVC(PARTIAL)]
    sure, unsure = (
        explain(StratifiedClassifier(levels, margin, gate=gate).fit(TREES, LABELS), TREES[3])
        for margin in (0, 9)
    )
    assert (sure.prediction, sure.level, sure.evidence.feature[0]) == ("place", 1, "where")
    assert (unsure.prediction, unsure.level, len(unsure.trees)) == ("place", 2, 1)


@pytest.mark.parametrize("gate", ["gap", "per_class"])
@pytest.mark.parametrize("train_on", ["in_sample", "online"])
def test_rows_are_those_of_the_training_examples(gate, train_on):
    texts = [f"easy{n % 3} filler{n}" for n in range(30)] + [f"hard {n}" for n in range(9)]
    labels = [n % 3 for n in range(39)]
    levels = [
        ("words", LinearPA(0.5, BagOfWords())),
        ("kernel", KernelPA(LinearKernel().on(BagOfWords()))),
    ]
    cascade = StratifiedClassifier(levels, 0.4, gate=gate, train_on=train_on).fit(texts, labels)
    found = explain(cascade, "hard 4 and 5 or some other words", top=99)
    assert found.level_name == "kernel" and "level kernel" in found._repr_html_()
    assert cascade.levels_[1][0].seen_ < len(texts)
    assert found.evidence.text.tolist() == [texts[row] for row in found.evidence.row]


@pytest.mark.parametrize("wrap", [lambda model: model, FrozenEstimator, Pretrained])
@pytest.mark.parametrize("gate", ["gap", "per_class"])
def test_a_linear_level_draws_its_features_by_name(wrap, gate):
    both = make_union(
        make_pipeline(TweetNormalizer(), BagOfWords()), HashingVectorizer(n_features=4)
    )
    level = make_pipeline(both, Normalizer(), LinearSVC()).fit(TREES, LABELS)
    cascade = StratifiedClassifier([wrap(level)], 0, gate=gate).fit(TREES, LABELS)
    found = explain(cascade, TREES[0], top=99)
    assert "pipeline__who" in found.evidence.feature[:4].tolist()
    score = found.evidence.weight.sum() + level[-1].intercept_[0]
    assert_allclose(score, cascade.decision_function(TREES)[0, 0], atol=1e-3)
    assert found._repr_html_().count("background-color") == len(found.evidence)
    assert "pipeline__&lt;" in found._repr_html_()


@pytest.mark.parametrize("ordered", [True, False])
def test_a_pair_has_two_trees_whose_weights_add_up_to_a_regression(ordered):
    pairs = list(zip(TREES, TREES[::-1], strict=True))
    model = KernelSVR(PairKernel(PARTIAL, ordered=ordered), 10).fit(pairs, np.arange(9) ** 2)
    found = explain(model, pairs[1])
    assert len(found.trees) == 2 and " | " in found.evidence.text[0]
    total = sum(weights.sum() for _, weights in found.trees) + model.intercept_[0]
    assert_allclose(total, found.prediction)
    assert "level" not in found._repr_html_()


@pytest.mark.parametrize("width", [2, 3])
def test_one_of_several_labels_and_one_tree_for_a_product(width):
    labels = (LABELS[:, None] == ["place", "time", "human"])[:, :width]
    model = KernelSVC(PARTIAL * PARTIAL).fit(TREES, labels)
    scores = model.decision_function(TREES[-1:])[0] - model.intercept_
    for label, column in [(None, 1), (0, 0)]:
        found = explain(model, TREES[-1], top=99, label=label)
        assert (found.prediction, len(found.trees)) == (column, 1)
        assert_allclose(found.evidence.weight.sum(), scores[column])
