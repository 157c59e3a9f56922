"""Kernels on NetworkX graphs. `label` names the attribute of nodes that is compared, if any."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable
from functools import partial
from typing import Any

from kernelcheck.objects.features import counting, whole_number
from kernelcheck.objects.kernel import ObjectKernel
from kernelcheck.objects.parts import Unfit

__all__ = ["shortest_path", "weisfeiler_lehman"]


def weisfeiler_lehman(rounds: int = 3, label: str | None = None) -> ObjectKernel:
    """Pairs of nodes whose neighbourhoods look alike to each depth from 0 to `rounds`.

    Reference: Shervashidze, Schweitzer, van Leeuwen, Mehlhorn and Borgwardt (2011).
    """
    features = partial(_colours, rounds=whole_number(rounds, "rounds", 0), label=label)
    title = f"weisfeiler_lehman({rounds}{f', label={label!r}' * (label is not None)})"
    return counting(title, "graphs", features, "the counts of each colour in each round")


def shortest_path(label: str | None = None, weight: str | None = None) -> ObjectKernel:
    """Pairs of shortest paths that have the same length and the same labels at their ends.

    A path has a direction, so each of an undirected graph counts twice. `weight` names the
    attribute of edges that is their length. Reference: Borgwardt and Kriegel (2005).
    """
    features = partial(_paths, label=label, weight=weight)
    given = ", ".join(f"{k}={v!r}" for k, v in features.keywords.items() if v is not None)
    return counting(
        f"shortest_path({given})", "graphs", features, "the counts of each kind of path"
    )


def _labels(graph: Any, label: str | None) -> dict[Hashable, Any]:
    if not hasattr(graph, "adj"):
        raise Unfit("not a NetworkX graph. Give a list of graphs.")
    if label is None:
        return dict.fromkeys(graph)
    found = dict(graph.nodes(data=label))
    for node, value in found.items():
        if value is None or not isinstance(value, Hashable):
            raise Unfit(f"without a hashable {label!r} on its node {node!r}. Set that attribute.")
    return found


def _digest(value: Any) -> bytes:
    """A name for a colour that is the same in every graph and process."""
    value = value.item() if hasattr(value, "item") else value
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    return hashlib.blake2b(repr(value).encode(), digest_size=16).digest()


def _colours(graph: Any, rounds: int, label: str | None) -> Counter[Hashable]:
    colours = {node: _digest(value) for node, value in _labels(graph, label).items()}
    counts: Counter[Hashable] = Counter(colours.values())
    for _ in range(rounds):
        colours = {
            node: _digest((own, sorted(colours[edge[1]] for edge in graph.edges([node]))))
            for node, own in colours.items()
        }
        counts.update(colours.values())
    return counts


def _paths(graph: Any, label: str | None, weight: str | None) -> Counter[Hashable]:
    labels = _labels(graph, label)
    import networkx

    if weight is not None and not all(
        w is not None and w >= 0 for *_, w in graph.edges(data=weight)
    ):
        raise Unfit(f"without a {weight!r} of at least 0 on every edge. Set that attribute.")
    return Counter(
        # Rounded, as the same lengths add up differently in another order.
        (labels[start], labels[end], length if weight is None else float(f"{length:.12g}"))
        for start, lengths in networkx.shortest_path_length(graph, weight=weight)
        for end, length in lengths.items()
        if end != start
    )
