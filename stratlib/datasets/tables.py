"""Files with named columns: CSV, TSV, Excel and JSON Lines. Each reader yields a dict per row."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

from stratlib.datasets.source import MAX_CHARACTERS, Source

TREE_COLUMNS = ("tree", "grct", "lct", "loct")
_HEADER_WITHIN = 20  # rows
_MAX_WORKBOOK_BYTES = 500_000_000
_NUMBERED = re.compile(r"column\d+")
Records = Iterator[dict[str, Any]]


def column_name(name: str) -> str:
    """The form in which names are compared: `Text ` is `text`."""
    return name.strip().casefold()


def _is_header(cells: list[str], text: str | None) -> bool:
    wanted = [text] if text else ["text", *TREE_COLUMNS]
    return any(column_name(cell) in wanted for cell in cells)


def _records(source: Source, rows: Iterable[list[str]], text: str | None) -> Records:
    filled = ((source.line, row) for row in rows if any(map(str.strip, row)))
    above: list[tuple[int, list[str]]] = []
    for line, cells in islice(filled, _HEADER_WITHIN):
        # A header that a full row precedes is a text that happens to read "text".
        if _is_header(cells, text) and not _fills(above, cells):
            names, above = [column_name(cell) for cell in cells], []
            break
        above.append((line, cells))
    else:
        if not above:
            return
        source.line, first = above[0]
        if not _NUMBERED.fullmatch(text or ""):
            raise ValueError(
                f"no column is named {text or 'text'!r} in {str(first)[:200]}. Name the columns "
                "with the `text` and `label` options; with no header, as column1, column2, ..."
            )
        names = [f"column{number + 1}" for number in range(len(first))]
    while not names[-1]:
        names.pop()
    if len(set(filter(None, names))) < len(list(filter(None, names))):
        raise ValueError(f"two columns have the same name in {str(names)[:200]}")
    for source.line, cells in chain(above, filled):
        if any(map(str.strip, cells[len(names) :])):
            raise ValueError(
                f"{len(cells)} cells for {len(names)} columns: quote a text that holds the separator"
            )
        if [column_name(cell) for cell in cells[: len(names)]] == names and len(names) > 1:
            continue  # the header again, where files were joined
        cells += [""] * (len(names) - len(cells))
        yield {name: cell for name, cell in zip(names, cells, strict=False) if name}


def _fills(rows: list[tuple[int, list[str]]], header: list[str]) -> bool:
    width = max(2, sum(map(bool, header)))
    return sum(sum(map(bool, cells)) >= width for _, cells in rows) > 2


def _separator(source: Source, text: str | None) -> str:
    """The separator that best splits the header, or else the first line."""
    lines = list(islice(source.filled_lines(), _HEADER_WITHIN)) or [""]
    for line in lines:
        splits = {mark: next(csv.reader([line], delimiter=mark)) for mark in "\t,;|"}
        splits = {mark: [cell.strip(' "') for cell in cells] for mark, cells in splits.items()}
        if fitting := [mark for mark, cells in splits.items() if _is_header(cells, text)]:
            return max(fitting, key=lambda mark: len(splits[mark]))
    return "\t" if "\t" in lines[0] else max(",;", key=lines[0].count)


def _is_quoted(source: Source) -> bool:
    """Spreadsheets quote the cells of a TSV; scripts seldom do, and their quotes are text."""
    try:
        for cells in csv.reader(source, delimiter="\t", strict=True):
            if any("\n" in cell and "\t" in cell for cell in cells):
                return False
    except csv.Error:
        return False
    return True


def _rows(source: Source, separator: str) -> Iterator[list[str]]:
    plain = separator == "\t" and not _is_quoted(source)
    reader = csv.reader(
        source,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            source.line, start = start, reader.line_num + 1
            yield cells
    except csv.Error as error:
        source.line = start
        raise ValueError(f'a quote is not closed, or not doubled ("") in a cell: {error}') from None


def read_delimited(source: Source, text: str | None) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    return _records(source, _rows(source, _separator(source, text)), text)


def _sheet_rows(source: Source) -> Iterator[list[str]]:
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
            sheet = next(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            sheet.reset_dimensions()  # some programs declare too few rows
            for source.line, row in enumerate(sheet.values, 1):
                yield ["" if cell is None else str(cell) for cell in row]
    except (LookupError, SyntaxError, StopIteration, TypeError) as error:
        raise ValueError(f"this is not a readable Excel workbook ({error})") from None


def read_xlsx(source: Source, text: str | None) -> Records:
    return _records(source, _sheet_rows(source), text)


def read_jsonl(source: Source, text: str | None) -> Records:
    # Numbers stay as written, as they do in a CSV.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    for line in source.filled_lines():
        try:
            record = decoder.decode(line)
        except (json.JSONDecodeError, RecursionError) as error:
            problem = getattr(error, "msg", "nested too deeply")
            raise ValueError(f"expected one JSON object on each line ({problem})") from None
        if not isinstance(record, dict):
            raise ValueError("expected one JSON object on each line")
        yield {
            column_name(name): json.dumps(value) if isinstance(value, bool) else value
            for name, value in record.items()
        }
