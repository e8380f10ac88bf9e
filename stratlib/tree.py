"""Ordered, labelled trees, and their bracket notation."""

import re
from collections.abc import Iterable
from typing import Any, Self

_TOKEN = re.compile(r"[()]|(?:[^\s()\\]+|\\[()\s\\]?)+")
_ESCAPED = re.compile(r"\\([()\s\\])")
_SPECIAL = re.compile(r"[()\s\\]")


class Tree:
    """An immutable tree. A child given as a string is a leaf.

    The nodes are held flat, in preorder, as `labels` and `arities` (each node's number of
    children). So nothing recurses, and kernels read many trees without walking them.

    >>> Tree("NP", [Tree("D", ["a"]), Tree("N", ["cat"])]) == Tree.parse("(NP (D a) (N cat))")
    True
    """

    __slots__ = ("arities", "labels")
    labels: tuple[str, ...]
    arities: tuple[int, ...]

    def __init__(self, label: str, children: Iterable["Tree | str"] = ()) -> None:
        labels, arities = [label], [0]
        for child in children:
            arities[0] += 1
            labels += child.labels if isinstance(child, Tree) else [child]
            arities += child.arities if isinstance(child, Tree) else [0]
        for name in labels:
            if not isinstance(name, str):
                raise TypeError(f"a tree's labels are strings, got {name!r}")
        self.labels, self.arities = tuple(labels), tuple(arities)

    @classmethod
    def from_preorder(cls, labels: Iterable[str], arities: Iterable[int]) -> Self:
        """The tree whose nodes, in preorder, have these labels and numbers of children."""
        tree = cls.__new__(cls)
        tree.labels, tree.arities = tuple(labels), tuple(arities)
        return tree

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read Penn brackets, `(NP (D a))`, or KeLP's, `(NP(D(a)))`.

        A backslash makes the next bracket, space or backslash part of a label.
        """
        labels: list[str] = []
        arities: list[int] = []
        open_nodes: list[int] = []
        previous = ""
        for number, token in enumerate(_TOKEN.findall(text)):
            if not open_nodes and (labels or token != "("):
                problem = f"{token!r} after the end of the tree" if labels else "expected '('"
                position = [match.start() for match in _TOKEN.finditer(text)][number]
                raise ValueError(f"{problem} at position {position + 1}")
            if token == ")":
                open_nodes.pop()
            else:
                label = _ESCAPED.sub(r"\1", token) if "\\" in token else token
                if token != "(" and previous == "(":
                    labels[-1] = label
                else:
                    if open_nodes:
                        arities[open_nodes[-1]] += 1
                    if token == "(":
                        open_nodes.append(len(labels))
                    labels.append("" if token == "(" else label)
                    arities.append(0)
            previous = token
        if open_nodes or not labels:
            problem = f"{len(open_nodes)} ')' missing" if labels else "expected '('"
            raise ValueError(f"{problem} at position {len(text.rstrip()) + 1}")
        return cls.from_preorder(labels, arities)

    @property
    def label(self) -> str:
        return self.labels[0]

    @property
    def children(self) -> tuple["Tree", ...]:
        starts = [node for node, parent in enumerate(self.parents()) if parent == 0]
        return tuple(
            Tree.from_preorder(self.labels[start:end], self.arities[start:end])
            for start, end in zip(starts, [*starts[1:], self.size], strict=False)
        )

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.labels)

    def parents(self) -> list[int]:
        """The preorder position of each node's parent; -1 for the root."""
        parents, waiting = [], [-1]
        for node, arity in enumerate(self.arities):
            parents.append(waiting.pop())
            waiting += [node] * arity
        return parents

    def leaves(self) -> list[str]:
        return [label for label, arity in zip(self.labels, self.arities, strict=True) if not arity]

    def __str__(self) -> str:
        pieces: list[str] = []
        unwritten: list[int] = []  # children still to come, for each open node
        for label, arity in zip(self.labels, self.arities, strict=True):
            # A bare leaf would read back as the label of an unlabelled parent.
            bare = label and not arity and pieces and pieces[-1] != "("
            escaped = _SPECIAL.sub(r"\\\g<0>", label)
            pieces.append(escaped if bare else f"({escaped}" + ("" if arity else ")"))
            if unwritten:
                unwritten[-1] -= 1
            if arity:
                unwritten.append(arity)
            while unwritten and not unwritten[-1]:
                unwritten.pop()
                pieces[-1] += ")"
        return " ".join(pieces)

    def __repr__(self) -> str:
        return f"Tree.parse({str(self)!r})"

    def __eq__(self, other: Any) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return self.labels == other.labels and self.arities == other.arities

    def __hash__(self) -> int:
        return hash((self.labels, self.arities))

    def _repr_html_(self) -> str:
        from stratlib.drawing import tree_svg

        return tree_svg(self.labels, self.parents())
