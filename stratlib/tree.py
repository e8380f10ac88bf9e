"""Ordered, labelled trees, their bracket notation, and other libraries' trees."""

import ast
import re
from collections.abc import Iterable
from typing import Protocol, Self

# Only ASCII spaces separate tokens: treebanks write a word such as "1 000" with a non-breaking one.
_TOKEN = re.compile(r"[()]|(?:[^\s()\\]++|\\[()\s\\]?)++", re.ASCII)
_UNESCAPED_TOKEN = re.compile(r"[()]|[^\s()]+", re.ASCII)
_ESCAPED = re.compile(r"\\([()\s\\])")
_SPECIAL = re.compile(r"[()\s\\]")


class _Labelled(Protocol):
    @property
    def label(self) -> object: ...


type TreeLike = Tree | str | ast.AST | _Labelled


class Tree:
    """An immutable, ordered tree with a label on each node.

    The nodes are held flat, in preorder. So nothing recurses, and kernels read many trees
    without walking them.

    Parameters
    ----------
    label : str
        The root's label.
    children : iterable of trees or str
        Its subtrees, in any form that `Tree.convert` takes, except that a string is a leaf.

    Attributes
    ----------
    labels : tuple of str
        The label of each node, in preorder.
    arities : tuple of int
        Each node's number of children.

    Examples
    --------
    >>> Tree("NP", [Tree("D", ["a"]), Tree("N", ["cat"])]) == Tree.parse("(NP (D a) (N cat))")
    True
    """

    __slots__ = ("arities", "labels")
    labels: tuple[str, ...]
    arities: tuple[int, ...]

    def __init__(self, label: str, children: Iterable[TreeLike] = ()) -> None:
        if not isinstance(label, str):
            raise TypeError(f"a tree's labels are strings, got {label!r}")
        labels, arities = [label], [0]
        for child in children:
            subtree = Tree(child) if isinstance(child, str) else Tree.convert(child)
            arities[0] += 1
            labels += subtree.labels
            arities += subtree.arities
        self.labels, self.arities = tuple(labels), tuple(arities)

    @classmethod
    def from_preorder(cls, labels: Iterable[str], arities: Iterable[int]) -> Self:
        """The tree whose nodes, in preorder, have these labels and numbers of children."""
        tree = cls.__new__(cls)
        tree.labels, tree.arities = tuple(labels), tuple(arities)
        return tree

    @classmethod
    def convert(cls, tree: TreeLike) -> Tree:
        """Take a tree in any of the forms that tree kernels take.

        Parameters
        ----------
        tree : Tree, str, nltk.Tree, a constituency tree of stanza's, or ast.AST
            A string holds brackets. A node of Python's syntax is labelled with its class, and
            its names and constants become leaves.

        Examples
        --------
        >>> print(Tree.convert(ast.parse("x + 1", mode="eval").body))
        (BinOp (Name x) Add (Constant 1))
        """
        if isinstance(tree, Tree):
            return tree
        if isinstance(tree, str):
            return cls.parse(tree)
        if isinstance(tree, tuple):
            raise _not_a_tree(tree)
        labels, arities = [], []
        waiting: list[object] = [tree]
        while waiting:
            label, children = _foreign_node(waiting.pop())
            labels.append(label)
            arities.append(len(children))
            waiting += reversed(children)
        return cls.from_preorder(labels, arities)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read Penn brackets, `(NP (D a))`, or KeLP's, `(NP(D(a)))`, on any number of lines.

        A backslash makes the next bracket, space or backslash part of a label. Other programs
        write no such escapes, so where the brackets pair up only without them, as in the Penn
        Treebank's way of writing a lone backslash, every backslash is an ordinary character.

        A bracket with no label, such as Penn's root, gets the empty one. If the text is not one
        tree, a ValueError gives the position of the fault.

        Examples
        --------
        >>> Tree.parse("(NP(D(a))(N(cat)))").leaves()
        ['a', 'cat']
        """
        try:
            labels, arities = _read_brackets(text, _TOKEN if "\\" in text else _UNESCAPED_TOKEN)
            labels = [_ESCAPED.sub(r"\1", label) for label in labels] if "\\" in text else labels
        except ValueError as error:
            try:
                labels, arities = _read_brackets(text, _UNESCAPED_TOKEN)
            except ValueError:
                raise error from None
        tree = cls.from_preorder(labels, arities)
        # We write () for a leaf with no label. Elsewhere it is the word "(", and its node's end.
        empty = "()" in text and any(labels) and re.search(r"(?<!\\)\(\)", text)
        if empty and text.split() != str(tree).split():
            advice = r"write a bracket that is a word as \( or -LRB-"
            raise ValueError(f"{advice}: found () at position {empty.start() + 1}")
        return tree

    @property
    def label(self) -> str:
        """The root's label."""
        return self.labels[0]

    @property
    def children(self) -> tuple[Tree, ...]:
        """The subtrees under the root, leaves included."""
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
        """The labels of the nodes that have no children, from left to right."""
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

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return self.labels == other.labels and self.arities == other.arities

    def __hash__(self) -> int:
        return hash((self.labels, self.arities))

    def _repr_html_(self) -> str:
        from stratlib._support.drawing import tree_svg

        return tree_svg(self.labels, self.parents())


def _read_brackets(text: str, tokens: re.Pattern[str]) -> tuple[list[str], list[int]]:
    """The labels, as written, and the arities of the one tree in the text."""
    labels: list[str] = []
    arities: list[int] = []
    open_nodes: list[int] = []
    previous = ""
    for number, token in enumerate(tokens.findall(text)):
        if not open_nodes and (labels or token != "("):
            problem = f"{token[:40]!r} after the end of the tree" if labels else "expected '('"
            position = [match.start() for match in tokens.finditer(text)][number]
            raise ValueError(f"{problem} at position {position + 1}")
        if token == ")":
            open_nodes.pop()
        elif token != "(" and previous == "(":
            labels[-1] = token
        else:
            if open_nodes:
                arities[open_nodes[-1]] += 1
            if token == "(":
                open_nodes.append(len(labels))
            labels.append("" if token == "(" else token)
            arities.append(0)
        previous = token
    if open_nodes or not labels:
        problem = f"{len(open_nodes)} ')' missing" if labels else "expected '('"
        raise ValueError(f"{problem} at position {len(text.rstrip()) + 1}")
    return labels, arities


def _foreign_node(node: object) -> tuple[str, list]:
    """The label and children of a node. Libraries are known by shape, so none is imported."""
    match node:
        case str():
            return node, []
        case ast.Constant():
            return "Constant", [repr(node.value)]
        case ast.AST():
            return type(node).__name__, _syntax_children(node)
        case list() if hasattr(node, "label"):  # NLTK
            return str(node.label()), list(node)
        case (str() as word, str() as tag) if isinstance(node, tuple):  # a leaf of NLTK's chunks
            return tag, [word]
        case object(label=label, children=children):  # stanza
            return "" if label is None else str(label), list(children)
    raise _not_a_tree(node)


def _syntax_children(node: ast.AST) -> list[ast.AST | str]:
    children = []
    for _, field in ast.iter_fields(node):
        for child in field if isinstance(field, list) else [field]:
            # Whether a name is loaded or stored follows from where it stands.
            if child is not None and not isinstance(child, ast.expr_context):
                children.append(child if isinstance(child, ast.AST) else str(child))
    return children


def _not_a_tree(value: object) -> TypeError:
    kind = f"{type(value).__module__}.{type(value).__qualname__}".removeprefix("builtins.")
    return TypeError(f"expected a Tree, brackets, or a tree of nltk, stanza or ast; got {kind}")
