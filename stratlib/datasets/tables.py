"""Tables: CSV, TSV, Excel, JSON and Parquet. Each reader yields pieces, indexed by place."""

import io
import json
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import batched, chain, islice
from typing import Any

import pandas as pd

from stratlib._support.source import ANY_LENGTH, Source
from stratlib.datasets.columns import HEADER_WITHIN, UNNAMED, Request, column_name, no_such_column
from stratlib.datasets.delimited import read_cells

_MAX_WORKBOOK_BYTES = 500_000_000
_UNITS = re.compile(r"[-–—%:\s]*+|(\s*+[(\[][^\s()\[\]]{1,12}[)\]]){2,}\s*+")
_TOTALS = re.compile(r"(?i)\s*+((grand |sub)?totals?|sum):?\s[-+.,%\s]*+\d[-+.,%\s\d]*+")
# Numbers stay as written, as they do in a CSV.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)

type Pieces = Iterator[pd.DataFrame]


def in_pieces(source: Source, request: Request, rows: Iterable[dict]) -> Pieces:
    """Gather rows, each of which is at `source.line` when it is yielded."""
    for batch in batched(((source.line, row) for row in rows), max(request.rows, HEADER_WITHIN)):
        yield pd.DataFrame([row for _, row in batch], [line for line, _ in batch], dtype=object)


def _name_columns(source: Source, header: Collection[str]) -> list[str]:
    names = [column_name(name) or f"{UNNAMED}{place}" for place, name in enumerate(header, 1)]
    if len(set(names)) < len(names):
        raise ValueError(f"two columns have the same name in {str(list(header))[:200]}")
    source.spellings.update(zip(names, map(str.strip, header), strict=True))
    return names


def _filled(piece: pd.DataFrame) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, as lists. Only a few are ever looked at in this way."""
    for line, *row in zip(piece.index, *(piece[name].array for name in piece), strict=True):
        if any(cells := [cell.strip() if isinstance(cell, str) else "" for cell in row]):
            yield line, cells


def _find_header(source: Source, request: Request, piece: pd.DataFrame, top: list) -> list[str]:
    """The header's cells, with `source.header_line` at it. Above it may stand a title."""
    line, cells = max(top, key=lambda row: request.header_rank(row[1]))
    width = max(2, sum(map(bool, cells)))
    full_rows_above = sum(sum(map(bool, row)) >= width for at, row in top if at < line)
    # Below several full rows, this is no header but a text that reads "text".
    if request.header_rank(cells) and full_rows_above <= 2:
        source.line = source.header_line = line
        return cells[: max(place for place, cell in enumerate(cells) if cell) + 1]
    (source.line, first), wanted = top[0], (*request.texts, "text")[0]
    if not re.fullmatch(r"column\d+", wanted):
        problem = no_such_column(wanted, filter(None, first), "text")
        raise ValueError(f"{problem}; with no header, the columns are column1, column2, ...")
    source.header_line = source.line - 1
    return [f"column{number + 1}" for number in range(piece.loc[source.line].count())]


def _under_header(source: Source, request: Request, pieces: Pieces) -> Pieces:
    """The rows below the header, under its names."""
    for first in pieces:
        if top := list(islice(_filled(first), HEADER_WITHIN)):
            break
    else:
        return
    header = _find_header(source, request, first, top)
    names, width = pd.Index(_name_columns(source, header), object), len(header)
    below = [row for row in top if row[0] > source.header_line]
    if width > 1 and below and _UNITS.fullmatch(" ".join(below[0][1])):
        source.line = below[0][0]
        raise ValueError("this row holds units or a rule, and no example: delete it")

    def named(piece: pd.DataFrame) -> pd.DataFrame:
        if piece.shape[1] != width:
            beyond = piece.iloc[:, width:].fillna("")
            for source.line, _ in _filled(beyond[(beyond != "").any(axis=1)]):
                raise ValueError(f"more than {width} cells: quote a text that holds the separator")
            piece = piece.reindex(columns=range(width))
        piece.columns = names
        return piece

    body = map(named, chain([first[first.index.searchsorted(source.header_line + 1) :]], pieces))
    yield from _one_column(body) if width == 1 else _without_fillers(source, body, header)


def _one_column(pieces: Pieces) -> Pieces:
    """With one column a blank row is an empty text, unless it only pads the end of the file."""
    blanks: list[pd.DataFrame] = []
    for piece in pieces:
        if (last := piece.last_valid_index()) is not None:
            yield from (part.fillna("") for part in [*blanks, piece.loc[:last]])
            blanks, piece = [], piece.loc[last + 1 :]
        blanks.append(piece)


def _without_fillers(source: Source, pieces: Pieces, header: list[str]) -> Pieces:
    """Leave out blank rows, and the header where files were joined. Refuse a row of totals."""
    heading = [*map(column_name, header)]
    key = next(place for place, name in enumerate(header) if name)
    signs, last = ["", "\t", "\xa0", header[key], heading[key], header[key].title()], None
    for piece in pieces:
        column = piece[heading[key]].array
        if (doubtful := column.isna() | column.isin(signs)).any():
            rows = _filled(piece[doubtful])
            real = [line for line, cells in rows if [*map(column_name, cells)] != heading]
            piece = piece[~doubtful | piece.index.isin(real)]
        last = piece if len(piece) else last
        yield piece
    for source.line, cells in () if last is None else _filled(last[-1:]):
        if _TOTALS.fullmatch(" ".join(cells)):
            raise ValueError("this row holds totals: delete it, or move it up if it is an example")


def read_csv(source: Source, request: Request) -> Pieces:
    return _under_header(source, request, read_cells(source, request))


def read_xlsx(source: Source, request: Request) -> Pieces:
    from openpyxl import load_workbook

    source.name_place = "row {}".format
    with source.open() as file:
        content = io.BytesIO(file.read(_MAX_WORKBOOK_BYTES))
    if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > _MAX_WORKBOOK_BYTES:
        raise ValueError("the workbook unpacks to more than 500 MB: save it as CSV")
    try:
        with closing(load_workbook(content, read_only=True, data_only=True)) as book:
            rows = enumerate(_cells(_choose_sheet(book, request)), 1)
            pieces = in_pieces(source, request, (dict(enumerate(row)) for source.line, row in rows))
            # A sheet does not store the empty cells that end a row.
            padded = (piece.fillna("").where(piece.notna().any(axis=1), axis=0) for piece in pieces)
            yield from _under_header(source, request, padded)
    except (LookupError, SyntaxError, TypeError) as error:
        raise ValueError(f"this is not a readable Excel workbook ({error})") from None


def _cells(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs declare too few rows
    rows = (["" if cell is None else str(cell) for cell in row] for row in sheet.values)
    return (cells if any(map(str.strip, cells)) else [] for cells in rows)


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


def read_json(source: Source, request: Request, by_line: bool = False) -> Pieces:
    expected = "one JSON object on each line" if by_line else "a JSON array of objects"

    def decoded(text: str) -> Any:
        """The value of a text that ends on the line last read."""
        try:
            return json.loads(text) if request.keeps_types else _JSON.decode(text)
        except json.JSONDecodeError as error:
            source.line -= text.removesuffix("\n").count("\n", error.pos)
            raise ValueError(f"expected {expected} ({error.msg}, column {error.colno})") from None
        except RecursionError:
            raise ValueError(f"expected {expected} (nested too deeply)") from None

    def records(values: Iterable) -> Iterator[dict]:
        keys, names = None, []
        for value in values:
            if not isinstance(value, dict):
                raise ValueError(f"expected {expected}")
            if list(value) != keys:
                keys, names = list(value), _name_columns(source, value)
            cells = list(value.values())
            if not request.keeps_types:
                cells = [json.dumps(cell) if isinstance(cell, bool) else cell for cell in cells]
            yield dict(zip(names, cells, strict=True))

    if by_line:
        return in_pieces(source, request, records(map(decoded, source.filled_lines())))
    if not isinstance(array := decoded("".join(source.lines(ANY_LENGTH))), list):
        source.line = 1
        raise ValueError(f"expected {expected}")
    source.name_place = "object {}".format
    return in_pieces(source, request, records(one for source.line, one in enumerate(array, 1)))


read_tsv, read_jsonl = read_csv, partial(read_json, by_line=True)


def read_parquet(source: Source, request: Request) -> Pieces:
    from pyarrow import ArrowException, parquet

    source.name_place = "row {}".format
    with source.open() as file:
        try:
            table = parquet.ParquetFile(file)
            schema = table.schema_arrow
            header = [re.sub(r"^__index_.*", "", name) for name in schema.names]  # as pandas writes
            names = _name_columns(source, header)
            described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
            features = described.get("info", {}).get("features", {})
            start = 1
            for batch in table.iter_batches(max(request.rows, HEADER_WITHIN)):
                columns = [_named(batch[n].to_pylist(), features.get(n)) for n in schema.names]
                places = range(start, start := start + len(batch))
                yield pd.DataFrame(dict(zip(names, columns, strict=True)), places, dtype=object)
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
