"""MAP and MRR, against scikit-learn and the definitions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from stratlib.ranking import mean_average_precision, mean_reciprocal_rank


@pytest.mark.parametrize("seed", range(10))
def test_they_equal_their_definitions_on_shuffled_groups(seed):
    random = np.random.default_rng(seed)
    columns = {"y": random.random(60) < 0.3, "score": random.random(60)}
    rows = pd.DataFrame(columns | {"group": random.choice(list("abcdefghijkl"), 60)})
    ranked = [own.sort_values("score")[::-1] for _, own in rows.groupby("group") if own.y.any()]
    precision = np.mean([average_precision_score(own.y, own.score) for own in ranked])
    reciprocal = np.mean([1 / (own.y.argmax() + 1) for own in ranked])
    assert mean_average_precision(rows.y, rows.score, rows.group) == pytest.approx(precision)
    assert mean_reciprocal_rank(rows.y, rows.score, rows.group) == pytest.approx(reciprocal)


@pytest.mark.parametrize("y", [[1, 0, 0], [0, 0, 1], ["yes", "no", "no"], [1, -1, -1]])
def test_the_order_of_the_rows_never_breaks_a_tie(y):
    assert mean_average_precision(y, [0, 0, 0], ["q"] * 3) == pytest.approx(1 / 3)


@pytest.mark.parametrize(("right", "wrong"), [("+1", "-1"), ("1", "-1"), (1, -1), (1.0, -1.0)])
def test_svm_lights_plus_one_is_the_right_candidate(right, wrong):
    y, scores = [wrong, wrong, right], [3, 2, 1]
    assert mean_average_precision(y, scores, [0] * 3) == pytest.approx(1 / 3)
    assert mean_reciprocal_rank(pd.Series(y), scores, [0] * 3) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("y", "scores", "groups", "message"),
    [
        ([0, 1], [1], [1, 1], "differ"),
        ([0, 1], [1, np.nan], [1, 1], "missing"),
        ([0, 1], [1, 2], [1, None], "missing"),
        ([0, 0], [1, 2], [1, 1], "right and wrong"),
        (["correct", "wrong"], [1, 2], [1, 1], "labelled 1 and 0"),
        ([0, 1, 2], [1, 2, 3], [1, 1, 1], "right and wrong"),
    ],
)
def test_what_cannot_be_ranked_is_refused(y, scores, groups, message):
    with pytest.raises(ValueError, match=message):
        mean_average_precision(y, scores, groups)
