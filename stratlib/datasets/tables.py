"""Tables: CSV, TSV, Excel, JSON and Parquet. Each reader yields its rows, with their places.

The standard library splits a delimited file. The parsers of pandas and pyarrow let a stray quote
join rows without a word, and cannot say on which line a row starts.
"""

import csv
import io
import json
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

import pandas as pd

from stratlib._support.source import ANY_LENGTH, MAX_CHARACTERS, Source
from stratlib.datasets.columns import UNNAMED, Request, column_name, no_such_column

HEADER_WITHIN = 20  # rows
_ONE_COLUMN = "\0"  # a separator that no file holds
_MAX_WORKBOOK_BYTES = 500_000_000
_UNITS = re.compile(r"[-–—%:\s]*+|(\s*+[(\[][^\s()\[\]]{1,12}[)\]]){2,}\s*+")
_TOTALS = re.compile(r"(?i)\s*+((grand |sub)?totals?|sum):?\s[-+.,%\s]*+\d[-+.,%\s\d]*+")
# Numbers stay as written, as they do in a CSV.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)

# Where each starts, and its cells: a dict, or a list in the order of `Source.spellings`.
type Rows = Iterator[tuple[int, Any]]


def find_separator(lines: list[str], request: Request) -> tuple[str, int, list[list[str]]]:
    """The separator that best splits a header, that header's rank, and the lines as it splits."""
    fallback = "\t" if "\t" in lines[0] else max(",;", key=lines[0].count)
    splits = {
        mark: [next(csv.reader([line[:100_000]], delimiter=mark)) for line in lines]
        for mark in "\t,;|"
    }
    ranked = [
        (request.header_rank(cell.strip(' "') for cell in cells), -number, len(cells), mark)
        for mark, rows in splits.items()
        for number, cells in enumerate(rows)
    ]
    rank, _, width, mark = max(ranked, key=lambda entry: entry[:3])
    return (mark if width > 1 else _ONE_COLUMN) if rank else fallback, rank, splits[mark]


def read_delimited(source: Source, request: Request) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    top = list(islice(source.filled_lines(), HEADER_WITHIN)) or [""]
    source.separator = find_separator(top, request)[0]
    return _under_header(source, _split(source, _is_quoted(source)), request, absent=None)


def _split(source: Source, quoted: bool) -> Rows:
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(
        source.lines(),
        delimiter=source.separator,
        quoting=quoting,
        skipinitialspace=True,
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        source.line = start
        raise ValueError(f'a quote is not closed, or not doubled ("") in a cell: {error}') from None


def _is_quoted(source: Source) -> bool:
    """Spreadsheets quote the cells of a TSV or a lone column. Scripts seldom do: theirs is text."""

    def rows(doubtful: bool) -> Iterator[list[str]]:
        for _, cells in _split(source, quoted=True):
            if ("\n" in (joined := "".join(cells)) and "\t" in joined) == doubtful:
                yield cells

    def shape(column: int, cell: str) -> tuple[int, str]:
        """What a column's labels, or its ids, have in common. Long cells are texts."""
        return column, re.sub(r"\d+", "0", cell) if len(cell) < 50 else ""

    def is_several_rows(cells: list[str]) -> bool:
        """Whether two stray quotes have joined whole rows, each with its label or id."""
        parts = [line.split("\t") for line in "\t".join(cells).split("\n") if line]
        if any(len(part) != len(cells) for part in parts):
            return False
        columns = [column for column, cell in enumerate(cells) if "\n" not in cell]
        familiar = [sum(shape(c, part[c]) in known for part in parts) for c in columns]
        return not known or 2 * max(familiar, default=0) > len(parts)

    if source.separator not in ("\t", _ONE_COLUMN):
        return True
    try:
        if not (doubtful := list(rows(True))) or source.separator == _ONE_COLUMN:
            return True
    except ValueError:
        return False
    known = {shape(*cell) for cells in islice(rows(False), 1, None) for cell in enumerate(cells)}
    return not any(map(is_several_rows, doubtful))


def _name_columns(source: Source, header: Collection[str]) -> list[str]:
    names = [column_name(name) or f"{UNNAMED}{place}" for place, name in enumerate(header)]
    if len(set(names)) < len(names):
        raise ValueError(f"two columns have the same name in {str(list(header))[:200]}")
    source.spellings.update(zip(names, map(str.strip, header), strict=True))
    return names


def _find_header(source: Source, rows: Rows, request: Request) -> tuple[list[str], Rows]:
    """The columns' names, and the rows below them. Above them may stand a title."""
    top, filled = [], []
    while len(filled) < HEADER_WITHIN and (row := next(rows, None)):
        top.append(row)
        filled += [row] * any(map(str.strip, row[1]))
    if not filled:
        return [], iter(())
    source.line, cells = max(filled, key=lambda row: request.header_rank(row[1]))
    width = max(2, sum(map(bool, cells)))
    full_above = sum(sum(map(bool, row)) >= width for line, row in filled if line < source.line)
    # Below several full rows, this is no header but a text that reads "text".
    if not request.header_rank(cells) or full_above > 2:
        (source.line, first), wanted = filled[0], (*request.texts, "text")[0]
        if not re.fullmatch(r"column\d+", wanted):
            problem = no_such_column(wanted, first, "text")
            raise ValueError(f"{problem}; with no header, the columns are column1, column2, ...")
        cells = [f"column{number + 1}" for number in range(len(first))]
        source.line -= 1
    while not cells[-1].strip():
        cells.pop()
    below = [row for row in top if row[0] > source.line]
    source.header_line = source.line
    return _name_columns(source, cells), chain(below, rows)


def _under_header(source: Source, rows: Rows, request: Request, absent: str | None) -> Rows:
    """The rows that are examples, each with a cell for every column."""
    names, rows = _find_header(source, rows, request)
    width, last, blanks = len(names), None, []
    not_examples = {"", *names[:1]}
    for row in rows:
        line, cells = row
        if len(cells) != width or cells[0].strip().casefold() in not_examples:
            if any(map(str.strip, cells[width:])):
                source.line = line
                raise ValueError(f"more than {width} cells: quote a text that holds the separator")
            # With one column a blank row is an empty text, unless it only pads the file's end.
            if not any(map(str.strip, cells)) and not (width == 1 and cells == [""]):
                blanks += [(line, [""])] * (width == 1)
                continue
            heading = [source.spellings[name].casefold() for name in names]
            if width > 1 and [*map(column_name, cells[:width])] == heading:  # files were joined
                continue
            row = line, (cells + [absent] * width)[:width]
        if blanks:
            yield from blanks
            blanks = []
        if last is None and width > 1 and _UNITS.fullmatch(" ".join(cells)):
            source.line = line
            raise ValueError("this row holds units or a rule, and no example: delete it")
        yield (last := row)
    if last and width > 1 and _TOTALS.fullmatch(" ".join(filter(None, last[1]))):
        source.line = last[0]
        raise ValueError("this row holds totals: delete it, or move it up if it is an example")


def read_xlsx(source: Source, request: Request) -> Rows:
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise ImportError("reading .xlsx needs openpyxl: run `pip install openpyxl`") from None

    source.name_place = "row {}".format
    with source.open() as file:
        content = io.BytesIO(file.read(_MAX_WORKBOOK_BYTES))
    if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > _MAX_WORKBOOK_BYTES:
        raise ValueError("the workbook unpacks to more than 500 MB: save it as CSV")
    try:
        with closing(load_workbook(content, read_only=True, data_only=True)) as book:
            rows = enumerate(_cells(_choose_sheet(book, request)), 1)
            yield from _under_header(source, rows, request, absent="")
    except (LookupError, SyntaxError, TypeError) as error:
        raise ValueError(f"this is not a readable Excel workbook ({error})") from None


def _cells(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs declare too few rows
    rows = (["" if cell is None else str(cell) for cell in row] for row in sheet.values)
    return (cells if any(cells) else [] for cells in rows)


def _choose_sheet(book: Any, request: Request) -> Any:
    if request.sheet is not None:
        for sheet in book.worksheets:
            if column_name(sheet.title) == column_name(request.sheet):
                return sheet
        raise ValueError(f"no sheet is named {request.sheet!r} in {book.sheetnames}")

    def rank(sheet: Any) -> tuple[int, bool]:
        top = list(islice(filter(None, _cells(sheet)), HEADER_WITHIN))
        # A sheet with nothing but a header, or a note, is no rival.
        return any(map(request.names_text, top)), len(top) > 1

    ranks = {s.title: rank(s) for s in book.worksheets if s.sheet_state == "visible"}
    best = [title for title in ranks if ranks[title] == max(ranks.values())]
    if len(best) > 1:
        titles = " and ".join(map(repr, best))
        raise ValueError(f"the sheets {titles} may hold examples: choose with the `sheet` option")
    return book[best[0]]


def read_jsonl(source: Source, request: Request) -> Rows:
    expected = "one JSON object on each line"
    values = (_decode(source, request, line, expected) for line in source.filled_lines())
    return _objects(source, request, values, expected)


def read_json(source: Source, request: Request) -> Rows:
    expected = "a JSON array of objects"
    values = _decode(source, request, "".join(source.lines(ANY_LENGTH)), expected)
    if not isinstance(values, list):
        source.line = 1
        raise ValueError(f"expected {expected}")
    source.name_place = "object {}".format
    return _objects(source, request, (v for source.line, v in enumerate(values, 1)), expected)


def _decode(source: Source, request: Request, text: str, expected: str) -> object:
    """The JSON value of a text that ends on the line last read."""
    try:
        return json.loads(text) if request.keeps_types else _JSON.decode(text)
    except json.JSONDecodeError as error:
        source.line -= text.removesuffix("\n").count("\n", error.pos)
        raise ValueError(f"expected {expected} ({error.msg}, column {error.colno})") from None
    except RecursionError:
        raise ValueError(f"expected {expected} (nested too deeply)") from None


def _objects(source: Source, request: Request, values: Iterable[object], expected: str) -> Rows:
    keys, names = None, []
    for value in values:
        if not isinstance(value, dict):
            raise ValueError(f"expected {expected}")
        if list(value) != keys:
            keys, names = list(value), _name_columns(source, value)
        cells = list(value.values())
        if not request.keeps_types:
            cells = [json.dumps(cell) if isinstance(cell, bool) else cell for cell in cells]
        yield source.line, dict(zip(names, cells, strict=True))


def read_parquet(source: Source, request: Request) -> Rows:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise ImportError("reading Parquet needs pyarrow: run `pip install pyarrow`") from None

    source.name_place = "row {}".format
    with source.open() as file:
        try:
            table = parquet.ParquetFile(file)
            schema = table.schema_arrow
            _name_columns(source, [re.sub(r"^__index_.*", "", name) for name in schema.names])
            described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
            features = described.get("info", {}).get("features", {})
            batches = (
                [_named(batch[name].to_pylist(), features.get(name)) for name in schema.names]
                for batch in table.iter_batches(batch_size=2000)
            )
            yield from enumerate((row for batch in batches for row in zip(*batch, strict=True)), 1)
        except ArrowException as error:
            raise ValueError(f"this is not a readable Parquet file ({error})") from None


def _named(cells: list, feature: Any) -> list:
    """Hugging Face numbers the classes, with -1 for none, and keeps their names in the schema."""
    match feature:
        case {"_type": "ClassLabel", "names": [*classes]}:
            names = dict(enumerate(classes)) | {-1: pd.NA, None: pd.NA}
            return [names.get(cell, cell) for cell in cells]
        case {"feature": inner} | [inner]:  # a list in each row
            return [_named(cell, inner) if isinstance(cell, list) else cell for cell in cells]
    return cells
