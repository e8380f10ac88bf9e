"""What the notebooks on corpora, words, kernels and streams compute, and the index of figures."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from stratlib import LinearPA, StratifiedClassifier, Tree
from stratlib.experiments import NotebookRun, corpora, drift, kernel_views, word_similarity
from stratlib.experiments.index import index
from stratlib.experiments.pairs import distinct_pairs
from stratlib.kernels import StoredKernel, SubsetTreeKernel
from stratlib.text import BagOfWords

TREES = st.recursive(
    st.sampled_from("xy").map(Tree),
    lambda children: st.builds(Tree, st.sampled_from("AB"), st.lists(children, max_size=2)),
    max_leaves=5,
)


@given(TREES, TREES)
def test_the_drawn_fragments_are_those_that_the_kernel_counts(first, second):
    by_listing = sum(
        0.5 ** kernel_views.productions(fragment)
        for fragment in kernel_views.fragments(first)
        for other in kernel_views.fragments(second)
        if fragment == other
    )
    kernel = SubsetTreeKernel(0.5, normalize=False)
    assert kernel([first], [second]).item() == pytest.approx(by_listing, abs=1e-9)


def test_held_out_answers_never_see_their_own_label():
    labels = np.tile(["a", "b"], 30)
    only_itself = kernel_views.held_out_answers(StoredKernel(np.eye(60)), labels, C=10)
    by_class = StoredKernel((labels[:, None] == labels).astype(float))
    for method, found in kernel_views.held_out_answers(by_class, labels, C=10).items():
        assert np.mean(found == labels) == 1
        assert np.mean(only_itself[method] == labels) == 0.5


def test_a_corpus_is_described_without_regard_to_case():
    train = pd.DataFrame({"text": ["a b", "A c", "d"], "label": ["x", "x", "y"]})
    test = pd.DataFrame({"text": ["a C", "e b"], "label": ["x", "y"]})
    assert list(corpora.describe(train, test).values()) == [3, 2, 4, 25, 1, 50]


def test_agreement_is_spearmans_correlation_over_the_known_pairs():
    random = np.random.default_rng(0)
    pairs = pd.DataFrame({"rating": random.integers(10, size=60), "cosine": random.random(60)})
    pairs.loc[:9, "cosine"] = np.nan
    found = word_similarity.agreement(pairs)
    expected = stats.spearmanr(pairs.rating[10:], pairs.cosine[10:]).statistic
    assert found["In the space"] == 50 and found["Correlation"] == pytest.approx(expected)
    assert found["From"] < expected < found["To"]


def test_a_stream_is_predicted_before_it_is_learnt_and_a_frozen_model_stops():
    labels = ["neg", "pos"] * 10 + ["pos", "neg"] * 10  # the words change their meaning
    stream = pd.DataFrame({"text": ["bad", "good"] * 20, "label": labels})
    level = LinearPA(10, BagOfWords(), average=False)
    model = StratifiedClassifier([level], 1.0, train_on="online")
    for stop, last_batch in [(None, 100), (20, 0)]:
        log = drift.follow(model, stream, batch=10, stop=stop)
        assert log.groupby("seen").correct.mean().tolist() == [100, 0, last_batch]


def test_a_support_vector_that_classes_share_counts_once():
    asked = [[True, True], [True, False], [False, False]]
    assert distinct_pairs([[1, 2, 3], [3, 4]], asked).tolist() == [4, 3, 0]


def test_the_index_leads_from_each_result_to_its_notebook(tmp_path):
    run, table = NotebookRun("05-a", tmp_path), pd.DataFrame({"Score": [1]})
    run.show_table(table, "table1", "**Table 1: a | b.** More.")
    run.show_table(table, "extra", "Li et al. Again. More.")
    assert index(tmp_path).split("\n## ")[1].splitlines() == [
        "[05-a](../notebooks/05-a.ipynb)",
        "",
        "| Name | What it shows | Files |",
        "|---|---|---|",
        r"| table1 | Table 1: a \| b | [csv](table1.csv) [tex](table1.tex) |",
        "| extra | Li et al. Again | [csv](05-a/extra.csv) [tex](05-a/extra.tex) |",
    ]
