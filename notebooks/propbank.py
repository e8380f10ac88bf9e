"""PropBank over the treebank sample: propositions, candidate arguments, features and scores."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from stratlib import Tree, read_examples
from stratlib.datasets import corpus_folder

_HEAD_TAGS = {"NP": "N", "VP": ("V", "MD", "TO"), "S": "VP", "ADJP": "JJ", "ADVP": "RB"}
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
        self.head = {}
        for node in reversed(self.nodes):
            self.head[node] = node if node in self.word else self.head[self._head_child(node)]

    def _head_child(self, node: int) -> int:
        """A rough head rule: the last noun of a noun phrase, else the first child that fits."""
        children, wanted = self.children[node], _HEAD_TAGS.get(self.tag[node], "")
        if self.tag[node] == "NP" and self.tag[children[0]] != "NP":
            children = children[::-1]
        return next((c for c in children if self.tag[c].startswith(wanted)), children[0])

    def upwards(self, node: int) -> list[int]:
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
        sentence, roles = _sentences(folder / document)[int(number)], {}
        for pointer, role in re.findall(r"(\S+?)-(ARGM-[A-Z]+|ARG\w)", " ".join(arguments)):
            roles |= dict.fromkeys(sentence.pointed_at(pointer), role)
        numbered = frozenset(re.findall(r"-ARG(\d)", line))
        verb = sentence.terminals[int(terminal)]
        yield Proposition(document, sentence, verb, *roleset.split("."), roles, numbered)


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
        at = order.index(p.verb)
        rows.append(
            {"document": p.document, "lemma": p.lemma, "sense": p.sense, "numbered": p.numbered}
            | {"verb": [p.lemma], "frame": [*sorted(p.numbered), "".join(sorted(p.numbered))]}
            | {"window": [s.word[node] for node in order[max(at - 3, 0) : at + 5]]}
            | {"phrase": Tree("VP", [_headed(s, c) for c in s.children[s.parent[p.verb]]])}
        )
    return pd.DataFrame(rows)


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


def scores(
    document: pd.Series, truth: np.ndarray, systems: dict, seed: int, resamples: int = 2000
) -> pd.DataFrame:
    """Precision, recall and F1 in points, and each F1 minus the first system's.

    An empty or false label means no answer. The 95% intervals resample whole documents, as the
    examples of one document are not independent.
    """
    truth, (groups, names) = np.asarray(truth), pd.factorize(document)
    draws = np.random.default_rng(seed).multinomial(
        len(names), np.full(len(names), 1 / len(names)), resamples
    )
    weights, rows, first = np.vstack([np.ones(len(names)), draws]), {}, None
    for name, predicted in systems.items():
        predicted = np.asarray(predicted)
        given, due = predicted.astype(bool), truth.astype(bool)
        right, given, due = (
            weights @ np.bincount(groups, flags)
            for flags in (due & (predicted == truth), given, due)
        )
        f1 = 200 * right / np.maximum(given + due, 1)
        first = f1 if first is None else first
        rows[name] = [100 * right[0] / max(given[0], 1), 100 * right[0] / due[0]]
        for values in f1, f1 - first:
            rows[name] += [values[0], *np.quantile(values[1:], [0.025, 0.975])]
    columns = ["precision", "recall", "F1", "low", "high", "gain", "gain low", "gain high"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("system")
