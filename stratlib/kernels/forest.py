"""A block of trees as arrays, laid out for the loops in `tree_loops`.

Each distinct subtree is one *node*. Nodes that can match at all form a *group*: they have the
same label, or the same production, or are words with the same tag. Groups are named by 64-bit
hashes, so forests built apart, even in other processes, can be compared.

A group's nodes are its *lanes*, sorted by falling arity. The j-th children of all lanes lie side
by side in a *column* of *cells*, so that one vectorised loop serves every lane.
"""

from typing import NamedTuple

import numpy as np
from numba import njit


class Nodes(NamedTuple):
    """The nodes of several trees, end to end in preorder."""

    label: np.ndarray  # a hash
    kind: np.ndarray  # a hash that is equal for labels that may be similar
    word: np.ndarray  # the row in the word space, or -1
    arity: np.ndarray
    tree: np.ndarray


class Forest(NamedTuple):
    """Each `x_start` array holds offsets: item i has the entries from x_start[i] to the next."""

    key: np.ndarray  # by group, sorted
    node_start: np.ndarray  # by group
    group: np.ndarray  # by node
    order: np.ndarray  # the nodes, children before parents
    child_start: np.ndarray  # by node
    child: np.ndarray
    # Where nodes occur in the trees.
    use_start: np.ndarray  # by node
    use_lane: np.ndarray
    use_tree: np.ndarray
    use_position: np.ndarray  # in `Nodes`
    # A node's row of deltas is given to another once its last parent has read it.
    slot: np.ndarray  # by node
    slots: np.ndarray  # by group
    column_start: np.ndarray  # by group
    cell_start: np.ndarray  # by column
    cell_child: np.ndarray
    # The cells again as edges, in runs with the same group of parent and group of child.
    run_start: np.ndarray  # by group of parent
    run_group: np.ndarray  # the group of child, rising
    edge_start: np.ndarray  # by run
    edge_lane: np.ndarray
    edge_child_lane: np.ndarray
    edge_cell: np.ndarray
    edge_next_cell: np.ndarray  # of the right sibling; past the last cell if there is none
    word_start: np.ndarray  # by group
    word_row: np.ndarray  # in the word space
    word: np.ndarray  # by node: its place among the words of its group


def plant(nodes: Nodes, by_production: bool, apart: bool) -> Forest:
    """Lay trees out. With `apart`, no node can match one of another tree."""
    found, first, found_key, found_children = _distinct(
        nodes.label, nodes.kind, nodes.arity, nodes.tree, by_production, apart
    )
    key, found_group = np.unique(found_key, return_inverse=True)
    found_arity, found_word = nodes.arity[first], nodes.word[first]
    ranked = np.argsort((found_group << 42) - (found_arity << 21) + found_word % (1 << 21))
    order = _inverse(ranked)
    group, arity, word_row = found_group[ranked], found_arity[ranked], found_word[ranked]
    node_start = _starts(group, len(key))
    lane = np.arange(len(group)) - node_start[group]

    child_start = np.concatenate([[0], np.cumsum(arity)])
    parent = np.repeat(np.arange(len(group)), arity)
    place = np.arange(len(parent)) - child_start[parent]
    child = order[found_children[(np.cumsum(found_arity) - found_arity)[ranked][parent] + place]]

    column_start = np.concatenate([[0], np.cumsum(arity[node_start[:-1]])])
    column = column_start[group[parent]] + place
    cell_start = _starts(column, column_start[-1])
    cell = cell_start[column] + lane[parent]
    next_cell = np.where(place + 1 < arity[parent], np.roll(cell, -1), len(cell))

    pair = group[parent] * len(key) + group[child]
    edges = np.argsort(pair * len(cell) + cell)
    first_edges = np.flatnonzero(np.diff(pair[edges], prepend=-1))
    runs = pair[edges[first_edges]]

    uses = np.argsort(order[found] * len(found) + np.arange(len(found)))
    is_word = word_row >= 0
    words, word_number = np.unique((group << 32 | word_row)[is_word], return_inverse=True)
    word_start = _starts(words >> 32, len(key))
    word = np.zeros(len(group), np.int64)
    word[is_word] = word_number - word_start[group[is_word]]
    slot, slots = _assign_slots(order, group, child_start, child, len(key))

    def small(indexes: np.ndarray) -> np.ndarray:
        return indexes.astype(np.uint32)  # unsigned indexes spare numba a test for each access

    return Forest(
        key=key,
        node_start=node_start,
        group=group,
        order=order,
        child_start=child_start,
        child=child,
        use_start=_starts(order[found], len(group)),
        use_lane=small(lane[order[found[uses]]]),
        use_tree=small(nodes.tree[uses]),
        use_position=small(uses),
        slot=slot,
        slots=slots,
        column_start=column_start,
        cell_start=cell_start,
        cell_child=small(child[_inverse(cell)]),
        run_start=_starts(runs // len(key), len(key)),
        run_group=runs % len(key),
        edge_start=np.append(first_edges, len(edges)),
        edge_lane=small(lane[parent[edges]]),
        edge_child_lane=small(lane[child[edges]]),
        edge_cell=small(cell[edges]),
        edge_next_cell=small(next_cell[edges]),
        word_start=word_start,
        word_row=words & 0xFFFFFFFF,
        word=small(word),
    )


def _starts(owners: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(owners + 1, minlength=count + 1).cumsum()


def _inverse(permutation: np.ndarray) -> np.ndarray:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(len(permutation))
    return inverse


@njit(nogil=True, cache=True)
def _mix(state: int, value: int) -> int:
    """Fold a value into a hash, with SplitMix64's finaliser."""
    x = np.uint64(state) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(value)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(x ^ (x >> np.uint64(31)))  # type: ignore[return-value]


@njit(nogil=True, cache=True)
def _distinct(
    label: np.ndarray,
    kind: np.ndarray,
    arity: np.ndarray,
    tree: np.ndarray,
    by_production: bool,
    apart: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Number the distinct subtrees, children first.

    Gives each position's number and, by number, a position, the group's key and the children.
    """
    size = len(label)
    found, first, keys = np.empty(size, np.int64), np.empty(size, np.int64), label.copy()
    children, stack, hashes = np.empty(size, np.int64), np.empty(size, np.int64), label.copy()
    table = np.full(2 * size, -1)
    count = edges = depth = 0
    for position in range(size - 1, -1, -1):
        key = _mix(kind[position], tree[position] if apart else 0)
        whole = _mix(key, label[position])
        for place in range(arity[position]):
            depth -= 1
            children[edges + place] = found[stack[depth]]
            whole = _mix(whole, found[stack[depth]])
            if by_production:
                key = _mix(key, label[stack[depth]])
        probe = whole % len(table)
        while table[probe] >= 0 and hashes[table[probe]] != whole:
            probe = (probe + 1) % len(table)
        if table[probe] < 0:
            table[probe], hashes[count], first[count], keys[count] = count, whole, position, key
            count += 1
            edges += arity[position]
        found[position] = table[probe]
        stack[depth] = position
        depth += 1
    return found, first[:count], keys[:count], children[:edges]


@njit(nogil=True, cache=True)
def _assign_slots(
    order: np.ndarray, group: np.ndarray, child_start: np.ndarray, child: np.ndarray, groups: int
) -> tuple[np.ndarray, np.ndarray]:
    readers, slot = np.zeros(len(order), np.int64), np.zeros(len(order), np.int64)
    slots = np.zeros(groups, np.int64)
    finished, next_finished = np.full(groups, -1), np.full(len(order), -1)  # a list per group
    for node in child:
        readers[node] += 1
    for node in order:
        donor = finished[group[node]]
        if donor < 0:
            slot[node] = slots[group[node]]
            slots[group[node]] += 1
        else:
            slot[node], finished[group[node]] = slot[donor], next_finished[donor]
        if readers[node] == 0:
            next_finished[node], finished[group[node]] = finished[group[node]], node
        for read in child[child_start[node] : child_start[node + 1]]:
            readers[read] -= 1
            if readers[read] == 0:
                next_finished[read], finished[group[read]] = finished[group[read]], read
    return slot, slots
