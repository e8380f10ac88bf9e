"""A user's examples, from any supported format to a DataFrame."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from itertools import batched, islice
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from stratlib.datasets import formats, tables
from stratlib.datasets.source import Source
from stratlib.datasets.tables import TREE_COLUMNS, Records, column_name
from stratlib.inputs import check_choice, check_number
from stratlib.parallel import progress
from stratlib.tree import Tree

_TABLES = {
    "csv": tables.read_delimited,
    "tsv": tables.read_delimited,
    "jsonl": tables.read_jsonl,
    "xlsx": tables.read_xlsx,
}
_LINES: dict[str, Any] = {
    "text": formats.read_text,
    "trec": formats.read_trec,
    "semeval": formats.read_semeval,
    "penn": formats.read_penn,
    "kelp": formats.read_kelp,
    "svmlight": formats.read_svmlight,
}
FORMATS = (*_TABLES, *_LINES, "conllu")
_SUFFIXES = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".xlsx": "xlsx",
    ".conllu": "conllu",
    ".klp": "kelp",
    ".mrg": "penn",
    ".ptb": "penn",
}
_UNREAD = (".xls", ".ods", ".parquet", ".pkl", ".tar", ".tgz", ".zst", ".docx", ".pdf")
_LOOKS = {
    "semeval": formats.SEMEVAL.pattern,
    "svmlight": r"[^\s|]*+\s*+\|BT\||[-+]?\d++(\s++\w++:[-+.\de]++)++\s*+(#|\||$)",
    "kelp": r"[^|]*+\|B[A-Z]++[:|]",
    "conllu": r"# ?(newdoc|sent_id|global\.columns|\w++ =)|[-.\d]++(\t[^\t]*+){9}$",
    "jsonl": r'\{\s*+"',
    "trec": formats.TREC.pattern,
    "penn": r"([^\s(]++\s++)?\(([^\s()]*+\s*+\(|[A-Z]*+$)",
    "csv": r"(?i)[^\t]*+\t|(?=.*[,;])(?=.*\btext\b)(?=.*\blabel\b)",
}


def _format(source: Source, text_named: bool) -> str:
    if source.suffix in _SUFFIXES:
        return _SUFFIXES[source.suffix]
    if source.suffix in _UNREAD:
        raise ValueError(f"{source.suffix} files are not supported: save the examples as CSV")
    top = [line.strip() for line in islice(source.filled_lines(), 20)] or [""]
    if source.suffix == ".tsv":
        return "semeval" if formats.SEMEVAL.match(top[0]) and not text_named else "tsv"
    for name, pattern in _LOOKS.items():
        # A damaged first line should give an error, not turn the file into plain text.
        matches = [bool(re.match(pattern, line)) for line in top]
        if matches[0] or 2 * sum(matches) >= len(top):
            source.hint = f" (the file looks like {name}; if it is not, set the `format` option)"
            return name
    return "csv" if text_named else "text"


def _words(tree: Tree) -> str:
    """A text for an example that is only a tree: its lemmas if it marks them, else its leaves."""
    words = [name.removeprefix("LEX##").rpartition("::")[0] for name in tree.labels if "::" in name]
    nodes = zip(tree.labels, tree.arities, ("", *tree.labels), strict=False)
    leaves = (name for name, arity, before in nodes if not arity and before != "-NONE-")
    return " ".join(words or leaves)


def _cell(record: dict[str, Any], name: str) -> str:
    if name not in record:
        raise ValueError(f"no column is named {name!r} in {str(list(record))[:200]}")
    value = record.pop(name)
    if not isinstance(value, str):
        found = "missing" if value is None else f"a {type(value).__name__}, not a string"
        raise ValueError(f"{name!r} is {found}")
    return unicodedata.normalize("NFC", value).replace("\xa0", " ").strip()


def _records(
    source: Source, text: str | None, label: str | Literal[False] | None, format: str | None
) -> Records:
    """The file's rows, each with `text`, and all or none with `label`."""
    text, label_name = text and column_name(text), column_name(label or "label")
    format = format or _format(source, text is not None)
    if format in _TABLES:
        records = _TABLES[format](source, text)
    elif format == "conllu":
        records = formats.read_conllu(source, label_name)
    else:
        records = _LINES[format](source)
    expected = None
    for record in records:
        example: dict[str, Any] = {"text": ""}
        if label or (label is None and "label" in record):
            example["label"] = _cell(record, label_name)
            if not example["label"]:
                raise ValueError("the label is empty")
        for name in TREE_COLUMNS if format in _TABLES else ():
            if name in record and name != text:
                record[name] = formats.parse_tree(name, _cell(record, name))
        trees = {name: value for name, value in record.items() if isinstance(value, Tree)}
        strings = [name for name in record if isinstance(record[name], str) and name != "label"]
        if text or "text" in record or (format in _TABLES and not trees):
            example["text"] = _cell(record, text or "text")
        elif format == "kelp" and strings:
            example["text"] = _cell(record, strings[0])
        elif trees:
            example["text"] = _words(next(iter(trees.values())))
        held = {*example, *trees}
        expected = expected or held
        if held != expected:
            raise ValueError(f"some examples have {min(held ^ expected)!r} and others do not")
        yield example | {name: record[name] for name in record if name not in ("text", "label")}
    if expected is None:
        source.line = 0
        raise ValueError("the file holds no examples")


def iter_examples(
    path: str | Path,
    text: str | None = None,
    label: str | Literal[False] | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    rows: int = 10_000,
) -> Iterator[pd.DataFrame]:
    """Yield what `read_examples` returns in pieces of `rows` rows, holding one at a time."""
    check_number("rows", rows, kind=Integral)
    check_choice("format", format, (None, *FORMATS))
    if not isinstance(text, str | None) or not (label is False or isinstance(label, str | None)):
        raise TypeError("`text` and `label` are names; with no header, use column1, column2, ...")
    source, done = Source(path, encoding), 0
    with source.naming_errors():
        for batch in batched(_records(source, text, label, format), rows):
            frame = pd.DataFrame(batch, index=pd.RangeIndex(done, done + len(batch)))
            done += len(batch)
            frame.attrs["dropped"] = source.dropped  # still counting until the file ends
            yield frame


def read_examples(
    path: str | Path,
    text: str | None = None,
    label: str | Literal[False] | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
) -> pd.DataFrame:
    """Read a file into the columns `text`, `label` if it has labels, and whatever else it holds.

    `text` and `label` name the file's columns; `label=False` ignores its labels. `format` is one
    of `FORMATS`, by default told from the file's name or first line. Labels are always strings.
    `attrs["dropped"]` counts the rows left out, by reason. See docs/formats.md.
    """
    frames = list(progress(iter_examples(path, text, label, encoding, format), "Reading"))
    frame = pd.concat(frames, ignore_index=True)
    frame.attrs = {"dropped": dict(frames[-1].attrs["dropped"])}
    if "label" in frame:
        _warn_of_lookalikes(frame.label.unique())
    return frame


def _warn_of_lookalikes(labels: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for label in labels:
        plain = re.sub(r"^\+(?=\d)|\.0*$", "", unicodedata.normalize("NFKC", label).casefold())
        if (other := seen.setdefault(plain, label)) != label:
            warnings.warn(f"{other!r} and {label!r} count as two classes", stacklevel=3)
