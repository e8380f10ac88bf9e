"""Numbers for labels and keys. Hashes are the same in every process, and need no vocabulary."""

from functools import lru_cache
from hashlib import blake2b

import numpy as np

from stratlib._support.compiled import inner_loop, outer_loop


@lru_cache(maxsize=1 << 17)
def hash_text(text: str) -> int:
    """The hash of a label or a token, as a signed integer."""
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def hash_texts(texts: list[str]) -> np.ndarray:
    """A hash of each of many texts, made without the GIL. It is not the one of `hash_text`."""
    data = "\0".join([*texts, ""]).encode(errors="surrogatepass")
    if data.count(0) > len(texts):  # a text holds the separator; UTF-8 never has the byte 255
        pieces = (text.encode(errors="surrogatepass").replace(b"\0", b"\xff") for text in texts)
        data = b"\0".join([*pieces, b""])
    hashes = np.zeros(len(texts), np.int64)
    _hash_pieces(np.frombuffer(data, np.uint8), hashes)
    return hashes


@outer_loop
def _hash_pieces(data: np.ndarray, hashes: np.ndarray) -> None:
    """Hash each run of bytes that ends in a zero, seven bytes at a time."""
    piece, word = 0, 1
    for byte in data:
        word = word << 8 | byte
        if byte == 0 or word >> 56:
            hashes[piece], word = mix(hashes[piece], word), 1
            piece += byte == 0


@inner_loop
def mix(state: int, value: int) -> int:
    """Fold a value into a hash with SplitMix64, in which each bit affects every other."""
    x = np.uint64(state) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(value)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(x ^ (x >> np.uint64(31)))  # type: ignore[return-value]


def starts(counts: np.ndarray) -> np.ndarray:
    """The offsets of items of these sizes, and then their end."""
    start = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=start[1:])
    return start


def first_of_runs(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it."""
    return values != np.concatenate((values[:1] - 1, values[:-1]))


def distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A position of each distinct value, lowest first, and each value's number among those."""
    order = values.argsort()
    is_first, number = first_of_runs(values[order]), np.empty_like(order)
    number[order] = is_first.cumsum() - 1
    return order[is_first], number
