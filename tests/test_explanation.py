import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from stratlib import KernelPA, KernelSVC, StratifiedClassifier, explain
from stratlib.kernels import PartialTreeKernel, SubsetTreeKernel
from stratlib.text import BagOfWords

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
