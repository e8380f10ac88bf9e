"""Whether a candidate has something like an answer close to the question's words."""

import numpy as np
from scipy.ndimage import distance_transform_cdt
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from stratlib._support.costs import spend
from stratlib._support.pair_inputs import Pairs, as_text_pairs
from stratlib.text.pairs import stem, words_of
from stratlib.text.tokens import TextTransformer

_DECAY = 0.9


class AnswerNearness(TextTransformer):
    """English questions with candidate answers to dicts, for scikit-learn's `DictVectorizer`.

    The nearness of a place in the candidate is the mean, over the question's words, of 0.9 to the
    power of their distance from it. An absent word counts 0, and scikit-learn's stop words are left
    out. The features are the greatest nearness of any word, of a number, and of a name that the
    question lacks. The last two are named after the question's opening, so a model can learn that
    "when" asks for a number.

    Examples
    --------
    >>> (features,) = AnswerNearness().transform([("When was Emma?", "It was Emma in 1815.")])
    >>> features["when: number"], features["when was: name"]
    (0.81, 0.0)
    """

    def transform(self, X: Pairs) -> list[dict[str, float]]:
        """A dict for each pair."""
        questions, candidates = as_text_pairs(X)
        spend(work=0.4 * sum(map(len, questions + candidates)))
        return list(map(_features, questions, candidates))


def _features(question: str, candidate: str) -> dict[str, float]:
    asked, words = words_of(question.lower()), words_of(candidate)
    wanted = {stem(word) for word in asked if word not in ENGLISH_STOP_WORDS}
    stems, places = np.array(list(map(stem, words))), np.arange(len(words))
    near = np.zeros(len(words))
    for shared in sorted(wanted.intersection(stems)):
        near += _DECAY ** distance_transform_cdt(stems != shared) / len(wanted)
    kinds = {
        "number": [n for n in places if words[n][0].isdigit()],
        "name": [n for n in places[1:] if words[n][0].isupper() and stems[n] not in wanted],
    }
    features = {"any word": float(near.max(initial=0))}
    for opening in (asked[:1], asked[:2]):
        for kind, found in kinds.items():
            features[f"{' '.join(opening)}: {kind}"] = float(near[found].max(initial=0))
    return features
