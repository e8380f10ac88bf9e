"""PropBank over the treebank sample: propositions, candidate arguments, features and scores."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stratlib import Tree, read_examples
from stratlib.datasets import corpus_folder
from stratlib.report import bootstrap

_HEAD_TAGS = {"NP": ("N",), "VP": ("V", "MD", "TO"), "S": ("VP",), "ADJP": ("JJ",), "ADVP": ("RB",)}
_AUXILIARIES = {"be", "been", "being", "am", "is", "are", "was", "were", "get", "gets", "got"}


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


class Proposition(NamedTuple):
    """One use of a verb, with its sense and its arguments."""

    document: str
    sentence: Sentence
    verb: int
    lemma: str
    sense: str
    roles: dict[int, str]  # by node
    numbered: frozenset[str]  # the numbered roles present, those of empty elements included


@cache
def _sentences(path: Path) -> list[Sentence]:
    return [Sentence(tree) for tree in read_examples(path).tree]


def documents() -> list[str]:
    return sorted(path.name for path in corpus_folder("treebank").glob("combined/*.mrg"))


def propositions(wanted: Iterable[str]) -> Iterator[Proposition]:
    folder, wanted = corpus_folder("treebank") / "combined", set(wanted)
    for line in (corpus_folder("propbank") / "prop.txt").read_text("ascii").splitlines():
        path, number, terminal, _, roleset, _, *arguments = line.split()
        if (document := path.rpartition("/")[2]) not in wanted:
            continue
        sentence = _sentences(folder / document)[int(number)]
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


def sense_table(found: list[Proposition]) -> pd.DataFrame:
    """A row for each verb: its sense, its roles, the words near it and its verb phrase."""
    rows = []
    for p in found:
        s, order = p.sentence, list(p.sentence.word)
        at, phrase = order.index(p.verb), s.children[s.parent[p.verb]]
        rows.append(
            {
                "document": p.document,
                "lemma": p.lemma,
                "sense": p.sense,
                "numbered": p.numbered,
                "verb": [p.lemma],
                "roles": [*sorted(p.numbered), "".join(sorted(p.numbered))],
                "window": [s.word[node] for node in order[max(at - 3, 0) : at + 5]],
                "phrase": Tree("VP", [_headed(s, child) for child in phrase]),
            }
        )
    return pd.DataFrame(rows)


def sense_baselines(known: pd.DataFrame, unknown: pd.DataFrame) -> dict[str, np.ndarray]:
    """Three guesses at the senses of one `sense_table`, from their frequency in another."""
    ranked = {lemma: list(own.value_counts().index) for lemma, own in known.groupby("lemma").sense}

    def possible(lemma: str, numbered: frozenset[str]) -> str:
        allowed = allowed_roles(lemma)
        senses = [*ranked.get(lemma, []), *allowed, "01"]
        return next((s for s in senses if s in allowed and numbered <= allowed[s]), senses[0])

    return {
        "most frequent sense": np.array([ranked.get(lemma, ["01"])[0] for lemma in unknown.lemma]),
        "always 01": np.full(len(unknown), "01"),
        "most frequent possible sense": np.array([*map(possible, unknown.lemma, unknown.numbered)]),
    }


def _headed(s: Sentence, node: int) -> Tree:
    return Tree(s.tag[node], [s.word[s.head[node]]])


def candidate_table(found: list[Proposition], arguments_only: bool = False) -> pd.DataFrame:
    """A row for each verb and each node that does not hold it. `role` is "" for most."""
    rows = []
    for p in found:
        s, spine = p.sentence, p.sentence.upwards(p.verb)
        before = [word for node, word in s.word.items() if node < p.verb][-3:]
        passive = s.tag[p.verb] == "VBN" and (
            not _AUXILIARIES.isdisjoint(before) or {"has", "have", "had"}.isdisjoint(before)
        )
        voice = "passive" if passive else "active"
        for node in p.roles if arguments_only else s.nodes:
            if node not in spine:
                line = s.upwards(node)
                top = next(above for above in line if above in spine)
                left, right = line[: line.index(top)], spine[: spine.index(top)]
                described = _features(p, voice, left, top, right), _tree(p, left, top, right)
                rows.append((p.document, p.roles.get(node, ""), *described))
    return pd.DataFrame(rows, columns=["document", "role", "features", "tree"])


def _features(p: Proposition, voice: str, up: list[int], top: int, down: list[int]) -> str:
    """After Gildea and Jurafsky (2002) and Xue and Palmer (2004); separated by spaces."""
    s, node = p.sentence, up[0]
    kind, head, side = s.tag[node], s.head[node], f"{node < p.verb},{voice}"
    rise = "^".join(s.tag[n] for n in [*up, top])
    fall = "!".join(s.tag[n] for n in down[:0:-1])
    frame = ",".join(s.tag[n] for n in s.children[s.parent[p.verb]])
    last = s.word[s.head[(s.children[node] or [node])[-1]]]
    return (
        f"path={rise}!{fall} rise={rise} steps={len(up)},{len(down)} up={len(up)} kind={kind} "
        f"side={side} kind+side={kind},{side} head={s.word[head]} tag={s.tag[head]} last={last} "
        f"verb={p.lemma} verb+kind={p.lemma},{kind},{side} verb+head={p.lemma},{s.word[head]} "
        f"frame={frame},{kind},{side}"
    )


def _tree(p: Proposition, up: list[int], top: int, down: list[int]) -> Tree:
    """The branches that join candidate and verb, marked, with their siblings as bare labels."""
    s = p.sentence
    marks = dict.fromkeys(up, "-a") | dict.fromkeys(down, "-v") | {top: ""}
    labels, arities, waiting = [], [], [top]
    while waiting:
        node = waiting.pop()
        if node == up[0]:
            labels += ["ARG", s.tag[node], s.word[s.head[node]]]
            arities += [1, 1, 0]
        elif node == p.verb:
            labels += ["VERB", s.tag[node], p.lemma]
            arities += [1, 1, 0]
        else:
            children = s.children[node] if node in marks else []
            labels.append(s.tag[node] + marks.get(node, ""))
            arities.append(len(children))
            waiting += reversed(children)
    return Tree.from_preorder(labels, arities)


def scores(document: ArrayLike, truth: ArrayLike, systems: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """Precision, recall and F1 in points, and each F1's lead over the first system's.

    An empty or false label means no answer. The lead's 95% interval resamples whole documents, as
    the examples of one document are not independent.
    """
    counts = {name: _counts(document, truth, answers) for name, answers in systems.items()}
    first, rows = next(iter(counts.values())), {}
    for name, own in counts.items():
        right, given, due = own.sum(axis=0)
        lead = bootstrap(partial(_lead, own, first), len(own))
        rows[name] = (
            100 * right / max(given, 1),
            100 * right / due,
            200 * right / (given + due),
            *lead,
        )
    columns = ["Precision", "Recall", "F1", "Lead", "from", "to"]
    return pd.DataFrame(rows, columns).T.rename_axis("System")


def _counts(document: ArrayLike, truth: ArrayLike, answers: ArrayLike) -> np.ndarray:
    """For each document, the answers that are right, that were given, and that were due."""
    truth, answers = np.asarray(truth), np.asarray(answers)
    given, due = answers.astype(bool), truth.astype(bool)
    flags = pd.DataFrame({"right": due & (answers == truth), "given": given, "due": due})
    return flags.groupby(np.asarray(document)).sum().to_numpy()


def _lead(ours: np.ndarray, theirs: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    def f1(counts: np.ndarray) -> np.ndarray:
        right, given, due = (drawn @ counts).T
        return 200 * right / np.maximum(given + due, 1)

    return f1(ours) - f1(theirs)
