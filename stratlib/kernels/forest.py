"""A block of trees as arrays, laid out for the compiled loops of the tree kernels.

Each distinct subtree is one *node*. Nodes that can match at all form a *group*: they have the
same label, or the same production, or are words with the same tag. Groups are named by 64-bit
hashes, so forests built apart, even in other processes, can be compared.

A group's nodes are its *lanes*, sorted by falling arity. The j-th children of all lanes lie side
by side in a *column* of *cells*, so that one vectorised loop serves every lane.

An array named `start` holds offsets: item i has the entries from start[i] to start[i + 1].
Indexes that inner loops read are unsigned, which spares numba a test for each access.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stratlib._support.compiled import outer_loop
from stratlib.kernels.numbering import distinct, first_of_runs, mix, starts


class Nodes(NamedTuple):
    """The nodes of several trees, end to end in preorder."""

    label: np.ndarray  # a hash
    kind: np.ndarray  # a hash that is equal for labels that may be similar
    word: np.ndarray  # the row in the word space, or -1
    arity: np.ndarray
    tree: np.ndarray
    position: np.ndarray  # among the trees' own nodes; -1 for a node that a kernel has added


class Children(NamedTuple):
    start: np.ndarray  # by parent
    node: np.ndarray


class Uses(NamedTuple):
    """Where nodes occur in the trees."""

    start: np.ndarray  # by node
    lane: np.ndarray
    tree: np.ndarray
    position: np.ndarray


class Edges(NamedTuple):
    """The cells, in runs that have one group of parents and one group of children."""

    column_start: np.ndarray  # by group of parents
    cell_start: np.ndarray  # by column
    run_start: np.ndarray  # by group of parents
    run_group: np.ndarray  # by run: the group of children, rising
    start: np.ndarray  # by run
    lane: np.ndarray
    child_lane: np.ndarray
    cell: np.ndarray  # counted from the group's first cell, rising


class Forest:
    """Nodes are numbered group by group, and lane by lane. With `apart`, trees share no group."""

    words: Any  # what the smoothed kernel adds

    def __init__(self, nodes: Nodes, by_production: bool, apart: bool) -> None:
        size = len(nodes.label)
        subtrees = _Subtrees(*np.empty((6, size), np.int64))
        table = np.full(2 << size.bit_length(), -1, np.int32)
        count = _number_subtrees(nodes, by_production, apart, table, subtrees)
        example = subtrees.example[:count]
        first, group = distinct(subtrees.key[:count])
        self.keys = subtrees.key[first]  # by group, rising

        # Words have one child each, and are sorted so that their cosines are read in order.
        word, arity = nodes.word[example], nodes.arity[example]
        rank = np.where(word >= 0, word, size - arity)
        ranked = _stable_order(group * (rank.max() + 1) + rank)
        self.group, self.word, self.arity = group[ranked], word[ranked], arity[ranked]
        self.order = np.empty_like(ranked)  # the nodes, children before parents
        self.order[ranked] = np.arange(count)
        self.widths = np.bincount(group)  # by group: its number of lanes
        self.node_start = starts(self.widths)
        self.lane = (np.arange(count) - self.node_start[self.group]).astype(np.uint32)

        start = starts(self.arity)
        self.parent = np.arange(count).repeat(self.arity)  # beside `children.node`
        source = np.arange(start[-1]) + (starts(arity)[ranked] - start[:-1])[self.parent]
        self.children = Children(start, self.order[subtrees.child[source]])

        node, own = self.order[subtrees.number], (nodes.position >= 0).nonzero()[0]
        by_node, uses = own[_stable_order(node[own])], np.bincount(node[own], minlength=count)
        where = (field[by_node].astype(np.uint32) for field in (nodes.tree, nodes.position))
        self.uses = Uses(starts(uses), self.lane[node[by_node]], *where)

        # A node's row of deltas is given to another once its last parent has read it.
        self.slot, self.slots = np.empty_like(ranked), np.zeros_like(self.widths)
        readers = np.bincount(self.children.node, minlength=count)
        room = self.slot, self.slots, readers, np.full(count, -1), np.full(len(self.keys), -1)
        _assign_slots(self.order, self.group, self.children, room)

    def matching_groups(self, other: Forest) -> np.ndarray:
        """For each group, its number in the other forest or -1."""
        if other is self:
            return np.arange(len(self.keys))
        nearest = other.keys.searchsorted(self.keys)
        return np.where(other.keys.take(nearest, mode="clip") == self.keys, nearest, -1)

    @cached_property
    def edges(self) -> Edges:
        (start, child), groups = self.children, len(self.keys)
        group, lane = self.group[self.parent], self.lane[self.parent]
        column_start = starts(self.arity[self.node_start[:-1]])
        column = column_start[group] + np.arange(len(child)) - start[self.parent]
        cell_start = starts(np.bincount(column))
        cell = cell_start[column] + lane
        by_cell = np.empty_like(cell)
        by_cell[cell] = np.arange(len(cell))
        cell -= start[self.node_start][group]

        pair = group * groups + self.group[child]
        order = by_cell[_stable_order(pair[by_cell])]
        first = first_of_runs(pair[order]).nonzero()[0]
        parents, children = np.divmod(pair[order[first]], groups)
        run_start = starts(np.bincount(parents, minlength=groups))
        runs = run_start, children, np.append(first, len(cell))
        by_edge = lane[order], self.lane[child[order]], cell[order].astype(np.uint32)
        return Edges(column_start, cell_start, *runs, *by_edge)


def _stable_order(keys: np.ndarray) -> np.ndarray:
    """A stable `argsort`, by way of the plain sort, which has vector instructions."""
    bits = len(keys).bit_length()
    return np.sort(keys << bits | np.arange(len(keys))) & (1 << bits) - 1


class _Subtrees(NamedTuple):
    """The distinct subtrees, numbered with children first."""

    number: np.ndarray  # by position in the trees
    example: np.ndarray  # by number: one of its positions
    whole: np.ndarray  # by number: a hash of all of it
    key: np.ndarray  # by number: its group's hash
    child: np.ndarray  # the children of each, end to end
    stack: np.ndarray  # room for the positions that await their parent


@outer_loop
def _number_subtrees(
    nodes: Nodes, by_production: bool, apart: bool, table: np.ndarray, found: _Subtrees
) -> int:
    """Fill `found`, and return their count. `table` is a hash table of numbers, -1 where free."""
    count = edges = depth = 0
    for position in range(len(nodes.label) - 1, -1, -1):
        key = mix(nodes.kind[position], nodes.tree[position] * apart)
        whole = mix(key, nodes.label[position])
        for edge in range(edges, edges + nodes.arity[position]):
            depth -= 1
            found.child[edge] = found.number[found.stack[depth]]
            whole = mix(whole, found.child[edge])
            if by_production:
                key = mix(key, nodes.label[found.stack[depth]])
        place = whole & len(table) - 1
        while table[place] >= 0 and found.whole[table[place]] != whole:
            place = place + 1 & len(table) - 1
        if table[place] < 0:
            table[place] = count
            found.example[count], found.whole[count], found.key[count] = position, whole, key
            count += 1
            edges += nodes.arity[position]
        found.number[position], found.stack[depth] = table[place], position
        depth += 1
    return count


@outer_loop
def _assign_slots(order: np.ndarray, group: np.ndarray, children: Children, room: tuple) -> None:
    """Fill each node's `slot`, and each group's number of `slots`.

    `finished` starts, for each group, a linked list of the nodes whose rows nobody will read again.
    """
    slot, slots, readers, next_finished, finished = room
    for node in order:
        donor = finished[group[node]]
        if donor < 0:
            slot[node] = slots[group[node]]
            slots[group[node]] += 1
        else:
            slot[node], finished[group[node]] = slot[donor], next_finished[donor]
        if readers[node] == 0:
            next_finished[node], finished[group[node]] = finished[group[node]], node
        for edge in range(children.start[node], children.start[node + 1]):
            read = children.node[edge]
            readers[read] -= 1
            if readers[read] == 0:
                next_finished[read], finished[group[read]] = finished[group[read]], read
