"""Telling a file's format from its name or its first lines."""

import re
from collections import Counter
from itertools import islice

from stratlib._support.source import Source
from stratlib.datasets.columns import Request, column_name
from stratlib.datasets.dialects import HEADER_WITHIN, split_line
from stratlib.datasets.formats import SEMEVAL

SUFFIXES = {
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".conllu": "conllu",
    ".klp": "kelp",
    ".mrg": "penn",
    ".ptb": "penn",
}
_UNREAD = (".xls", ".ods", ".pkl", ".tar", ".tgz", ".zst", ".docx", ".pdf", ".xml", ".arff")
_LOOKS = {
    "semeval": SEMEVAL.pattern,
    "svmlight": r"[^|]*+\|BT\|(?!.*\|B[A-Z]++:)|[-+]?[.\d]++(\s++\w++:[-+.\deE]++)++\s*+(#|\||$)",
    "kelp": r"[^|]*+\|(B[A-Z]++[:|]|<\|)",
    "conllu": r"# ?(newdoc|sent_id|global\.columns|\w++ =)|[-.\d]++(\t[^\t]*+){9}$",
    "jsonl": r'\{\s*+"',
    "fasttext": r"__label__\S|.*\s__label__\S++$",
    "trec": r"(ABBR|DESC|ENTY|HUM|LOC|NUM):[a-z]++\s",
    "penn": r"([^\s(]++\s++)?\(([^\s()]*+\s*+\(|[A-Z]*+$)",
}
_PLAIN_LABEL = re.compile(r"(?i)[-+]?\d{1,3}|pos(itive)?|neg(ative)?|neutral|spam|ham")
_MOST_CLASSES = 200


def find_format(source: Source, request: Request) -> str:
    """The format's name. If it is told from the content, later errors say so."""
    if source.path.is_dir():
        return "folder"
    if source.suffix in SUFFIXES:
        return SUFFIXES[source.suffix]
    if source.suffix in _UNREAD:
        raise ValueError(f"{source.suffix} files are not supported: save the examples as CSV")
    # An array is often one line, longer than any line that we read whole.
    opening = "".join(map(str.strip, islice(source.unchecked_lines(longest=100), 10)))
    if source.suffix in (".json", ".jsonl", ".ndjson"):
        if source.suffix == ".json" and re.match(r'\{("[^"]*":\s*[\[{]|$)', opening):
            source.hint = " (save a table as JSON with one object for each row: orient='records')"
        return "json" if opening.startswith("[") else "jsonl"
    if re.match(r'\[\s*\{\s*"', opening):
        return "json"
    top = [line.strip() for line in islice(source.filled_lines(), HEADER_WITHIN)] or [""]
    is_table = source.suffix in (".csv", ".tsv")
    name = _in_a_table(source, top, request) if is_table else _by_content(source, top, request)
    if name and name != "text":
        source.hint = f" (the file looks like {name}; if it is not, set the `format` option)"
    return name or source.suffix[1:]


def _in_a_table(source: Source, top: list[str], request: Request) -> str | None:
    """The formats with no header that are also published as .csv or .tsv."""
    if request.texts or _has_header(top, request):
        return None
    if top[0].startswith("__label__") and not re.match(r"\S+?[,;]\S", top[0]):
        return "fasttext"
    if SEMEVAL.match(top[0]):
        return "semeval"
    return "labelled" if "\t" in top[0] and _are_labels(_first_words(source)) else None


def _by_content(source: Source, top: list[str], request: Request) -> str:
    if _has_header(top, request):
        return "csv"
    if "<e1>" in top[0] and "".join(top[2:3]).startswith("Comment"):
        return "relations"
    for name, pattern in _LOOKS.items():
        if _mostly(pattern, top):
            return name
    if request.texts:
        return "csv"
    first_words = _first_words(source)
    if _are_labels(first_words):
        return "labelled"
    if _mostly(r"[^\t]*+\t", top):
        return "tsv"
    if _may_be_labels(first_words):
        source.line = 0
        raise ValueError(
            f"every line begins with one of {str(list(first_words))[:100]}. Set the `format` "
            "option to labelled if these are labels, or to text if they belong to the texts"
        )
    return "text"


def _mostly(pattern: str, top: list[str]) -> bool:
    """A damaged first line should give an error, not turn the file into plain text."""
    matches = [bool(re.match(pattern, line)) for line in top]
    return matches[0] or 2 * sum(matches) >= len(top)


def _has_header(top: list[str], request: Request) -> bool:
    for separator in "\t,;|":
        rows = [split_line(line, separator) for line in top if line]
        if any({"text", "label"} <= set(map(column_name, cells)) for cells in rows):
            return True
        # One known name could be a word of a sentence, unless the next lines are split too.
        if rows and len(rows[0]) > 1 and request.header_rank(rows[0]):
            below = [len(cells) >= len(rows[0]) for cells in rows[1:]]
            if separator + " " not in top[0] or (below and all(below)):
                return True
    return False


def _first_words(source: Source) -> Counter[str]:
    """How often each word opens a line; nothing if they are too many, or a table's first column."""
    words: Counter[str] = Counter()
    for line in source.filled_lines():
        word, *rest = line.split(maxsplit=1)
        words[word] += 1
        if len(words) > _MOST_CLASSES or "\t" in "".join(rest).strip():
            return Counter()
    return words


def _are_labels(words: Counter[str]) -> bool:
    repeated = 2 <= len(words) <= words.total() / 2
    return repeated and all(map(_PLAIN_LABEL.fullmatch, words))


def _may_be_labels(words: Counter[str]) -> bool:
    if words.total() < 2:
        return False
    if 2 * sum(words[word] for word in words if _PLAIN_LABEL.fullmatch(word)) > words.total():
        is_numbered_list = len(words) == words.total() > 2
        return not is_numbered_list
    # Prose has some word that opens only one line, or else opens its lines with a capital.
    return len(words) > 1 and min(words.values()) > 1 and not all(map(str.istitle, words))
