import pickle
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import estimator_checks_generator

from stratlib import (
    KernelPA,
    KernelSVC,
    KernelSVR,
    LinearPA,
    NystroemFeatures,
    StratifiedClassifier,
    count_costs,
)
from stratlib.datasets import load_questions
from stratlib.kernels import LinearKernel, PartialTreeKernel, RBFKernel
from stratlib.text import BagOfWords

X, Y = make_classification(
    600, 6, n_informative=4, n_classes=3, class_sep=2, weights=[0.6, 0.3], random_state=0
)
RBF = RBFKernel(0.05)
ONLINE = {
    "check_class_weight_classifiers": "PA stops at zero loss, however large the cost",
    "check_sample_weight_equivalence_on_dense_data": "two steps are not one of twice the cost",
    "check_sample_weight_equivalence_on_sparse_data": "two steps are not one of twice the cost",
}


@pytest.fixture(scope="module")
def questions():
    train = load_questions()[0][:150]
    words = train.text.str.findall(r"\w+")
    return train.assign(tree=["(S " + " ".join(f"(W {w})" for w in row) + ")" for row in words])


ESTIMATORS = [
    KernelSVC(RBFKernel(), tol=1e-9),
    KernelSVR(RBFKernel(0.1), tol=1e-9),
    KernelPA(RBFKernel()),
    LinearPA(epochs=5),
    NystroemFeatures(RBF, 9),
]


def applies(estimator, check):
    name = check.func.__name__
    return "predict_proba" not in name and not (name in ONLINE and hasattr(estimator, "epochs"))


@pytest.mark.parametrize(
    ("estimator", "check"),
    [pair for own in ESTIMATORS for pair in estimator_checks_generator(own) if applies(*pair)],
    ids=lambda value: getattr(value, "func", type(value)).__name__,
)
def test_scikit_learns_conventions(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    check(estimator)


def test_svm_equals_scikit_learns():
    theirs = OneVsRestClassifier(SVC(C=3, gamma=0.05, tol=1e-7)).fit(X, Y)
    ours = KernelSVC(RBF, 3, tol=1e-7).fit(X, Y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert set(ours.support_) == {row for svm in theirs.estimators_ for row in svm.support_}
    with count_costs() as costs:
        ours.predict(X[:5])
    assert costs["kernel_evaluations"] == 5 * len(ours.support_)


def test_balanced_cost_is_negatives_over_positives():
    ours = KernelSVC(RBF, class_weight="balanced", tol=1e-7).fit(X, Y)
    theirs = SVC(gamma=0.05, tol=1e-7, class_weight={1: sum(Y != 2) / sum(Y == 2)})
    expected = theirs.fit(X, (Y == 2).astype(int)).decision_function(X)
    assert_allclose(ours.decision_function(X)[:, 2], expected, atol=1e-4)


def test_chunking_reaches_the_same_solution():
    full = KernelSVC(RBF, 3, class_weight="balanced", tol=1e-6).fit(X, Y)
    chunked = KernelSVC(RBF, 3, class_weight="balanced", tol=1e-6, memory_mb=0.3, chunking=True)
    assert_allclose(chunked.fit(X, Y).decision_function(X), full.decision_function(X), atol=1e-4)


def test_what_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="80,000 examples needs 48,828 MB.*chunking.*Nystroem"):
        KernelSVC(PartialTreeKernel()).fit(["never read"] * 80_000, [0, 1] * 40_000)
    with pytest.raises(MemoryError, match="support vectors alone"):
        KernelSVC(RBF, memory_mb=0.002, chunking=True).fit(X, Y)


def test_linear_pa_equals_scikit_learns():
    theirs = SGDClassifier(
        learning_rate="pa1", eta0=0.1, penalty=None, fit_intercept=False, shuffle=False
    )
    theirs.partial_fit(X, Y, classes=[0, 1, 2])
    assert_allclose(LinearPA(0.1, shuffle=False, average=False).fit(X, Y).coef_, theirs.coef_)


def test_kernel_pa_with_a_linear_kernel_is_linear_pa():
    settings = {"C": 0.1, "class_weight": "balanced", "epochs": 3}
    kernel = KernelPA(LinearKernel(), **settings).fit(X, Y)
    assert_allclose(kernel.dual_coef_ @ X[kernel.support_], LinearPA(**settings).fit(X, Y).coef_)
    assert_array_equal(kernel.support_vectors_.rows, X[np.unique(kernel.support_)])


MIXED = LinearKernel().on(BagOfWords()) + PartialTreeKernel().on("tree")


@pytest.mark.parametrize(
    "make",
    [
        lambda **settings: LinearPA(features=BagOfWords(), **settings),
        lambda **settings: KernelPA(MIXED, **settings),
        lambda **settings: KernelPA(MIXED, budget=40, **settings),
        lambda **settings: KernelPA(RBFKernel().on(BagOfWords()), **settings),
    ],
)
def test_one_at_a_time_equals_one_pass(make, questions):
    whole = make(class_weight="balanced", shuffle=False).fit(questions[:100], questions.label[:100])
    stream = make(class_weight="balanced")
    for row in range(100):
        stream.partial_fit(questions[row : row + 1], [questions.label[row]], whole.classes_)
    assert_allclose(
        stream.decision_function(questions), whole.decision_function(questions), atol=1e-10
    )


def test_a_step_transforms_only_its_own_example():
    transformed = []
    spy = FunctionTransformer(lambda rows: transformed.append(len(rows)) or rows)
    model = KernelPA(RBF.on(spy)).fit(X, Y)
    first_block = model.kernel_._blocks(model.support_vectors_)[0]
    for row in range(20):
        model.partial_fit(-X[row : row + 1], Y[row : row + 1])
    assert transformed == [600] + [1] * 20
    assert model.support_vectors_.pieces[0] is first_block


def test_a_budget_caps_the_support_vectors():
    free, capped = (KernelPA(RBF, budget=budget).fit(X, Y) for budget in (None, 40))
    assert len(free.support_) > 100
    assert len(capped.support_) == len(capped.support_vectors_) == 40
    assert capped.score(X, Y) > free.score(X, Y) - 0.05


def test_under_a_budget_the_last_model_predicts():
    default, last = KernelPA(RBF, budget=20), KernelPA(RBF, budget=20, average=False)
    assert_array_equal(default.score_then_learn(X, Y), last.score_then_learn(X, Y))
    assert_array_equal(default.decision_function(X), last.decision_function(X))


def test_a_new_label_in_a_stream_is_named():
    with pytest.raises(ValueError, match="row 1 has the new label 7"):
        LinearPA().partial_fit(X, Y).partial_fit(X[:2], [0, 7])


def test_nystroem_at_full_rank_gives_back_the_gram_matrix(questions):
    twice = pd.concat([questions, questions[:5]])
    features = NystroemFeatures(MIXED, len(twice)).fit_transform(twice)
    assert_allclose(features @ features.T, MIXED(twice), atol=1e-8)


def test_grid_search_on_trees_in_two_processes(questions):
    model = KernelSVC(PartialTreeKernel().on("tree"), C=10)
    searches = [
        GridSearchCV(model, {"kernel__lam": [0.1, 0.9]}, cv=2, n_jobs=jobs, error_score="raise")
        for jobs in (1, 2)
    ]
    one, two = (s.fit(questions, questions.label).cv_results_["mean_test_score"] for s in searches)
    assert_array_equal(one, two)
    assert one[0] != one[1]
    copy = pickle.loads(pickle.dumps(searches[1].best_estimator_))
    assert_array_equal(copy.predict(questions), searches[0].predict(questions))


def test_examples_that_differ_by_rounding_are_fitted():
    random = np.random.default_rng(37)
    points = random.normal(size=(30, 5))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    y = np.tile(random.integers(0, 2, 30), 3)
    noisy = (np.tile(points, (3, 1)) * (1 + 1e-7 * random.normal(size=(90, 5)))).astype("f4")
    expected = SVC(kernel="linear", C=30).fit(points, y[:30]).decision_function(points)
    for memory in (1, 0.06):
        model = KernelSVC(LinearKernel(), C=10, memory_mb=memory, chunking=True)
        assert_allclose(model.fit(noisy, y).decision_function(points), expected, atol=0.02)


def test_a_fit_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr("stratlib.learners.libsvm.MAX_STEPS", 5)
    with pytest.warns(ConvergenceWarning), pytest.raises(RuntimeError, match="lower C"):
        KernelSVC(RBF).fit(X, Y == 0)


@pytest.mark.parametrize("classes", [2, 3])
def test_ctrl_c_stops_libsvm(classes):
    program = f"""
import signal
import numpy as np
from stratlib import KernelSVC
from stratlib.kernels import LinearKernel
from stratlib.learners import libsvm
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
libsvm.MAX_STEPS = -1
X, y = np.random.default_rng(0).normal(size=(400, 3)) * 1e3, np.arange(400) % {classes}
KernelSVC(LinearKernel()).fit(X[:6] / 1e3, y[:6])
print("solving", flush=True)
KernelSVC(LinearKernel(), C=1e9).fit(X, y)
"""
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_weights_equal_scikit_learns():
    weights = np.arange(len(Y)) % 4
    ours = KernelSVC(RBF, tol=1e-7).fit(X, Y == 1, weights)
    theirs = SVC(gamma=0.05, tol=1e-7).fit(X, Y == 1, weights)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert weights[ours.support_].all()


def test_regression_equals_scikit_learns_on_a_precomputed_matrix(questions):
    kernel, lengths = PartialTreeKernel().on("tree"), questions.text.str.len() / 10
    train, gram = questions[:100], kernel(questions, questions[:100])
    theirs = SVR(kernel="precomputed", C=5, epsilon=0.2, tol=1e-7).fit(gram[:100], lengths[:100])
    ours = KernelSVR(kernel, 5, 0.2, tol=1e-7).fit(train, lengths[:100])
    assert_allclose(ours.predict(questions), theirs.predict(gram), atol=1e-4)


def test_several_labels_share_one_gram_matrix():
    labels = np.column_stack([Y == 0, X[:, 0] > 0, Y < 0])
    with count_costs() as costs:
        ours = KernelSVC(RBF, tol=1e-7).fit(X, labels)
    assert costs["kernel_evaluations"] == 600 * 601 // 2
    theirs = OneVsRestClassifier(SVC(gamma=0.05, tol=1e-7)).fit(X, labels[:, :2])
    assert_allclose(ours.decision_function(X)[:, :2], theirs.decision_function(X), atol=1e-4)
    assert_array_equal(ours.predict(X), np.column_stack([theirs.predict(X), np.zeros(600)]))
    with pytest.raises(ValueError, match="MultiLabelBinarizer"):
        ours.fit(X[:2], [["a"], ["a", "b"]])


@pytest.mark.parametrize("make", [LinearPA, partial(KernelPA, RBF)])
def test_the_average_is_the_mean_of_the_models_along_the_stream(make):
    last, along = make(average=False), []
    for row in range(40):
        along.append(last.partial_fit(X[[row]], Y[[row]], [0, 1, 2]).decision_function(X[:41]))
    averaged = make()
    before = averaged.score_then_learn(X[:40], Y[:40])
    assert_allclose(averaged.decision_function(X[:41]), np.mean(along, axis=0), atol=1e-12)
    assert_allclose(before[30], np.mean(along[:30], axis=0)[30])


def streamed(features, texts, labels, kind):
    model = {
        "linear": lambda: LinearPA(features=features),
        "kernel": lambda: KernelPA(LinearKernel().on(features)),
        "cascade": lambda: StratifiedClassifier(
            [LinearPA(features=features)], 1, train_on="online"
        ),
    }[kind]()
    for text, label in zip(texts, labels, strict=True):
        model.partial_fit([text], [label], labels.unique())
    return model.decision_function(texts)


@pytest.mark.parametrize("kind", ["linear", "kernel", "cascade"])
@pytest.mark.parametrize(
    "features",
    [
        TfidfVectorizer(),
        make_union(BagOfWords(), BagOfWords(2, "characters")),
        make_pipeline(BagOfWords(), Normalizer()),
    ],
)
def test_a_stream_keeps_a_fitted_transformer_and_refuses_one_that_cannot_grow(
    questions, features, kind
):
    texts, labels = questions.text[:30], questions.label[:30]
    with pytest.raises(ValueError, match="first batch alone.*Fit it beforehand"):
        streamed(features, texts, labels, kind)
    fitted = clone(features).fit(texts)
    vectors = fitted.transform(texts)
    expected = LinearPA(shuffle=False).fit(vectors, labels).decision_function(vectors)
    for given in (fitted, FrozenEstimator(fitted)):
        assert_allclose(streamed(given, texts, labels, kind), expected, atol=1e-9)


def test_a_bag_at_the_end_of_a_pipeline_grows(questions):
    texts, labels = questions.text[:30], questions.label[:30]
    found = streamed(make_pipeline(FunctionTransformer(), BagOfWords()), texts, labels, "linear")
    assert_allclose(found, streamed(BagOfWords(), texts, labels, "linear"))


def test_a_buffer_may_be_reused():
    model, buffer = KernelPA(RBF), np.empty((1, X.shape[1]))
    for row in range(50):
        buffer[:] = X[row]
        model.partial_fit(buffer, Y[[row]], [0, 1, 2])
    expected = KernelPA(RBF, shuffle=False).fit(X[:50], Y[:50])
    assert_allclose(model.decision_function(X), expected.decision_function(X))


def test_nystroem_transforms_each_example_once():
    transformed = []
    spy = FunctionTransformer(lambda rows: transformed.append(len(rows)) or rows)
    NystroemFeatures(RBF.on(spy), 20).fit_transform(X)
    assert transformed == [600]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer of CPU time")
def test_ctrl_c_during_a_compiled_pass_is_a_keyboard_interrupt():
    vectors, labels = np.random.default_rng(0).normal(size=(3000, 500)), np.arange(3000) % 100
    model = LinearPA().partial_fit(vectors, labels)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
            while True:
                model.partial_fit(vectors, labels)
    finally:
        signal.signal(signal.SIGVTALRM, before)
