"""Pairs of texts as pairs of trees, with their shared words marked."""

import numpy as np

from stratlib._support.inputs import check_choice
from stratlib._support.pair_inputs import Pairs, as_text_pairs
from stratlib.text.dependency import Parse, Word, build_tree
from stratlib.text.trees import DependencyTrees

_CONTENT_LETTERS = "nvjrc"  # nouns, verbs, adjectives, adverbs and numbers
_FUNCTION_RELATIONS = ("aux", "auxpass", "aux:pass", "cop", "cc")
_LIGHT_VERBS = ("be::v", "have::v", "do::v")


class PairTrees(DependencyTrees):
    """Pairs of texts to pairs of dependency trees, for `PairKernel`.

    A noun, verb, adjective, adverb or number whose lemma is in both texts gets `REL-` before its
    tag and its relation. A tree kernel can then learn where the shared words lie, whichever words
    they are. Each distinct text is parsed once, however many pairs it is in.

    Parameters
    ----------
    layout : {"grct", "lct"}, default="grct"
        As in `DependencyTrees`. Its "loct" has no tags, and so could not show the marks.
    parser, language, model, cache
        As in `DependencyTrees`.

    See Also
    --------
    PairText : How pairs are given.

    Examples
    --------
    >>> ((a, b),) = PairTrees(cache=False).transform([("The cats sleep", "A cat ran")])
    >>> print(a)
    (root (REL-nsubj (det (DT the::d)) (REL-NNS cat::n)) (VBP sleep::v))
    """

    def transform(self, X: Pairs) -> np.ndarray:
        """An array with a row for each pair, and two columns of trees."""
        check_choice("layout", self.layout, ("grct", "lct"))
        firsts, seconds = as_text_pairs(X)
        parses = self.parses(firsts + seconds)
        trees = np.empty((len(firsts), 2), object)
        for row, (a, b) in enumerate(zip(parses, parses[len(firsts) :], strict=False)):
            shared = _content_lemmas(a) & _content_lemmas(b)
            trees[row] = [build_tree(_marked(parse, shared), self.layout) for parse in (a, b)]
        return trees


def _content_lemma(word: Word) -> str | None:
    lexeme, _, _, relation = word
    lemma, _, letter = lexeme.rpartition("::")
    is_function_word = relation in _FUNCTION_RELATIONS or lexeme in _LIGHT_VERBS
    return lemma if letter in _CONTENT_LETTERS and not is_function_word else None


def _content_lemmas(parse: Parse) -> set[str]:
    return {lemma for sentence in parse for word in sentence if (lemma := _content_lemma(word))}


def _marked(parse: Parse, shared: set[str]) -> Parse:
    def mark(word: Word) -> Word:
        lexeme, tag, head, relation = word
        if _content_lemma(word) in shared:
            return lexeme, f"REL-{tag}", head, f"REL-{relation}"
        return word

    return [list(map(mark, sentence)) for sentence in parse]
