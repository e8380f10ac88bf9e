"""Word vectors from word2vec, GloVe and KeLP files."""

import codecs
import io
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stratlib._support.inputs import check_number
from stratlib._support.parallel import progress
from stratlib._support.source import NOT_TEXT, Source, check_length
from stratlib.text.word_space import as_space

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

MAX_DIMENSIONS = 20_000
_MAX_KEY_BYTES = 1000
_HEADER = re.compile(r"\s*(\d{1,12})\s+(\d{1,12})\s*")
_NUMBER = re.compile(r"[-+]?\.?\d[\d.]*(e[-+]?\d+)?")
# A word and its vector. A word that is a space, or is cut inside a character, is given as "".
type Entries = Iterator[tuple[str, np.ndarray]]


def _check_dimensions(dimensions: int) -> None:
    if not 0 < dimensions <= MAX_DIMENSIONS:
        raise ValueError(f"expected a word and 1 to {MAX_DIMENSIONS:,} numbers, not {dimensions:,}")


def _binary_entries(source: Source) -> Entries:
    with io.BufferedReader(source.open()) as file:  # type: ignore[type-var]
        if not (header := _HEADER.fullmatch(file.readline(100).decode("latin-1"))):
            raise ValueError("a binary word2vec file starts with its numbers of words and columns")
        count, dimensions = map(int, header.groups())
        source.line = 1
        _check_dimensions(dimensions)
        source.name_place = "word {}".format
        for source.line in range(1, count + 1):
            key = b"".join(islice(iter(lambda: file.read(1), b" "), _MAX_KEY_BYTES))
            if not key.strip() and file.peek(1).startswith(b" "):
                file.read(1)  # the word was itself a space, and this one ends it
            values = file.read(4 * dimensions)
            if len(values) < 4 * dimensions or len(key) == _MAX_KEY_BYTES:
                raise ValueError(f"the file, of {count} words, is cut short or damaged here")
            try:
                word = key.lstrip(b"\n").decode(source.encoding)
            except UnicodeDecodeError:
                word = ""
            yield word, np.frombuffer(values, "<f4")
        if file.read(100).strip():
            raise ValueError(f"data follows the {count} words: if this is text, set binary=False")


def _is_cut(word: str, encoding: str) -> bool:
    """word2vec cuts long words short, even in the middle of a character."""
    if len(word) < 2 or not "\udc80" <= word[-1] <= "\udcff":
        return False
    try:
        codecs.getincrementaldecoder(encoding)().decode(word.encode(encoding, "surrogateescape"))
    except UnicodeError:
        return False
    return True


def _text_entries(source: Source) -> Entries:
    lines = (line.rstrip("\n") for line in source.lines(checked=False) if line.strip())
    first = list(islice(lines, 1))
    header = _HEADER.fullmatch("".join(first))
    dimensions, count = int(header[2]) if header else None, 0
    for line in lines if header else chain(first, lines):
        check_length(len(line))
        cells = line.rstrip("\t ").split("\t")
        if len(cells) == 4 and "," in cells[3]:  # KeLP: word, two unused fields, the numbers
            fields = [cells[0], *cells[3].split(",")]
        else:  # not split(), which would break a key at a non-breaking space
            fields = list(filter(None, " ".join(cells).split(" ")))
        only_numbers = len(fields) == dimensions if dimensions else _NUMBER.fullmatch(fields[0])
        if line[0] in " \t" and only_numbers and fields[0]:
            fields.insert(0, "")
        if _is_cut(fields[0], source.encoding):
            fields[0] = ""
        elif (not line.isascii() or "\0" in line) and NOT_TEXT.search(line):
            raise UnicodeError
        dimensions = len(fields) - 1 if dimensions is None else dimensions
        _check_dimensions(dimensions)
        words = fields[:-dimensions]
        if not words or (len(words) > 1 and _NUMBER.fullmatch(words[-1])):
            raise ValueError(f"expected a word and {dimensions} numbers, got {len(fields) - 1}")
        try:
            vector = np.array(fields[-dimensions:], np.float32)
        except ValueError as error:
            raise ValueError(f"expected a word and {dimensions} numbers ({error})") from None
        count += 1
        yield " ".join(words), vector
    if header and count != int(header[1]):
        raise ValueError(f"the first line announces {header[1]} words, but the file has {count}")


def read_vectors(
    path: str | Path, encoding: str = "utf-8", binary: bool | None = None, limit: int | None = None
) -> "KeyedVectors":
    """Read gensim's `KeyedVectors` from word2vec text or binary, GloVe or KeLP files.

    Of a repeated word, the first vector is kept. A word that is a space, or is cut inside a
    character, is left out, and a warning gives their number.

    Parameters
    ----------
    path : str or Path
        A local file, compressed or not.
    encoding : str, default="utf-8"
        The encoding of the words.
    binary : bool, optional
        Whether the file is in word2vec's binary format. By default, if its name has `.bin`.
    limit : int, optional
        Read only so many words, from the start.

    Examples
    --------
    >>> from gensim.test.utils import datapath
    >>> read_vectors(datapath("test_glove.txt"), limit=10).vectors.shape
    (10, 50)
    """
    if limit is not None:
        check_number("limit", limit, kind=Integral)
    source = Source(path, encoding)
    binary = source.suffix == ".bin" if binary is None else binary
    rows: dict[str, int] = {}
    left_out = 0
    values = bytearray()  # grows in place, where stacking rows would hold the matrix twice
    with source.naming_errors(), np.errstate(over="ignore"):
        if source.suffix in (".kv", ".model", ".pkl", ".wordvectors"):
            raise ValueError("pickles can run code: export the vectors with save_word2vec_format")
        entries = _binary_entries(source) if binary else _text_entries(source)
        for key, vector in progress(islice(entries, limit), "Reading vectors"):
            if not np.isfinite(vector).all():
                raise ValueError(f"the vector of {key[:80]!r} is not finite")
            if not key.strip(" \t"):
                left_out += 1
            elif key not in rows:
                rows[key] = len(rows)
                values += vector.tobytes()
        if not rows:
            raise ValueError("the file holds no vectors")
    if left_out:
        message = f"{path}: left out {left_out:,} of the words, as blank or not {encoding} text"
        warnings.warn(message, stacklevel=2)
    return as_space(list(rows), np.frombuffer(values, np.float32).reshape(len(rows), -1))
