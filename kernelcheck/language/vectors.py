"""What vector operations mean: their shapes, and the formula written out in coordinates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from kernelcheck.errors import KernelcheckError
from kernelcheck.language.tree import POINTS, REDUCTIONS, Node, call, joined, name, number


class ShapeError(KernelcheckError):
    """A formula does not fit the number of coordinates. `at` is its place in the text."""

    def __init__(self, message: str, at: int = 0) -> None:
        super().__init__(message)
        self.at = at


def length(tree: Node, size: int) -> int | None:
    """The number of entries of the value for points of `size` coordinates; None for a number."""
    if tree.op == "name":
        return size if tree.value in POINTS else None
    if tree.op == "inf":
        raise ShapeError("inf stands only in norm(v, inf). Use a finite number.", tree.at)
    if tree.op == "norm":
        length(tree.args[0], size)
        if tree.args[1:] and tree.args[1].op != "inf":
            require_number(tree.args[1], size)
        return None
    if tree.op in ("list", "limit"):
        for item in tree.args:
            require_number(item, size)
        return len(tree.args) if tree.op == "list" else None
    lengths = [length(a, size) for a in tree.args]
    if tree.op in ("index", "slice"):
        if lengths[0] is None:
            raise ShapeError("This is a number, which has no coordinates to pick.", tree.at)
        if tree.op == "slice":
            return len(range(lengths[0])[slice(*tree.value)])
        if not -lengths[0] <= tree.value < lengths[0]:
            raise ShapeError(
                f"There is no coordinate {tree.value} in a vector of {lengths[0]}. "
                "Coordinates count from 0.",
                tree.at,
            )
        return None
    vectors = {n for n in lengths if n is not None}
    if len(vectors - {1}) > 1:
        sizes = " and ".join(map(str, sorted(vectors - {1})))
        raise ShapeError(f"These vectors have {sizes} entries. Make them agree.", tree.at)
    if tree.op in REDUCTIONS or not vectors:
        return None
    return max(vectors - {1}, default=1)


def require_number(tree: Node, size: int) -> None:
    if (entries := length(tree, size)) not in (None, 1):
        message = f"This gives {entries} numbers, where one is needed."
        culprit = tree
        while culprit.op != "abs" and (
            longer := [a for a in culprit.args if a.op != "inf" and (length(a, size) or 1) > 1]
        ):
            culprit = longer[0]
        if culprit.op == "abs":
            cure = "|v| and abs(v) act on each coordinate; write the length as norm(v) or ||v||."
            raise ShapeError(f"{message} {cure}", culprit.at)
        raise ShapeError(f"{message} Reduce it with sum, prod, dot or norm.", tree.at)


def is_vector(tree: Node) -> bool:
    """Whether the value has coordinates, however many."""
    if tree.op == "index" or tree.op in REDUCTIONS:
        return False
    return tree.op == "list" or tree.value in POINTS or any(map(is_vector, tree.args))


def counting(vector: Node) -> Node:
    """A formula for the number of entries of a vector, whatever the dimension."""
    return call("sum", call("pow", vector, number(0)))


def entry_count(vector: Node, sizes: Sequence[int]) -> Node:
    """The same as `counting` for points of these sizes, but as a number or d - 1 where it can."""
    counts = [1 if (n := length(vector, size)) is None else n for size in sizes]
    if len(set(counts)) == 1:
        return number(counts[0])
    shifts = {count - size for count, size in zip(counts, sizes, strict=True)}
    if len(shifts) > 1:
        return counting(vector)
    return call("add", name("d"), number(shifts.pop())) if any(shifts) else name("d")


@dataclass(frozen=True, slots=True)
class Layout:
    """How to write a point out: `head` coordinates x[0], x[1], …

    With `run`, they are followed by any number of coordinates, for each of which the bare name x
    stands, and then by `tail` coordinates …, x[-2], x[-1].
    """

    head: int
    run: bool = False
    tail: int = 0


@dataclass(frozen=True, slots=True)
class _Vector:
    items: list[Node]
    run: int | None = None  # The place of the item that stands for a run of coordinates.


def unroll(tree: Node, layout: Layout | int) -> Node:
    """The formula in single coordinates, with `delta`, `min` and the rest applied to numbers.

    Given a number of coordinates, no vector operation is left, and x and y occur only as x[i] and
    y[i]. A run leaves sum(…), prod(…) and norm(…, inf) of a formula in the bare names.
    """
    value = _unroll(tree, Layout(layout) if isinstance(layout, int) else layout)
    return _single(value, tree)


def _single(value: _Vector, tree: Node) -> Node:
    if len(value.items) != 1 or value.run is not None:
        raise ShapeError("This is a vector, where one number is needed.", tree.at)
    return value.items[0]


def _unroll(tree: Node, layout: Layout) -> _Vector:
    if tree.op == "name" and tree.value in POINTS:
        head = [Node("index", (tree,), i) for i in range(layout.head)]
        tail = [Node("index", (tree,), i) for i in range(-layout.tail, 0)]
        return _Vector([*head, tree, *tail], layout.head) if layout.run else _Vector(head)
    if tree.op == "index" and tree.args[0].op == "name" and 0 <= tree.value < layout.head:
        return _Vector([tree])
    args = [_unroll(a, layout) for a in tree.args]
    match tree.op:
        case "list":
            return _Vector([_single(a, tree) for a in args])
        case "index":
            stop = tree.value + 1 or None
            return _Vector([_single(_slice(args[0], tree.value, stop, tree), tree)])
        case "slice":
            return _slice(args[0], tree.value[0], tree.value[1], tree)
        case "sum" | "prod":
            return _reduce(tree.op, args[0])
        case "dot":
            return _reduce("sum", _each(Node("mul", at=tree.at), args))
        case "delta":
            return _reduce("prod", _each(tree, args))
        case "norm":
            return _Vector([_norm(args[0], _single(args[1], tree) if args[1:] else None)])
    return _each(tree, args)


def _each(tree: Node, args: list[_Vector]) -> _Vector:
    shapes = {(len(a.items), a.run) for a in args} - {(1, None)}
    if len(shapes) > 1:
        raise ShapeError("These vectors do not line up.", tree.at)
    count, run = shapes.pop() if shapes else (1, None)
    rows = (tuple(a.items[i % len(a.items)] for a in args) for i in range(count))
    return _Vector([Node(tree.op, row, tree.value, tree.at) for row in rows], run)


def _slice(vector: _Vector, start: int | None, stop: int | None, tree: Node) -> _Vector:
    places = range(len(vector.items))[start:stop]
    if vector.run is not None:
        for end in (start, stop):
            if end is not None and not vector.run - len(vector.items) < end <= vector.run:
                raise ShapeError("This cuts through a run of coordinates.", tree.at)
    run = places.index(vector.run) if vector.run is not None and vector.run in places else None
    return _Vector([vector.items[i] for i in places], run)


def _reduce(op: str, vector: _Vector) -> _Vector:
    items = [call(op, item) if i == vector.run else item for i, item in enumerate(vector.items)]
    return _Vector([joined("add" if op == "sum" else "mul", items)])


def _norm(vector: _Vector, p: Node | None) -> Node:
    if p is None or p == number(2):
        squares = _Vector([call("pow", item, number(2)) for item in vector.items], vector.run)
        return call("sqrt", _reduce("sum", squares).items[0])
    sizes = [call("abs", item) for item in vector.items]
    if p.op == "inf":
        sizes = [call("norm", s, p) if i == vector.run else s for i, s in enumerate(sizes)]
        while len(sizes) > 1:
            pairs = [sizes[i : i + 2] for i in range(0, len(sizes), 2)]
            sizes = [call("max", *pair) if pair[1:] else pair[0] for pair in pairs]
        return sizes[0] if sizes else number(0)
    if p == number(1):
        return _reduce("sum", _Vector(sizes, vector.run)).items[0]
    total = _reduce("sum", _Vector([call("pow", s, p) for s in sizes], vector.run)).items[0]
    return call("pow", total, call("div", number(1), p))
