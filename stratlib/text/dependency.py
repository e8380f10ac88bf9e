"""Dependency parses, and the tree layouts of Croce, Moschitti and Basili (2011)."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from stratlib._support.inputs import check_choice
from stratlib.tree import Tree

if TYPE_CHECKING:
    import conllu
    from spacy.tokens import Doc, Token
    from stanza.models.common.doc import Sentence

LAYOUTS = ("grct", "lct", "loct")

# Lexeme, tag, head and relation. Heads count from 1 within the sentence; a root's is 0.
type Word = tuple[str, str, int, str]
type Field = str | None
type Text = str | tuple[str, ...]  # raw, or the tokens that a parser must keep as they are
type Parse = Sequence[Sequence[Word]]

_PENN_TAGS = frozenset(
    """CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH
    VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB . , : `` '' $ # -LRB- -RRB-""".split()  # noqa: SIM905
)
# The initial of the Penn tag that each universal tag stands for.
_LETTERS = {"ADJ": "j", "ADP": "i", "ADV": "r", "AUX": "v", "INTJ": "u", "NUM": "c"}
_LETTERS |= {"PART": "t", "PROPN": "n", "PUNCT": ".", "SCONJ": "i", "X": "f"}
_LETTERS |= {tag: tag[0].lower() for tag in ("CCONJ", "DET", "NOUN", "PRON", "SYM", "VERB")}


def make_word(
    form: str, lemma: Field, upos: Field, xpos: Field, head: int, relation: Field
) -> Word:
    """A word from its CoNLL-U fields, where None, "" and "_" all mean that one is not given."""
    lemma, upos, xpos, relation = [
        None if field == "_" else field for field in (lemma, upos, xpos, relation)
    ]
    tag = xpos or upos or "X"
    letter = tag[0].lower()
    if tag not in _PENN_TAGS:
        letter = _LETTERS.get(upos or tag, letter)
    return f"{(lemma or form).lower()}::{letter}", tag, head, (relation or "dep").lower()


def build_tree(sentences: Parse, layout: str) -> Tree:
    """One text's parse as a tree. Several sentences, or none, hang under a node `TEXT`."""
    check_choice("layout", layout, LAYOUTS)
    nodes: list[tuple[str, int]] = []
    roots = sum(_add_sentence(nodes, words, layout) for words in sentences)
    if roots != 1:
        nodes.insert(0, ("TEXT", roots))
    return Tree.from_preorder(*zip(*nodes, strict=True))


def _add_sentence(nodes: list[tuple[str, int]], words: Sequence[Word], layout: str) -> int:
    """Append each node's label and arity in preorder, and return the number of roots."""
    dependents: list[list[int]] = [[] for _ in range(len(words) + 1)]
    for number, (lexeme, _, head, _) in enumerate(words, 1):
        if head is None or not 0 <= head <= len(words):
            raise ValueError(f"word {number} ({lexeme}) has no head in its sentence: got {head}")
        dependents[head].append(number)
    # A positive number opens that word; its negative stands for the word's own tag and leaf.
    waiting, reached = dependents[0][::-1], 0
    while waiting:
        number = waiting.pop()
        lexeme, tag, _, relation = words[abs(number) - 1]
        if number < 0:
            nodes += [(tag, 1), (lexeme, 0)] if layout == "grct" else [(tag, 0), (relation, 0)]
            continue
        reached += 1
        children = dependents[number]
        if layout == "grct":
            nodes.append((relation, len(children) + 1))
            children = sorted([*children, -number], key=abs)
        elif layout == "lct":
            nodes.append((lexeme, len(children) + 2))
            children = [*children, -number]
        else:
            nodes.append((lexeme, len(children)))
        waiting += reversed(children)
    if reached < len(words):
        raise ValueError(f"the heads of the sentence that begins {words[0][0]} form a cycle")
    return len(dependents[0])


def tree_from_conllu(sentences: Iterable["conllu.TokenList"], layout: str) -> Tree:
    """The basic tree of one text's sentences, without token ranges and empty nodes.

    Parameters
    ----------
    sentences : iterable of conllu.TokenList
        The text's sentences, as `conllu.parse` gives them. Several hang under a node `TEXT`.
    layout : {"grct", "lct", "loct"}
        As in `DependencyTrees`.

    Examples
    --------
    >>> import conllu
    >>> sentences = conllu.parse("1  Stop  stop  VERB  VB  _  0  root  _  _")
    >>> print(tree_from_conllu(sentences, "grct"))
    (root (VB stop::v))
    """
    parse = []
    for sentence in sentences:
        words = [token for token in sentence if isinstance(token["id"], int)]
        if [token["id"] for token in words] != list(range(1, len(words) + 1)):
            raise ValueError("the words of a sentence must be numbered 1, 2, 3 and so on")
        fields = "form", "lemma", "upos", "xpos", "head", "deprel"
        parse.append([make_word(*map(token.get, fields)) for token in words])
    return build_tree(parse, layout)


def parse_from_stanza(sentences: Iterable["Sentence"]) -> Parse:
    """The parse in the sentences of a stanza `Document`."""
    return [
        [make_word(w.text, w.lemma, w.upos, w.xpos, w.head, w.deprel) for w in sentence.words]
        for sentence in sentences
    ]


def parse_from_spacy(document: "Doc") -> Parse:
    """The parse in a spaCy `Doc`."""

    def word(token: "Token", start: int) -> Word:
        head = 0 if token.head.i == token.i else token.head.i - start + 1
        return make_word(token.text, token.lemma_, token.pos_, token.tag_, head, token.dep_)

    return [[word(token, span.start) for token in span] for span in document.sents]
