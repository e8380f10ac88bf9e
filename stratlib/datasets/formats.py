"""The line and tree formats of the field. Each reader yields a dict per example."""

import html
import math
import re
from collections.abc import Container, Iterator
from itertools import chain
from typing import Any

import numpy as np

from stratlib.datasets.source import Source, check_length
from stratlib.datasets.tables import Records, column_name
from stratlib.text.dependency import LAYOUTS, tree_from_conllu
from stratlib.tree import Tree

TREC = re.compile(r"\s*([A-Z]+):([a-z]+)\s(.*)")
SEMEVAL = re.compile(
    r'(\d+)\t(?:\d+\t)?"?(positive|negative|neutral|objective(?:-OR-neutral)?)"?\t(.*)'
)
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_KELP_MARK = re.compile(r"\|([BE](?:S|T|V|DV|SQ|G))(?::([^|]*))?\|")


def read_text(source: Source) -> Records:
    blanks = 0  # held back, since those that end the file are not examples
    for line in source:
        if line.strip():
            yield from ({"text": ""} for _ in range(blanks))
            yield {"text": line}
        blanks = 0 if line.strip() else blanks + 1


def read_trec(source: Source) -> Records:
    for line in source.filled_lines():
        if not (match := TREC.fullmatch(line)):
            raise ValueError("expected a line such as 'NUM:date When was it ?'")
        yield {"text": match[3], "label": match[1], "fine": f"{match[1]}:{match[2]}"}


def _unescape(match: re.Match) -> str:
    return bytes.fromhex(match[0].replace("\\u", "")).decode("utf-16-be", "replace")


def read_semeval(source: Source) -> Records:
    # Split by line, never by quote: many tweets open one and do not close it.
    for line in source.filled_lines():
        if not (match := SEMEVAL.fullmatch(line.lstrip())):
            raise ValueError("expected an id, positive, negative or neutral, and a text, with tabs")
        text = match[3].strip()
        if re.fullmatch(r'"(?:[^"]|"")*+"', text):
            text = text[1:-1].replace('""', '"')
        if text == "Not Available":
            source.dropped["not_available"] += 1
            continue
        text = html.unescape(_ESCAPES.sub(_unescape, text).replace('\\"', '"'))
        label = "neutral" if match[2].startswith("objective") else match[2]
        yield {"text": text, "label": label, "id": match[1]}


def _label(field: str) -> dict[str, Any]:
    if len(field.split()) > 1:
        raise ValueError(f"expected one label, got {field.strip()[:80]!r}")
    return {"label": field.strip()} if field.strip() else {}


def read_penn(source: Source) -> Records:
    lines: list[str] = []
    depth = size = start = 0
    for line in chain(source.filled_lines(), [""]):
        if not lines:
            start, size = source.line, 0
        lines.append(line)
        bare = re.sub(r"\\.", "", line)
        depth += bare.count("(") - bare.count(")")
        source.line, size = start, size + len(line)
        check_length(size)
        if lines != [""] and (depth <= 0 or not line):
            label, bracket, rest = "\n".join(lines).partition("(")
            # Padding keeps the position in an error true to the line.
            yield {"tree": Tree.parse(" " * len(label) + bracket + rest), **_label(label)}
            lines, depth = [], 0


def _number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"expected a finite number, got {text[:80]!r}")


def _sparse(field: str) -> dict[str, float]:
    pairs = [item.rpartition(":") for item in field.split()]
    for name, colon, value in pairs:
        if not name:
            raise ValueError(f"expected feature:value, got {(colon + value)[:80]!r}")
    return {name: _number(value) for name, _, value in pairs}


def _dense(field: str) -> np.ndarray:
    return np.array([_number(item) for item in field.replace(",", " ").split()])


def parse_tree(name: str, field: str) -> Tree:
    try:
        return Tree.parse(field.strip() or "()")
    except ValueError as error:
        raise ValueError(f"{error} of {name!r}") from None


def read_kelp(source: Source, only: Container[str] = ()) -> Records:
    for line in source.filled_lines():
        if "|<|" in line:
            raise ValueError("pairs of examples are not supported")
        label, *parts = _KELP_MARK.split(line)
        marks, names, fields = parts[::3], parts[1::3], parts[2::3]
        sides = "".join(mark[0] for mark in marks)
        if not marks or sides != "BE" * (len(marks) // 2) or "".join(fields[1::2]).strip():
            raise ValueError("expected a label, then parts such as |BT:name| (A (b)) |ET|")
        record = _label(label)
        for mark, name, field in zip(marks[::2], names[::2], fields[::2], strict=True):
            name = column_name(name or str(len(record.keys() - {"label"})))
            if only and name not in only:
                continue
            if name in record:
                raise ValueError(f"two parts are named {name!r}")
            if mark == "BT":
                record[name] = parse_tree(name, field)
            else:
                record[name] = {"BV": _sparse, "BDV": _dense}.get(mark, str.strip)(field)
        yield record


def read_svmlight(source: Source) -> Records:
    for line in source.filled_lines():
        if line.lstrip().startswith("#"):
            continue
        label, rest = re.split(r"(?=[\s|]|$)", line.strip(), maxsplit=1)
        forest, _, vectors = rest.rpartition("|ET|")
        before, *trees = forest.split("|BT|")
        vectors, _, after = re.split(r"\s#", vectors)[0].partition("|EV|")
        if before.strip() or after.strip() or "|BT|" in vectors or ":" in label:
            raise ValueError("expected a line such as +1 |BT| (A (b)) |ET| 1:0.5 |EV|")
        record = _label(label)
        for kind, fields in (("tree", trees), ("vector", vectors.split("|BV|"))):
            for number, field in enumerate(fields, 1):
                name = kind if number == 1 else f"{kind}{number}"
                record[name] = parse_tree(name, field) if kind == "tree" else _sparse(field)
        record["vector"].pop("qid", None)
        yield record


def _sentences(source: Source) -> Iterator[tuple[int, Any]]:
    import conllu

    lines: list[str] = []
    start = size = 0
    for line in map(str.strip, chain(source, [""])):
        if line:
            start, size = (start, size + len(line)) if lines else (source.line, len(line))
            check_length(size)
            if not line.startswith("#") and line.count("\t") != 9:
                raise ValueError("a CoNLL-U word needs 10 fields, with tabs between them")
            lines.append(line)
        elif lines and not lines[-1].startswith("#"):
            source.line = start
            try:
                sentence = conllu.parse_token_and_metadata("\n".join(lines))
            except conllu.exceptions.ParseException as error:
                raise ValueError(f"in the sentence that starts here: {error}") from None
            yield start, sentence
            lines = []


def read_conllu(source: Source, label: str) -> Records:
    """An example is a sentence, or a document whose first sentence alone carries the label."""
    group: list = []
    labels: dict[str, Any] = {}
    start, size, document = 0, 0, False
    for line, sentence in chain(_sentences(source), [(0, None)]):
        metadata = {} if sentence is None else sentence.metadata
        comments = {column_name(name): value for name, value in metadata.items()}
        opens = any(name.startswith("newdoc") for name in comments)
        if sentence is None or opens or label in comments or not document:
            if group:
                source.line = start
                trees = {layout: tree_from_conllu(group, layout) for layout in LAYOUTS}
                yield {"text": " ".join(map(_sentence_text, group)), **labels, **trees}
            labels = {label: comments[label]} if label in comments else {}
            group, start, size, document = [], line, 0, opens and bool(labels)
        if sentence is not None:
            group.append(sentence)
            size += len(_sentence_text(sentence)) + 1
            check_length(size)


def _sentence_text(sentence: Any) -> str:
    words = (word["form"] for word in sentence if isinstance(word["id"], int))
    return sentence.metadata.get("text") or " ".join(words)
