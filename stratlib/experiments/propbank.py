"""PropBank over NLTK's sample of the treebank: propositions, and their candidate arguments."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple
from xml.etree import ElementTree

from stratlib import Tree, read_examples
from stratlib.datasets import corpus_folder

_HEAD_TAGS = {"NP": ("N",), "VP": ("V", "MD", "TO"), "S": ("VP",), "ADJP": ("JJ",), "ADVP": ("RB",)}


class Sentence:
    """A treebank tree whose nodes are numbered in preorder.

    Function tags (NP-SBJ, PP-TMP) and empty elements are hidden from the features: they come
    close to giving the roles away, and parsers do not produce them.
    """

    def __init__(self, tree: Tree) -> None:
        self.parent = tree.parents()
        self.terminals = [node - 1 for node, arity in enumerate(tree.arities) if not arity]
        self.tag = [re.sub(r"(?<=\w)[-=|].+", "", label) for label in tree.labels]
        self.word = {
            node: tree.labels[node + 1].lower()
            for node in self.terminals
            if tree.labels[node] != "-NONE-"
        }
        self.nodes = sorted({above for node in self.word for above in self.upwards(node)})
        self.children = defaultdict(list)
        for node in self.nodes[1:]:
            self.children[self.parent[node]].append(node)
        self.head: dict[int, int] = {}
        for node in reversed(self.nodes):
            self.head[node] = node if node in self.word else self.head[self._head_child(node)]

    def _head_child(self, node: int) -> int:
        """A rough head rule: the last noun of a noun phrase, else the first child that fits."""
        children, wanted = self.children[node], _HEAD_TAGS.get(self.tag[node], ("",))
        if self.tag[node] == "NP" and self.tag[children[0]] != "NP":
            children = children[::-1]
        return next((c for c in children if self.tag[c].startswith(wanted)), children[0])

    def headword(self, node: int) -> str:
        return self.word[self.head[node]]

    def text(self, top: int = 0) -> str:
        """The words under a node."""
        return " ".join(word for node, word in self.word.items() if top in self.upwards(node))

    def upwards(self, node: int) -> list[int]:
        """The node, its parent, and so on to the root."""
        line = [node]
        while self.parent[line[-1]] >= 0:
            line.append(self.parent[line[-1]])
        return line

    def pointed_at(self, pointer: str) -> list[int]:
        """The nodes with words among those of a chain or split argument, such as `0:2*17:0`."""
        pairs = re.findall(r"(\d+):(\d+)", pointer)
        nodes = [self.upwards(self.terminals[int(at)])[int(height)] for at, height in pairs]
        return [node for node in nodes if node in self.head]

    def join(self, node: int, verb: int) -> tuple[list[int], int, list[int]]:
        """The nodes on the way up from `node`, where it meets `verb`, and on the way down to it."""
        line, spine = self.upwards(node), self.upwards(verb)
        top = next(above for above in line if above in spine)
        return line[: line.index(top)], top, spine[: spine.index(top)][::-1]


class Proposition(NamedTuple):
    """One use of a verb, with its sense and its arguments."""

    document: str
    sentence: Sentence
    verb: int
    lemma: str
    sense: str
    roles: dict[int, str]  # by node
    numbered: frozenset[str]  # the numbered roles present, those of empty elements included

    def tree(self, candidate: int) -> Tree:
        """The branches that join a node to the verb, marked, with their siblings as bare labels."""
        s = self.sentence
        up, top, down = s.join(candidate, self.verb)
        marks = dict.fromkeys(up, "-a") | dict.fromkeys(down, "-v") | {top: ""}

        def below(node: int) -> Tree:
            if node in (candidate, self.verb):
                mark, word = (
                    ("VERB", self.lemma) if node == self.verb else ("ARG", s.headword(node))
                )
                return Tree(mark, [Tree(s.tag[node], [word])])
            children = s.children[node] if node in marks else []
            return Tree(s.tag[node] + marks.get(node, ""), map(below, children))

        return below(top)


def documents() -> list[str]:
    return sorted(path.name for path in corpus_folder("treebank").glob("combined/*.mrg"))


def propositions(wanted: Iterable[str]) -> Iterator[Proposition]:
    folder = corpus_folder("treebank") / "combined"
    sentences = {name: [*map(Sentence, read_examples(folder / name).tree)] for name in wanted}
    for line in (corpus_folder("propbank") / "prop.txt").read_text("ascii").splitlines():
        path, number, terminal, _, roleset, _, *arguments = line.split()
        if (document := path.rpartition("/")[2]) not in sentences:
            continue
        sentence = sentences[document][int(number)]
        roles: dict[int, str] = {}
        for pointer, role in re.findall(r"(\S+?)-(ARGM-[A-Z]+|ARG\w)", " ".join(arguments)):
            roles |= dict.fromkeys(sentence.pointed_at(pointer), role)
        numbered = frozenset(re.findall(r"-ARG(\d)", line))
        verb = sentence.terminals[int(terminal)]
        lemma, sense = roleset.split(".")
        yield Proposition(document, sentence, verb, lemma, sense, roles, numbered)


@cache
def allowed_roles(lemma: str) -> dict[str, set[str]]:
    """The roles that each sense of a verb takes, according to its frame file."""
    path = corpus_folder("propbank") / "frames" / f"{lemma}.xml"
    rolesets = ElementTree.parse(path).iter("roleset") if path.is_file() else []
    return {s.attrib["id"].split(".")[1]: {r.attrib["n"] for r in s.iter("role")} for s in rolesets}
