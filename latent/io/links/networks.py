"""networkx's objects, and the formats that it reads."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...errors import InputError
from .. import files
from ..tables import roles

FORMATS = ("GraphML", "GEXF", "GML", "Pajek")

_WEIGHT = re.compile(r"[{ ]'weight': (?:np\.\w+\()?'?([^,})']+)")


def is_graph(data: Any) -> bool:
    return "networkx" in sys.modules and isinstance(data, sys.modules["networkx"].Graph)


def without_keys(data: Any) -> Any:
    """A multigraph's view of its edges has each one's key third. Any other data is as it was."""
    if not type(data).__module__.startswith("networkx"):
        return data
    has_keys = "Multi" in type(data).__name__ and data.keys
    return ((*edge[:2], *edge[3:]) for edge in data) if has_keys else data


def edges(graph: Any, usual: Mapping[str, str]) -> tuple[list[str], list[str], Iterable[tuple]]:
    """The nodes' names; the roles that edges' attributes have; and rows of two ends and those."""
    names = {node: str(node) for node in graph}
    if len(set(names.values())) < len(names):
        raise InputError("Two nodes print alike, as 1 and '1' do. Use networkx.relabel_nodes.")
    keys = sorted({str(key) for *_, held in graph.edges(data=True) for key in held})
    by_role = dict(zip(roles.of(keys, usual), keys, strict=True))  # `weight` sorts last, and wins.
    used: list[str] = [role for role in ("relation", "weight") if role in by_role]
    wanted = [(by_role[role], 1 if role == "weight" else None) for role in used]
    rows = (
        (names[a], names[b], *(held.get(key, default) for key, default in wanted))
        for a, b, held in graph.edges(data=True)
    )
    return list(names.values()), used, rows


def read(file: files.File, kind: str, encoding: str) -> Any:
    """Python's XML parser fetches no entity."""
    import networkx as nx  # noqa: PLC0415

    if kind in ("GraphML", "GEXF"):
        with file.open() as stream:
            return nx.read_graphml(stream) if kind == "GraphML" else nx.read_gexf(stream)
    lines = [line.strip() for _, line in files.lines(file, encoding)]
    with files.decoding(file):
        if kind == "Pajek":
            return _pajek([line for line in lines if not line.startswith("%")])
        # Many published files repeat an edge, and do not say that they may.
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", "\n".join(lines), count=1)
        graph = nx.parse_gml(text, label=None)
    labels = nx.get_node_attributes(graph, "label")
    return (
        nx.relabel_nodes(graph, labels)
        if len({*map(str, labels.values())}) == len(graph)
        else graph
    )


def _pajek(lines: list[str]) -> Any:
    """networkx would take a list of neighbours for weights, and join nodes of one label."""
    from networkx import parse_pajek  # noqa: PLC0415

    sections = [line.lower().split() for line in lines if line.startswith("*")]
    if any(section[0].endswith("list") for section in sections):
        raise ValueError("it has lists of neighbours. Save it with *Edges or *Arcs.")
    graph = parse_pajek(lines)
    if len(graph) != next(int(section[1]) for section in sections if section[0] == "*vertices"):
        raise ValueError("its vertices are not as many as it says. Give each a label of its own.")
    return graph


def edge_list(file: files.File, encoding: str) -> Iterator[tuple[str, str, str]]:
    """Lines such as `a b {'weight': 2}`. networkx itself cannot read NumPy's numbers back."""
    for number, line in files.lines(file, encoding):
        ends, brace, attributes = line.partition("{")
        if line.startswith("#") and not brace:
            continue
        if not (brace and ends) or len(pair := ends[:-1].split(ends[-1])) != 2:
            raise InputError(
                f"{file}, line {number}: expected two names and their attributes in braces. "
                "If names have spaces, write it with a tab for the delimiter."
            )
        weight = _WEIGHT.search(brace + attributes)
        yield pair[0], pair[1], weight[1] if weight else "1"
