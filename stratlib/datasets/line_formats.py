"""The line and tree formats of the field. Each reader yields a dict per example."""

import html
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from stratlib._support.source import Source, check_length, visible_files
from stratlib.datasets.columns import Record, Records, column_name, words_of
from stratlib.text.dependency import LAYOUTS, tree_from_conllu
from stratlib.tree import Tree

if TYPE_CHECKING:
    from conllu import TokenList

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
            yield {"text": words_of(tree), "tree": tree} | (
                {"label": label} if label.strip() else {}
            )
            lines = []


def _opened(line: str) -> int:
    return line.count("(") - line.count(")")


def _sentences(source: Source) -> Iterator[tuple[int, "TokenList"]]:
    import conllu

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
    group: list[TokenList] = []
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


def _sentence_text(sentence: "TokenList") -> str:
    words = (word["form"] for word in sentence if isinstance(word["id"], int))
    return sentence.metadata.get("text") or " ".join(words)
