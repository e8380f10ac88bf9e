"""The compiled loops behind the word space."""

import numba
import numpy as np


@numba.njit(nogil=True, cache=True)
def count_contexts(
    tokens: np.ndarray, words: int, contexts: int, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weighted counts of each word's neighbours, as the three arrays of a CSR matrix.

    `tokens` holds ranks by frequency, and -1 at both ends of every sentence. Ranks below
    `words` get a row and those below `contexts` a column. `weights[d - 1]` is for distance d.
    """
    # Visiting the tokens word by word lets one dense row do the counting, with no sort or hash.
    first = np.zeros(words + 1, np.int64)
    for token in tokens:
        if 0 <= token < words:
            first[token + 1] += 1
    room = np.minimum(first * 2 * len(weights), contexts).sum()
    first = np.cumsum(first)
    places, filled = np.empty(first[-1], np.int32), first.copy()
    for place, token in enumerate(tokens):
        if 0 <= token < words:
            places[filled[token]] = place
            filled[token] += 1

    values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    starts, row, size = np.zeros(words + 1, np.int32), np.zeros(contexts), 0
    for word in range(words):
        for place in places[first[word] : first[word + 1]]:
            for side in (-1, 1):
                for distance in range(1, len(weights) + 1):
                    context = tokens[place + side * distance]
                    if context < 0:
                        break
                    if context < contexts:
                        if row[context] == 0:
                            columns[size] = context
                            size += 1
                        row[context] += weights[distance - 1]
        for entry in range(starts[word], size):
            values[entry] = row[columns[entry]]
            row[columns[entry]] = 0
        starts[word + 1] = size
    return values[:size].copy(), columns[:size].copy(), starts
