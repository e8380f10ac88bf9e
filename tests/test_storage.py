import ast
import inspect
import json
import re
import subprocess
import sys
import zipfile
from copy import copy
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC, LinearSVC

from stratlib import (
    KernelPA,
    KernelSVC,
    KernelSVR,
    LinearPA,
    NystroemFeatures,
    StratifiedClassifier,
    Tree,
    kernels,
    load,
    save,
)
from stratlib.cli import main
from stratlib.runner.predict import predictions
from stratlib.storage.listed import listed_fields
from stratlib.text import AdditiveVectors, BagOfWords, DependencyTrees, TweetNormalizer
from stratlib.text.word_space import as_space

VERSION_1 = Path(__file__).with_name("version-1.stratlib")
NOUNS = {"cat": "pet", "dog": "pet", "oak": "tree", "elm": "tree", "sun": "=1+1", "moon": "=1+1"}
SPACE = as_space(list(NOUNS), np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32))
EXAMPLES = pd.DataFrame(
    [
        (f"the {adjective} {noun}", Tree("NP", [Tree("A", [adjective]), Tree("N", [noun])]), label)
        for adjective in ["old", "big", "red", "(odd)"]
        for noun, label in NOUNS.items()
    ],
    columns=["text", "tree", "label"],
)
TEXTS, LABELS = EXAMPLES.text, EXAMPLES.label
VECTORS = kernels.RBFKernel().on(AdditiveVectors(SPACE))
TREES = kernels.SmoothedPartialTreeKernel(SPACE).on("tree")


def online_cascade():
    kernel = kernels.LinearKernel().on(BagOfWords()) + 2 * TREES * VECTORS
    levels = [LinearPA(features=BagOfWords()), KernelPA(kernel, budget=12)]
    return StratifiedClassifier(levels, margins=1, train_on="online")


def automatic_cascade():
    levels = [make_pipeline(BagOfWords(), LinearSVC()), KernelSVC(VECTORS + TREES)]
    return StratifiedClassifier(levels, cv=StratifiedKFold(2))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.stratlib"


def reloaded(model, path):
    save(model, path)
    return load(path)


def rewrite(path, change=str, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    entries["model.json"] = change(entries["model.json"].decode())
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    "steps",
    [
        [TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression()],
        [make_union(CountVectorizer(), BagOfWords()), MaxAbsScaler(), RidgeClassifier()],
        [HashingVectorizer(n_features=64), SGDClassifier(random_state=np.random.RandomState(0))],
        [TweetNormalizer(), CountVectorizer(stop_words=["the"]), MultinomialNB()],
        [NystroemFeatures(VECTORS, 5), LinearSVC()],
        [TfidfVectorizer(use_idf=False, sublinear_tf=True), SVC()],
        [AdditiveVectors(SPACE), SVC(kernel="poly")],
        [FrozenEstimator(BagOfWords().fit(TEXTS)), OneVsRestClassifier(SVC())],
        *(
            [BagOfWords(), CalibratedClassifierCV(LinearSVC(), method=method, cv=2)]
            for method in ("sigmoid", "isotonic", "temperature")
        ),
        [KernelSVC(kernels.PolynomialKernel().on(BagOfWords()), class_weight={"pet": 2})],
        [KernelSVC(kernels.SubsequenceKernel(2) + kernels.NGramKernel(2))],
    ],
    ids=lambda steps: type(steps[0]).__name__,
)
def test_scores_survive_to_the_last_bit(steps, path):
    model = make_pipeline(*steps).fit(TEXTS, LABELS)
    method = "decision_function" if hasattr(model, "decision_function") else "predict_proba"
    assert np.array_equal(*(getattr(m, method)(TEXTS) for m in (model, reloaded(model, path))))


def test_a_loaded_cascade_moves_along_its_frontier_and_shares_one_space(path):
    model = automatic_cascade().fit(EXAMPLES, LABELS)
    loaded = reloaded(model, path)
    pd.testing.assert_frame_equal(loaded.frontier_, model.frontier_)
    for point in model.frontier_.index:
        scores = (m.move_to(point).decision_function(EXAMPLES) for m in (model, loaded))
        assert np.array_equal(*scores)
    assert loaded.levels[1].kernel.k2.space is loaded.levels_[1][0].kernel_.k1.features_.space
    assert path.read_bytes().count(SPACE.vectors.tobytes()) == 1
    assert clone(loaded).fit(EXAMPLES, LABELS).frontier_.equals(model.frontier_)


@pytest.mark.parametrize("last", [Ridge(), KernelSVR(kernels.RBFKernel())])
def test_regression_survives(last, path):
    model = make_pipeline(BagOfWords(), last).fit(TEXTS, TEXTS.str.len())
    assert np.array_equal(reloaded(model, path).predict(TEXTS), model.predict(TEXTS))


def test_a_cascade_in_the_calibration_wrapper_survives(path):
    frozen = FrozenEstimator(automatic_cascade().fit(EXAMPLES, LABELS))
    model = CalibratedClassifierCV(frozen, cv=2).fit(EXAMPLES, LABELS)
    assert np.array_equal(*(m.predict_proba(EXAMPLES) for m in (model, reloaded(model, path))))


def test_a_ridge_classifier_of_scikit_learn_1_6_predicts(path):
    model = make_pipeline(BagOfWords(), RidgeClassifier()).fit(TEXTS, LABELS)
    save(model, path)

    def without_classes(text):
        content = json.loads(text)
        del content["model"]["parameters"]["steps"][1]["items"][1]["state"]["classes_"]
        return json.dumps(content)

    rewrite(path, without_classes)
    assert np.array_equal(load(path).predict(TEXTS), model.predict(TEXTS))


def test_every_fitted_attribute_of_ours_is_a_listed_field():
    checked = set()
    for kind, fields in listed_fields().items():
        ours = [base for base in kind.__mro__ if base.__module__.startswith("stratlib")]
        for node in (n for base in ours for n in ast.walk(ast.parse(inspect.getsource(base)))):
            is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if is_stored and re.fullmatch(r"self\.[a-z]\w*_", ast.unparse(node)):
                assert node.attr in fields, kind
                checked.add(node.attr)
    assert {"idf_", "lag_", "trained_"} <= checked


def test_a_private_file_stays_private_and_a_link_stays_a_link(path, tmp_path):
    path.touch(0o600)
    (link := tmp_path / "latest").symlink_to(path)
    save(BagOfWords(3), link)
    assert link.is_symlink() and load(path).ngrams == 3
    assert path.stat().st_mode & 0o777 == 0o600


def test_learning_goes_on_after_loading(path):
    model = online_cascade().partial_fit(EXAMPLES[:9], LABELS[:9])
    models = model, reloaded(model, path)
    scores = (m.partial_fit(EXAMPLES[9:], LABELS[9:]).decision_function(EXAMPLES) for m in models)
    np.testing.assert_allclose(*scores, rtol=1e-6)


@pytest.mark.parametrize("labels", [LABELS == "pet", LABELS.str.len(), LABELS.to_numpy(str)])
def test_labels_keep_their_type(labels, path):
    model = LinearPA(features=BagOfWords()).fit(TEXTS, labels)
    assert reloaded(model, path).predict(TEXTS).dtype == model.predict(TEXTS).dtype


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_each_format_opens_and_learns(version):
    automatic, online, scores = load(VERSION_1.with_stem(f"version-{version}"))
    online.partial_fit(EXAMPLES[9:], LABELS[9:])
    for model, expected in zip([automatic, online], scores, strict=True):
        np.testing.assert_allclose(model.decision_function(EXAMPLES), expected, atol=1e-5)


def lead(scores, power=1):
    return np.ptp(np.sort(scores)[:, -2:], axis=1) ** power


@pytest.mark.parametrize("gate", [lead, lambda scores: -lead(scores), partial(lead, power=2)])
def test_a_gate_function_is_left_out_and_given_again(gate, path):
    model = automatic_cascade().set_params(gate=gate).fit(EXAMPLES, LABELS)
    save(model, path)
    with pytest.raises(ValueError, match=r"without the gate.*load\(path, gate=function\)"):
        load(path)
    loaded = load(path, gate=gate)
    assert loaded.gate is loaded.gate_ is gate
    for point in model.frontier_.index:
        traces = (m.move_to(point).trace(EXAMPLES) for m in (model, loaded))
        pd.testing.assert_frame_equal(*(trace.filter(regex="^(?!seconds)") for trace in traces))


def test_several_gates_go_by_name_and_a_needless_one_is_refused(path):
    def other(scores):
        return scores.max(axis=1)

    save([automatic_cascade().set_params(gate=gate) for gate in (lead, other, "gap")], path)
    with pytest.raises(ValueError, match=r"\['lead', 'other'\].*gate=\{name: function\}"):
        load(path, gate=lead)
    loaded = load(path, gate={"other": other, "lead": lead})
    assert [cascade.gate for cascade in loaded] == [lead, other, "gap"]
    save(automatic_cascade(), path)
    with pytest.raises(ValueError, match="without gate="):
        load(path, gate=lead)


def with_parameter(model, path, **parameters):
    """The model, from a file of a release in which it had these parameters."""

    def add(text):
        content = json.loads(text)
        content["model"]["parameters"] |= parameters
        content["model"]["state"] = {}
        return json.dumps(content)

    save(model, path)
    rewrite(path, add)
    return load(path)


@pytest.mark.parametrize("exact", [True, False])
def test_exact_keys_of_an_older_file_last_through_saving_and_cloning(exact, path):
    cased = as_space(["Cat", "Dog"], np.array([[1, 0], [0.6, 0.8]], np.float32))
    vectors = with_parameter(AdditiveVectors(cased), path, exact_keys=exact)
    trees = with_parameter(kernels.SmoothedPartialTreeKernel(cased), path, exact_keys=exact)
    for again in (copy, clone, lambda model: reloaded(clone(model), path)):
        assert again(vectors).transform(["cat"])[0, 0] == (0 if exact else 1)
        assert again(trees)(["(cat::n)"], ["(dog::n)"]) == pytest.approx(0 if exact else 0.6)
    assert "exact_keys" not in vectors.get_params() | trees.get_params()


def test_an_older_learner_with_a_budget_does_not_average(path):
    learner = KernelPA(VECTORS, budget=5, average=False)
    older = with_parameter(learner, path, average=True)
    assert np.array_equal(*(m.fit(TEXTS, LABELS).dual_coef_ for m in (learner, older)))


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (RandomForestClassifier(), r"cannot save RandomForestClassifier, at Pipeline.steps\[0\]"),
        (CountVectorizer(tokenizer=str.split), "cannot save split, at .*tokenizer"),
        (CountVectorizer(input="filename"), "unless its input is 'content'"),
    ],
)
def test_other_parts_are_refused_by_name_and_the_old_file_stays(part, message, path):
    path.write_text("earlier")
    with pytest.raises(TypeError, match=message):
        save(make_pipeline(part), path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 3', "has format 3.*upgrade stratlib"),
        ('"class": "LinearPA"', '"class": "Popen"', "unknown kind of part, 'Popen'"),
        ('"<f8"', '"|O"', "an array has the type"),
        ('"shape": [6, 4]', '"shape": [4, 6]', "words and their vectors do not match"),
        ('"shape": [6, 4]', '"shape": [60000000000, 4]', "cannot reshape"),
        ("(NP (A", "(NP ((A", r"'\)' missing"),
        (
            '"support_norms_": ',
            '"support_norms_": {"type": "objects", "shape": [0], "items": []}, "x": ',
            "weights do not match",
        ),
        ('"number": 1,', '"number": 0,', "damaged"),
    ],
)
def test_an_altered_file_is_refused(old, new, message, path):
    save(online_cascade().fit(EXAMPLES, LABELS), path)
    rewrite(path, lambda text: text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_a_file_sets_only_the_listed_fields(path):
    save(LinearPA(features=BagOfWords()).fit(TEXTS, LABELS), path)
    rewrite(path, lambda text: text.replace('"seen_"', '"predict": 1, "seen_"'))
    assert callable(load(path).predict)


def test_a_file_cannot_unfold_to_more_than_its_size(path):
    kernel = kernels.LinearKernel()
    for _ in range(40):
        kernel = kernel + kernel
    with pytest.raises(ValueError, match="repeat each other"):
        reloaded(kernel, path)
    rewrite(path, compression=zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        load(path)


def test_a_file_cannot_turn_on_a_pickle_cache(path):
    save(make_pipeline(BagOfWords()), path)
    rewrite(path, lambda text: text.replace('"memory": null', '"memory": "cache"'))
    assert b'"cache"' in path.read_bytes() and load(path).memory is None


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_is_reported_or_harmless(tmp_path_factory, where, cut):
    content, path = bytearray(VERSION_1.read_bytes()), tmp_path_factory.getbasetemp() / "damaged"
    position = int(where * len(content))
    content[position] ^= 0x55
    path.write_bytes(content[:position] if cut else content)
    try:
        scores = load(path)[2]
    except ValueError as error:
        assert "damaged" in str(error)
    else:
        assert np.array_equal(scores, load(VERSION_1)[2])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "model.stratlib"
    svc = make_pipeline(TfidfVectorizer(), SVC()).fit(TEXTS, LABELS)
    save([svc, online_cascade().fit(EXAMPLES, LABELS)], path)
    return path.read_bytes(), path


@settings(max_examples=200)
@given(st.randoms(use_true_random=True))
def test_any_changed_value_loads_or_is_a_value_error_that_names_the_file(saved, random):
    content, path = saved
    path.write_bytes(content)

    def change(text):
        start, end = random.choice([m.span() for m in re.finditer(r'-?[\d.]+|"[^"]*"(?!:)', text)])
        new = random.choice(["-1", "0", "3", "1e99", "null", "[]", "{}", '"SVC"', '"<i4"'])
        return text[:start] + new + text[end:]

    rewrite(path, change)
    try:
        assert len(load(path)) == 2
    except ValueError as error:
        assert str(path) in str(error)


def test_another_version_of_the_parser_is_a_warning(path):
    save(DependencyTrees(), path)
    rewrite(path, lambda text: text.replace("en_core_web_sm 3", "en_core_web_sm 2"))
    with pytest.warns(UserWarning, match="trained with .*sm 2.*here has .*sm 3"):
        load(path)


def test_predict_gives_the_same_answers_in_a_new_process(path, tmp_path):
    model, file = online_cascade().fit(EXAMPLES, LABELS), tmp_path / "new.csv"
    save(model, path)
    EXAMPLES.assign(label="").to_csv(file, index=False)
    command = [sys.executable, "-m", "stratlib", "predict", path, file]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    expected = model.trace(EXAMPLES)[["prediction", "level"]].replace("=1+1", "'=1+1")
    assert pd.read_csv(StringIO(printed))[["prediction", "level"]].equals(expected)
    assert "".join(predictions(path, file, rows=5)) == printed

    TEXTS.to_csv(file, index=False)
    result = CliRunner().invoke(main, ["predict", str(path), str(file)])
    assert result.exit_code == 1 and "no column 'tree'" in result.stderr
