"""networkx's objects, and the formats that it reads."""

import contextlib
import gc
import itertools
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...errors import InputError
from .. import files
from ..tables import roles

FORMATS = ("GraphML", "GEXF", "GML", "Pajek")

_TABS = "If names have spaces, write it with a tab for the delimiter."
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


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """The garbage collector rests, or it would go through a growing graph again and again."""
    is_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if is_collecting:
            gc.enable()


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
    """networkx needs a line for each vertex, and would take a list of neighbours for weights."""
    from networkx import parse_pajek  # noqa: PLC0415

    if any(re.match(r"(?i)\*\w+list", line) for line in lines):
        raise ValueError("it has lists of neighbours. Save it with *Edges or *Arcs.")
    start = next(i for i, line in enumerate(lines) if line.lower().startswith("*vertices"))
    count, rest = int(lines[start].split()[1]), lines[start + 1 :]
    if count > 100 * len(lines):
        raise ValueError(f"it claims {count:,} vertices in only {len(lines):,} lines")
    listed = list(itertools.takewhile(lambda line: not line.startswith("*"), rest))
    labelled = {line.split()[0]: line for line in listed if line.split()[1:]}
    vertices = (labelled.get(str(i), f"{i} {i}") for i in range(1, count + 1))
    graph = parse_pajek([f"*vertices {count}", *vertices, *rest[len(listed) :]])
    if len(graph) != count:
        raise ValueError("its vertices are not as many as it says. Give each a label of its own.")
    return graph


def adjacency_list(file: files.File, encoding: str) -> tuple[list[str], Iterable[tuple]]:
    """The nodes and the weighted edges, whether neighbours share a line or have one each."""
    lines = [line.strip() for _, line in files.lines(file, encoding)]
    is_complete = any(line.startswith("# GMT ") for line in lines[:3])  # As networkx writes it.
    lines = [line for line in lines if not line.startswith("#")]
    text = "\n".join(line.partition("{")[0] for line in lines)
    mark = next((mark for mark in "\t;,|" if mark in text), None)
    rows = [[*filter(None, map(str.strip, line.split(mark)))] for line in text.split("\n")]
    if is_complete and any(line.endswith("}") for line in lines):
        nodes: list[str] = []
        found, sound = [], True
        for row, line in zip(rows, lines, strict=True):
            sound &= len(row) == (1 if "{" in line and nodes else 2)
            if sound and len(row) == 1:
                found.append((nodes[-1], row[0], _weight(line)))
            else:
                nodes += row[:1]
    else:
        nodes = [row[0] for row in rows if row]
        found = [(row[0], other, "1") for row in rows for other in row[1:]]
        sound = not is_complete or len({*nodes, *(edge[1] for edge in found)}) == len({*nodes})
    if not sound:
        raise InputError(f"{file}: its names cannot be told apart. {_TABS}")
    return nodes, found


def edge_list(file: files.File, encoding: str) -> Iterator[tuple[str, str, str]]:
    """Lines such as `a b {'weight': 2}`. networkx itself cannot read NumPy's numbers back."""
    for number, line in files.lines(file, encoding):
        ends, brace, _ = line.partition("{")
        if line.startswith("#") and not brace:
            continue
        if not (brace and ends) or len(pair := ends[:-1].split(ends[-1])) != 2:
            raise InputError(
                f"{file}, line {number}: expected two names and their attributes in braces. {_TABS}"
            )
        yield pair[0], pair[1], _weight(line)


def _weight(line: str) -> str:
    return weight[1] if (weight := _WEIGHT.search(line)) else "1"
