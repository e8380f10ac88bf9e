"""The formats of the field, from plain lines to KeLP's. Each reader yields a dict per example."""

import html
import math
import re
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from itertools import chain, pairwise

import conllu
import numpy as np
import pandas as pd

from stratlib._support.source import Source, check_length, visible_files
from stratlib.datasets.columns import Record, Records, column_name, parse_tree, words_of
from stratlib.text.dependency import LAYOUTS, tree_from_conllu
from stratlib.tree import Tree

SEMEVAL = re.compile(
    r'(?i)"?(\d++)[" ]*+\t(?:[" \d]++\t)?'
    r'[" ]*+(positive|negative|neutral|objective(?:-or-neutral)?)[" ]*+\t(.*)'
)
_TREC = re.compile(r"\s*([A-Z]+):([a-z]+)\s(.*)")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_DATE_WORDS = "mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec utc gmt"
_DATE = re.compile(
    rf'(?i)(?=.*\d)(?:(?:{_DATE_WORDS.replace(" ", "|")})[a-z]*+|[ap]m|[-\d\s/.,:+"TZ]){{6,}}+'
)
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+?),?(?!\S)(?:\s++,(?!\S))?\s*+")
_NOT_ONE_TEXT = (".csv", ".tsv", ".jsonl", ".xlsx", ".parquet", ".conllu", ".klp")
_ITEM = re.compile(r"\S+", re.ASCII)  # a word may hold a non-breaking space
_PART = re.compile(r"\s*+\|B([A-Z]++)(?::([^|]*+))?\|(.*?)\|E(?:\1|S|T|V|DV)\|")
_OPENS_PART = re.compile(r"\|B(?:S|T|V|DV|S?Q)[:|]")
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?")
_TARGET = re.compile(rf"(.+):({_NUMBER.pattern})")


def read_folder(source: Source, needs_labels: bool) -> Records:
    """A subfolder for each class, and in it a file for each text; or just the files."""
    expected = "expected a folder with a subfolder for each class, and a file for each text"
    files = [file.relative_to(source.path) for file in visible_files(source.path)]
    in_classes = [file for file in files if len(file.parts) > 1]  # a README may lie beside them
    files = in_classes if in_classes or needs_labels else files
    if not files:
        raise ValueError(expected)
    source.name_place = lambda number: files[number - 1].as_posix()
    for source.line, file in enumerate(files, 1):
        member = Source(source.path / file, source.encoding)
        if len(file.parts) > 2 or member.suffix in _NOT_ONE_TEXT:
            raise ValueError(expected)
        text = ""
        for line in member.lines():
            text += line
            check_length(len(text))
        yield {"text": text, "file": file.name} | ({"label": file.parts[0]} if in_classes else {})


def read_text(source: Source) -> Records:
    last_filled = 0  # blank lines are held back, since those that end the file are not examples
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            for source.line in range(last_filled + 1, number + 1):
                yield {"text": line.rstrip("\n") if source.line == number else ""}
            last_filled = number


def read_labelled(source: Source) -> Records:
    for line in source.filled_lines():
        label, *text = line.split(maxsplit=1)
        yield {"text": "".join(text), "label": label}


def read_fasttext(source: Source) -> Records:
    several = any(len(_FASTTEXT_LABEL.findall(line)) > 1 for line in source.filled_lines())
    for line in source.filled_lines():
        if not (labels := _FASTTEXT_LABEL.findall(line)):
            raise ValueError("expected a line such as '__label__pos a fine film'")
        text = _FASTTEXT_LABEL.sub("", line)
        yield {"text": text, "label": tuple(labels) if several else labels[0]}


def read_trec(source: Source) -> Records:
    for line in source.filled_lines():
        if not (match := _TREC.fullmatch(line)):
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
        tweet, tab, last = text.rpartition("\t")
        if tab and _DATE.fullmatch(last):
            text = tweet.strip()
        if re.fullmatch(r'"(?:[^"]|"")*+"', text):
            text = text[1:-1].replace('""', '"')
        if text == "Not Available":
            source.dropped["not_available"] += 1
            continue
        text = html.unescape(_ESCAPES.sub(_unescape, text).replace('\\"', '"'))
        label = match[2].lower()
        label = "neutral" if label.startswith("objective") else label
        yield {"text": text, "label": label, "id": match[1]}


def read_relations(source: Source) -> Records:
    """SemEval-2010 Task 8: a numbered sentence in quotes, a line with its label, and a comment."""
    lines = source.filled_lines()
    for line in lines:
        start, (number, _, sentence) = source.line, line.partition("\t")
        label, comment = next(lines, ""), next(lines, "")
        source.line = start
        if not (number.isdigit() and comment.startswith("Comment")):
            raise ValueError("expected a numbered sentence, its label and a comment")
        yield {"text": sentence.strip().removeprefix('"').removesuffix('"'), "label": label}


def read_penn(source: Source) -> Records:
    lines: list[str] = []
    start = size = depth = depth_unescaped = 0
    numbered = chain(((source.line, line) for line in source.filled_lines()), [(0, "")])
    for (number, line), (_, following) in pairwise(numbered):
        if not lines:
            start, size, depth, depth_unescaped = number, 0, 0, 0
        lines.append(line)
        source.line, size = start, size + len(line)
        check_length(size)
        depth += _opened(re.sub(r"\\.", "", line))
        depth_unescaped += _opened(line)
        # In other programs' files a backslash escapes nothing, and the tree ends sooner.
        goes_on = following[:1] in (" ", "\t", ")")
        if depth <= 0 or not following or (depth_unescaped == 0 and not goes_on):
            label, bracket, rest = "\n".join(lines).partition("(")
            # Padding keeps the position in an error true to the line.
            tree = Tree.parse(" " * len(label) + bracket + rest)
            if len(label.split()) > 1:
                raise ValueError(f"expected one label, got {label.strip()[:80]!r}")
            labels = {"label": label} if label.strip() else {}
            yield {"text": words_of(tree), "tree": tree, **labels}
            lines = []


def _opened(line: str) -> int:
    return line.count("(") - line.count(")")


def _sentences(source: Source) -> Iterator[tuple[int, conllu.TokenList]]:
    lines: list[str] = []
    start = size = 0
    for line in map(str.strip, chain(source.lines(), [""])):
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
    group: list[conllu.TokenList] = []
    labels: Record = {}
    start, size, document = 0, 0, False
    for line, sentence in chain(_sentences(source), [(0, None)]):
        metadata = {} if sentence is None else sentence.metadata
        comments = {column_name(name): value for name, value in metadata.items()}
        opens = any(name.startswith("newdoc") for name in comments)
        if sentence is None or opens or label in comments or not document:
            if group:
                source.line = start
                is_parsed = any(word["head"] is not None for words in group for word in words)
                layouts = LAYOUTS if is_parsed else ()
                trees = {layout: tree_from_conllu(group, layout) for layout in layouts}
                yield {"text": " ".join(map(_sentence_text, group)), **labels, **trees}
            labels = {label: comments[label]} if label in comments else {}
            group, start, size, document = [], line, 0, opens and bool(labels)
        if sentence is not None:
            group.append(sentence)
            size += len(_sentence_text(sentence)) + 1
            check_length(size)


def _sentence_text(sentence: conllu.TokenList) -> str:
    words = (word["form"] for word in sentence if isinstance(word["id"], int))
    return sentence.metadata.get("text") or " ".join(words)


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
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
    trees = list(map(parse_tree, fields, names, strict=True))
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
