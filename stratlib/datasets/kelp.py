"""The files of KeLP and SVM-Light-TK. Each reader yields a dict per example."""

import math
import re
from collections.abc import Callable, Container, Iterator

import numpy as np
import pandas as pd

from stratlib._support.source import Source
from stratlib.datasets.columns import Record, Records, column_name, parse_tree, words_of
from stratlib.tree import Tree

_ITEM = re.compile(r"\S+", re.ASCII)  # a word may hold a non-breaking space
_PART = re.compile(r"\s*+\|B([A-Z]++)(?::([^|]*+))?\|(.*?)\|E(?:\1|S|T|V|DV)\|")
_OPENS_PART = re.compile(r"\|B(?:S|T|V|DV|S?Q)[:|]")
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?")
_TARGET = re.compile(rf"(.+):({_NUMBER.pattern})")


def _number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"expected a finite number, got {text[:80]!r}")


def _sparse(field: str) -> dict[str, float]:
    pairs = [item.rpartition(":") for item in _ITEM.findall(field)]
    for name, colon, value in pairs:
        if not name:
            raise ValueError(f"expected feature:value, got {(colon + value)[:80]!r}")
    return {name: _number(value) for name, _, value in pairs}


def _dense(field: str) -> np.ndarray:
    return np.array([_number(item) for item in re.findall(r"[^\s,;]+", field)])


def _sequence(field: str) -> list[str]:
    tokens = re.findall(r"\(([^()]*+)\)|([^\s()]++)|([()])", field, re.ASCII)
    if any(stray for _, _, stray in tokens):
        raise ValueError("expected a sequence such as (a) (b)")
    return [bracketed.strip() or bare for bracketed, bare, _ in tokens]


_KINDS: dict[str, Callable[[str], object]] = {
    "S": str.strip,
    "T": parse_tree,
    "V": _sparse,
    "DV": _dense,
    "Q": _sequence,
    "SQ": _sequence,
}


def _kelp_parts(text: str, only: Container[str]) -> Record:
    parts: Record = {}
    position, count, text = 0, 0, text.rstrip()
    while position < len(text):
        match = _PART.match(text, position)
        if not match or _OPENS_PART.search(match[3]):
            raise ValueError("expected a label, then parts such as |BT:name| (A (b)) |ET|")
        kind, name = match[1], column_name(match[2] or str(count))
        position, count = match.end(), count + 1
        if only and name not in only:
            continue
        if kind not in _KINDS:
            raise ValueError(
                f"the part {name!r} is of the kind |B{kind}|, which is not supported: "
                "strings, trees, vectors and sequences are"
            )
        try:
            _add(parts, name, _KINDS[kind](match[3]))
        except ValueError as error:
            raise ValueError(f"{error} in the part {name!r}") from None
    return parts


def _add(record: Record, name: str, value: object) -> None:
    if name in record:
        raise ValueError(f"two parts are named {name!r}")
    record[name] = value


def _with_text(parts: Record) -> Record:
    """The parts with a `text`: the first string, or else the words of a tree or a sequence."""
    if "text" in parts and not isinstance(parts["text"], list):
        return parts
    for name, value in parts.items():
        if isinstance(value, str):
            return {"text": value} | {other: parts[other] for other in parts if other != name}
    for value in parts.values():
        if isinstance(value, Tree | list):
            words = Tree("", value) if isinstance(value, list) else value
            return parts | {"text": words_of(words)}
    return {"text": ""} | parts


def _kelp_pair(text: str, only: Container[str]) -> Record:
    """`|<| first |,| second |>|`, and then any parts of the pair as a whole."""
    inside, closed, shared = text.removeprefix("|<|").rpartition("|>|")
    if "|<|" in inside:
        raise ValueError("pairs of pairs are not supported")
    sides = inside.split("|,|")
    if not closed or len(sides) != 2:
        raise ValueError("expected a pair such as |<| |BS| a |ES| |,| |BS| b |ES| |>|")
    record = _kelp_parts(shared, only)
    for suffix, side in zip(("_a", "_b"), sides, strict=True):
        _, body = _split_labels(side)
        for name, value in _with_text(_kelp_parts(body, only)).items():
            _add(record, name + suffix, value)
    return record


def _split_labels(line: str) -> tuple[list[str], str]:
    labels, bar, body = line.partition("|")
    if not bar:
        raise ValueError("expected a label, then parts such as |BT:name| (A (b)) |ET|")
    return labels.split(), bar + body


def _classes(labels: list[str]) -> list[str]:
    return [label for label in labels if not _TARGET.fullmatch(label)]


def read_kelp(source: Source, only: Container[str] = ()) -> Records:
    """With `only`, other parts are skipped unread."""
    several = any(len(_classes(_split_labels(line)[0])) > 1 for line in source.filled_lines())
    for line in source.filled_lines():
        labels, body = _split_labels(line)
        is_pair = body.startswith("|<|")
        record = _kelp_pair(body, only) if is_pair else _with_text(_kelp_parts(body, only))
        if (classes := _classes(labels)) or several:
            _add(record, "label", tuple(classes) if several else classes[0])
        for target in filter(None, map(_TARGET.fullmatch, labels)):
            _add(record, column_name(target[1]), _number(target[2]))
        yield record


def _svmlight_lines(source: Source) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each example's label, trees and vectors, as written."""
    for line in source.filled_lines():
        if line.lstrip().startswith("#"):
            continue
        # scikit-learn starts a row that has none of several labels with a space.
        line = line if re.match(r" \w++:", line) else line.strip()
        label, rest = re.split(r"(?=[\s|]|$)", line, maxsplit=1)
        forest, _, vectors = rest.rpartition("|ET|")
        options, *trees = forest.split("|BT|")
        vectors, _, after = re.split(r"\s#", vectors)[0].partition("|EV|")
        label_fits = ":" not in label and (rest or all(map(_NUMBER.fullmatch, label.split(","))))
        options_fit = all(item.startswith(("cost:", "qid:", "sid:")) for item in options.split())
        if not (label_fits and options_fit) or after.strip() or "|BT|" in vectors:
            raise ValueError("expected a line such as +1 |BT| (A (b)) |ET| 1:0.5 |EV|")
        yield label, trees, f"{options} {vectors}".split("|BV|")


def _numbered(kind: str, position: int) -> str:
    return f"{kind}{position + 1}" if position else kind


def _tree_columns(fields: list[str], as_forest: bool) -> Record:
    names = [_numbered("tree", position) for position in range(len(fields))]
    trees = list(map(parse_tree, fields, names))
    if as_forest:
        forest = trees[0] if len(trees) == 1 else Tree("TEXT", trees)
        return {"text": " ".join(map(words_of, trees)), "tree": forest}
    return {"text": words_of(trees[0]) if trees else ""} | dict(zip(names, trees, strict=True))


def read_svmlight(source: Source) -> Records:
    """A first pass finds which columns the file needs, and what its labels mean."""
    labels, tree_counts, most_vectors, weighted = set(), set(), 1, False
    for label, trees, vectors in _svmlight_lines(source):
        labels.add(label.removeprefix("+").removesuffix(".0"))
        tree_counts.add(len(trees))
        most_vectors = max(most_vectors, len(vectors))
        weighted = weighted or " cost:" in vectors[0].replace("\t", " ")
    zero_is_unlabelled = labels == {"-1", "0", "1"}
    several = any("," in label for label in labels) or ("" in labels and len(labels) > 1)

    for label, trees, vectors in _svmlight_lines(source):
        record = _tree_columns(trees, as_forest=len(tree_counts) > 1)
        if several:
            record["label"] = label.split(",") if label else []
        elif label:
            record["label"] = pd.NA if zero_is_unlabelled and not float(label) else label
        vectors += [""] * (most_vectors - len(vectors))
        for position, field in enumerate(vectors):
            record[_numbered("vector", position)] = _sparse(field)
        features = record["vector"]
        features.pop("sid", None)
        if weighted:
            record["weight"] = features.pop("cost", 1.0)
        if "qid" in features:
            del features["qid"]
            record["group"] = re.findall(r"\sqid:\s*(\S+)", vectors[0])[0]  # exact, however long
        yield record
