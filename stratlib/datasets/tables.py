"""Tables: CSV, TSV, Excel, JSON and Parquet. Each reader yields a dict per row."""

import csv
import io
import json
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from itertools import chain, dropwhile, islice, zip_longest
from typing import TYPE_CHECKING

from stratlib._support.source import MAX_CHARACTERS, Records, Source
from stratlib.datasets.columns import NUMBERED, Request, column_name, no_such_column
from stratlib.datasets.dialects import HEADER_WITHIN, find_separator, is_quoted, split_rows

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet as Sheet

_MAX_WORKBOOK_BYTES = 500_000_000
# Numbers stay as written, as they do in a CSV.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)

type _Row = tuple[int, list[str]]  # where it starts, and its cells


def _is_blank(row: _Row) -> bool:
    return not any(map(str.strip, row[1]))


def _header(source: Source, top: list[_Row], request: Request) -> list[str]:
    """The column names. The header, and any title above it, are removed from `top`."""
    ranks = [request.header_rank(cells) for _, cells in top]
    position = ranks.index(max(ranks))
    source.line, cells = top[position]
    width = max(2, sum(map(bool, cells)))
    full_rows_above = sum(sum(map(bool, row)) >= width for _, row in top[:position])
    # Below several full rows, this is no header but a text that reads "text".
    if max(ranks) and full_rows_above <= 2:
        del top[: position + 1]
        source.header_line = source.line
        return _names(source, cells)
    source.line, first = top[0]
    wanted = request.texts[0] if request.texts else "text"
    if not NUMBERED.fullmatch(wanted):
        problem = no_such_column(wanted, first, "text")
        raise ValueError(f"{problem}; with no header, the columns are column1, column2, ...")
    return [f"column{number + 1}" for number in range(len(first))]


def _names(source: Source, header: Collection[str]) -> list[str]:
    names = [column_name(name) for name in header]
    named = list(filter(None, names))
    if len(set(named)) < len(named):
        raise ValueError(f"two columns have the same name in {str(list(header))[:200]}")
    source.spellings.update(zip(names, map(str.strip, header), strict=True))
    return names


def _records(
    source: Source, cells_by_row: Iterable[list[str]], request: Request, absent: str | None = None
) -> Records:
    rows = dropwhile(_is_blank, ((source.line, cells) for cells in cells_by_row))
    top: list[_Row] = []
    filled = 0
    while filled < HEADER_WITHIN and (row := next(rows, None)):
        top.append(row)
        filled += not _is_blank(row)
    if not top:
        return
    names = _header(source, top, request)
    while not names[-1]:
        names.pop()
    width = len(names)
    body = chain(top, rows)
    for source.line, cells in _one_column(body) if width == 1 else body:
        if any(map(str.strip, cells[width:])):
            raise ValueError(f"more than {width} cells: quote a text that holds the separator")
        if width > 1:
            header_again = column_name("".join(cells[:1])) == names[0] and (
                [*map(column_name, cells[:width])] == names  # where files were joined
            )
            if header_again or not any(map(str.strip, cells)):
                continue
        yield {name: cell for name, cell in zip_longest(names, cells, fillvalue=absent) if name}


def _one_column(rows: Iterable[_Row]) -> Iterator[_Row]:
    """With one column a blank row is an empty text, unless it only pads the end of the file."""
    blanks: list[_Row] = []
    for line, cells in rows:
        # A lone "" is how programs write an empty text.
        if _is_blank((line, cells)) and cells != [""]:
            blanks.append((line, [""]))
        else:
            yield from blanks
            yield line, cells
            blanks = []


def read_delimited(source: Source, request: Request) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    source.separator = find_separator(source, request)
    return _records(source, split_rows(source, is_quoted(source)), request)


def _cells(sheet: "Sheet") -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs declare too few rows
    return (["" if cell is None else str(cell) for cell in row] for row in sheet.values)


def _choose_sheet(book: "Workbook", request: Request) -> "Sheet":
    if request.sheet is not None:
        for sheet in book.worksheets:
            if column_name(sheet.title) == column_name(request.sheet):
                return sheet
        raise ValueError(f"no sheet is named {request.sheet!r} in {book.sheetnames}")
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    best = [s for s in visible if any(map(request.names_text, islice(_cells(s), HEADER_WITHIN)))]
    best = best or visible
    # A sheet with nothing but a header, or a note, is no rival.
    best = [sheet for sheet in best if len(list(islice(filter(any, _cells(sheet)), 2))) > 1] or best
    if len(best) > 1:
        titles = " and ".join(repr(sheet.title) for sheet in best)
        raise ValueError(f"the sheets {titles} may hold examples: choose with the `sheet` option")
    return best[0]


def _sheet_rows(source: Source, request: Request) -> Iterator[list[str]]:
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise ImportError("reading .xlsx needs openpyxl: run `pip install openpyxl`") from None

    with source.open() as file:
        content = io.BytesIO(file.read(_MAX_WORKBOOK_BYTES))
    if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > _MAX_WORKBOOK_BYTES:
        raise ValueError("the workbook unpacks to more than 500 MB: save it as CSV")
    try:
        with closing(load_workbook(content, read_only=True, data_only=True)) as book:
            for cells in source.counting(_cells(_choose_sheet(book, request))):
                yield cells if any(cells) else []
    except (LookupError, SyntaxError, TypeError) as error:
        raise ValueError(f"this is not a readable Excel workbook ({error})") from None


def read_xlsx(source: Source, request: Request) -> Records:
    source.name_place = "row {}".format
    return _records(source, _sheet_rows(source, request), request, absent="")


def _decode(source: Source, request: Request, text: str, expected: str) -> object:
    """The JSON value of a text that ends on the line last read."""
    try:
        return json.loads(text) if request.keeps_types else _JSON.decode(text)
    except json.JSONDecodeError as error:
        source.line -= text.removesuffix("\n").count("\n", error.pos)
        raise ValueError(f"expected {expected} ({error.msg}, column {error.colno})") from None
    except RecursionError:
        raise ValueError(f"expected {expected} (nested too deeply)") from None


def _json_records(
    source: Source, request: Request, values: Iterable[object], expected: str
) -> Records:
    keys: list[str] = []
    names: list[str] = []
    for value in values:
        if not isinstance(value, dict):
            raise ValueError(f"expected {expected}")
        if list(value) != keys:
            keys, names = list(value), _names(source, value)
        cells = list(value.values())
        if not request.keeps_types:
            cells = [json.dumps(cell) if isinstance(cell, bool) else cell for cell in cells]
        yield dict(zip(names, cells, strict=True))


def read_jsonl(source: Source, request: Request) -> Records:
    expected = "one JSON object on each line"
    values = (_decode(source, request, line, expected) for line in source.filled_lines())
    return _json_records(source, request, values, expected)


def read_json(source: Source, request: Request) -> Records:
    expected = "a JSON array of objects"
    values = _decode(source, request, "".join(source.lines_of_any_length()), expected)
    if not isinstance(values, list):
        source.line = 1
        raise ValueError(f"expected {expected}")
    source.name_place = "object {}".format
    return _json_records(source, request, source.counting(values), expected)


def read_parquet(source: Source, request: Request) -> Records:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise ImportError("reading Parquet needs pyarrow: run `pip install pyarrow`") from None

    source.name_place = "row {}".format
    with source.open() as file:
        try:
            table = parquet.ParquetFile(file)
            kept = [name for name in table.schema_arrow.names if not name.startswith("__index_")]
            names = _names(source, kept)
            batches = table.iter_batches(batch_size=2000, columns=kept)
            rows = chain.from_iterable(batch.to_pylist() for batch in batches)
            for row in source.counting(rows):
                yield dict(zip(names, row.values(), strict=True))
        except ArrowException as error:
            raise ValueError(f"this is not a readable Parquet file ({error})") from None
