"""A block of trees as arrays, laid out for the compiled loops of the tree kernels.

Each distinct subtree is one *node*. Nodes that can match at all form a *group*: they have the
same label, or the same production, or are words with the same tag. Groups are named by 64-bit
hashes, so forests built apart, even in other processes, can be compared.

A group's nodes are its *lanes*, sorted by falling arity. The j-th children of all lanes lie side
by side in a *column* of *cells*, so that one vectorised loop serves every lane.

An array named `start` holds offsets: item i has the entries from start[i] to start[i + 1].
Indexes that inner loops read are unsigned, which spares numba a test for each access.
"""

from typing import NamedTuple

import numpy as np

from stratlib._support.compiled import compiled
from stratlib.kernels.hashing import mix


class Nodes(NamedTuple):
    """The nodes of several trees, end to end in preorder."""

    label: np.ndarray  # a hash
    kind: np.ndarray  # a hash that is equal for labels that may be similar
    word: np.ndarray  # the row in the word space, or -1
    arity: np.ndarray
    tree: np.ndarray
    position: np.ndarray  # among the trees' own nodes; -1 for a node that a kernel has added


class Numbering(NamedTuple):
    """A hash table that numbers keys in the order in which they came."""

    keys: np.ndarray  # by number
    table: np.ndarray  # numbers, and -1 in the free places


class Uses(NamedTuple):
    """Where nodes occur in the trees."""

    start: np.ndarray  # by node
    lane: np.ndarray
    tree: np.ndarray
    position: np.ndarray


class Cells(NamedTuple):
    """The children of each group's lanes, column by column."""

    column_start: np.ndarray  # by group
    start: np.ndarray  # by column
    child: np.ndarray


class Edges(NamedTuple):
    """The cells again, in runs that have one group of parents and one group of children."""

    run_start: np.ndarray  # by group of parents
    run_group: np.ndarray  # by run: the group of children, rising
    start: np.ndarray  # by run
    lane: np.ndarray
    child_lane: np.ndarray
    cell: np.ndarray  # counted from the group's first cell, rising


class Words(NamedTuple):
    """The distinct words of each group."""

    start: np.ndarray  # by group
    row: np.ndarray  # in the word space
    place: np.ndarray  # by node: its place among the words of its group
    units: np.ndarray  # their vectors at unit length, which the kernel adds


class Forest(NamedTuple):
    """Nodes are numbered group by group, and lane by lane within a group."""

    groups: Numbering
    node_start: np.ndarray  # by group
    group: np.ndarray  # by node
    order: np.ndarray  # the nodes, children before parents
    child_start: np.ndarray  # by node
    child: np.ndarray
    # A node's row of deltas is given to another once its last parent has read it.
    slot: np.ndarray  # by node
    slots: np.ndarray  # by group
    uses: Uses
    cells: Cells
    edges: Edges
    words: Words


@compiled()
def plant(nodes: Nodes, by_production: bool, apart: bool) -> Forest:
    """Lay trees out. With `apart`, no node can match one of another tree."""
    found, example, keys, found_children = _distinct_subtrees(nodes, by_production, apart)
    groups, found_group = _number(keys)
    group_count = len(groups.keys)
    word_start, word_row, word_place = _distinct_words(nodes, example, found_group, group_count)

    # Words have one child each, and are sorted so that their cosines are read in order.
    rank, most_children = word_place.copy(), nodes.arity.max()
    for subtree, position in enumerate(example):
        if nodes.word[position] < 0:
            rank[subtree] = most_children - nodes.arity[position]
    _, ranked = _sort(np.arange(len(rank)), rank, rank.max() + 1)
    node_start, ranked = _sort(ranked, found_group, group_count)

    order, group = np.empty_like(ranked), np.empty_like(ranked)
    child_start, place = np.zeros(len(ranked) + 1, np.int64), np.empty(len(ranked), np.uint32)
    for node, subtree in enumerate(ranked):
        order[subtree], group[node], place[node] = node, found_group[subtree], word_place[subtree]
        child_start[node + 1] = child_start[node] + nodes.arity[example[subtree]]
    child, copied = np.empty_like(found_children), 0
    for node in order:
        for edge in range(child_start[node], child_start[node + 1]):
            child[edge] = order[found_children[copied]]
            copied += 1

    slot, slots = _assign_slots(order, group, child_start, child, group_count)
    uses = _uses(nodes, found, order, group, node_start)
    cells = _cells(node_start, child_start, child)
    edges = _edges(cells, group, node_start)
    words = Words(word_start, word_row, place, np.empty((0, 0), np.float32))
    return Forest(
        groups, node_start, group, order, child_start, child, slot, slots, uses, cells, edges, words
    )


@compiled()
def matching_groups(a: Numbering, b: Numbering) -> np.ndarray:
    """For each key of a, its number in b or -1."""
    match = np.empty_like(a.keys)
    for number, key in enumerate(a.keys):
        match[number] = b.table[_place(b, key)]
    return match


@compiled()
def _empty_numbering(capacity: int) -> Numbering:
    size = 1
    while size <= 2 * capacity:
        size *= 2
    return Numbering(np.empty(capacity, np.int64), np.full(size, -1, np.int32))


@compiled(inline="always")
def _place(numbering: Numbering, key: int) -> int:
    """The key's place in the table, or the free place that it would take."""
    last = len(numbering.table) - 1
    place = key & last
    while numbering.table[place] >= 0 and numbering.keys[numbering.table[place]] != key:
        place = (place + 1) & last
    return place


@compiled()
def _number(hashes: np.ndarray) -> tuple[Numbering, np.ndarray]:
    """A numbering of the distinct hashes, and each one's number."""
    numbering, numbers, count = _empty_numbering(len(hashes)), np.empty_like(hashes), 0
    for i, key in enumerate(hashes):
        place = _place(numbering, key)
        if numbering.table[place] < 0:
            numbering.table[place], numbering.keys[count] = count, key
            count += 1
        numbers[i] = numbering.table[place]
    return Numbering(numbering.keys[:count], numbering.table), numbers


@compiled()
def _sort(items: np.ndarray, bucket: np.ndarray, buckets: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort of items by bucket[item]: the buckets' starts, and the items."""
    start = np.zeros(buckets + 1, np.int64)
    for item in items:
        start[bucket[item] + 1] += 1
    for i in range(buckets):
        start[i + 1] += start[i]
    free, result = start.copy(), np.empty_like(items)
    for item in items:
        result[free[bucket[item]]] = item
        free[bucket[item]] += 1
    return start, result


@compiled()
def _distinct_subtrees(
    nodes: Nodes, by_production: bool, apart: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Number the distinct subtrees, children first.

    Gives each position's number and, by number, a position, the group's key and the children.
    """
    label = nodes.label
    found, example, keys = np.empty_like(label), np.empty_like(label), np.empty_like(label)
    children, stack = np.empty_like(label), np.empty_like(label)
    subtrees = _empty_numbering(len(label))
    count = edges = depth = 0
    for position in range(len(label) - 1, -1, -1):
        key = mix(nodes.kind[position], nodes.tree[position] if apart else 0)
        whole = mix(key, label[position])
        for edge in range(edges, edges + nodes.arity[position]):
            depth -= 1
            children[edge] = found[stack[depth]]
            whole = mix(whole, children[edge])
            if by_production:
                key = mix(key, label[stack[depth]])
        place = _place(subtrees, whole)
        if subtrees.table[place] < 0:
            subtrees.table[place], subtrees.keys[count] = count, whole
            example[count], keys[count] = position, key
            count += 1
            edges += nodes.arity[position]
        found[position] = subtrees.table[place]
        stack[depth] = position
        depth += 1
    return found, example[:count], keys[:count], children[:edges]


@compiled()
def _distinct_words(
    nodes: Nodes, example: np.ndarray, group: np.ndarray, group_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts and rows of each group's words, and each subtree's place among them."""
    subtrees, hashes, count = np.empty_like(example), np.empty_like(example), 0
    for subtree, position in enumerate(example):
        if nodes.word[position] >= 0:
            subtrees[count], hashes[count] = subtree, mix(group[subtree], nodes.word[position])
            count += 1
    words, numbers = _number(hashes[:count])
    word_group, word_row = np.empty_like(words.keys), np.empty_like(words.keys)
    for i, word in enumerate(numbers):
        word_group[word], word_row[word] = group[subtrees[i]], nodes.word[example[subtrees[i]]]
    start, by_group = _sort(np.arange(len(word_group)), word_group, group_count)

    rows, word_place = np.empty_like(word_row), np.empty_like(word_row)
    for i, word in enumerate(by_group):
        rows[i], word_place[word] = word_row[word], i - start[word_group[word]]
    place = np.zeros(len(example), np.int64)
    for i, word in enumerate(numbers):
        place[subtrees[i]] = word_place[word]
    return start, rows, place


@compiled()
def _uses(
    nodes: Nodes, found: np.ndarray, order: np.ndarray, group: np.ndarray, node_start: np.ndarray
) -> Uses:
    node_at = np.empty_like(found)
    for i, subtree in enumerate(found):
        node_at[i] = order[subtree] if nodes.position[i] >= 0 else len(order)  # sorted last
    start, by_node = _sort(np.arange(len(found)), node_at, len(order) + 1)
    lane = np.empty(start[len(order)], np.uint32)
    tree, position = np.empty_like(lane), np.empty_like(lane)
    for use in range(len(lane)):
        i = by_node[use]
        lane[use] = node_at[i] - node_start[group[node_at[i]]]
        tree[use], position[use] = nodes.tree[i], nodes.position[i]
    return Uses(start, lane, tree, position)


@compiled()
def _cells(node_start: np.ndarray, child_start: np.ndarray, child: np.ndarray) -> Cells:
    column_start, start = np.zeros(len(node_start), np.int64), np.zeros(len(child) + 1, np.int64)
    cell_child = np.empty(len(child), np.uint32)
    column = cell = 0
    for g in range(len(node_start) - 1):
        widest = node_start[g]
        for j in range(child_start[widest + 1] - child_start[widest]):
            for node in range(widest, node_start[g + 1]):
                if child_start[node] + j >= child_start[node + 1]:
                    break
                cell_child[cell] = child[child_start[node] + j]
                cell += 1
            column += 1
            start[column] = cell
        column_start[g + 1] = column
    return Cells(column_start, start[: column + 1], cell_child)


@compiled()
def _edges(cells: Cells, group: np.ndarray, node_start: np.ndarray) -> Edges:
    count, group_count = len(cells.child), len(node_start) - 1
    parents, children = np.empty(count, np.int64), np.empty(count, np.int64)  # groups, by cell
    cell_lane = np.empty(count, np.int64)
    for g in range(group_count):
        for column in range(cells.column_start[g], cells.column_start[g + 1]):
            for cell in range(cells.start[column], cells.start[column + 1]):
                parents[cell], children[cell] = g, group[cells.child[cell]]
                cell_lane[cell] = cell - cells.start[column]
    _, by_children = _sort(np.arange(count), children, group_count)
    first_cell, by_both = _sort(by_children, parents, group_count)

    run_start, run_group = np.zeros(group_count + 1, np.int64), np.empty(count, np.int64)
    start, lane = np.empty(count + 1, np.int64), np.empty(count, np.uint32)
    child_lane, own_cell = np.empty_like(lane), np.empty_like(lane)
    runs = 0
    for g in range(group_count):
        for edge in range(first_cell[g], first_cell[g + 1]):
            cell = by_both[edge]
            if edge == first_cell[g] or children[cell] != run_group[runs - 1]:
                run_group[runs], start[runs] = children[cell], edge
                runs += 1
            lane[edge], own_cell[edge] = cell_lane[cell], cell - first_cell[g]
            child_lane[edge] = cells.child[cell] - node_start[children[cell]]
        run_start[g + 1] = runs
    start[runs] = count
    return Edges(run_start, run_group[:runs], start[: runs + 1], lane, child_lane, own_cell)


@compiled()
def _assign_slots(
    order: np.ndarray, group: np.ndarray, child_start: np.ndarray, child: np.ndarray, groups: int
) -> tuple[np.ndarray, np.ndarray]:
    readers, slot = np.zeros(len(order), np.int64), np.zeros(len(order), np.int64)
    slots = np.zeros(groups, np.int64)
    # For each group, a linked list of the nodes whose rows nobody will read again.
    finished, next_finished = np.full(groups, -1, np.int32), np.full(len(order), -1, np.int32)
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
        for edge in range(child_start[node], child_start[node + 1]):
            read = child[edge]
            readers[read] -= 1
            if readers[read] == 0:
                next_finished[read], finished[group[read]] = finished[group[read]], read
    return slot, slots
