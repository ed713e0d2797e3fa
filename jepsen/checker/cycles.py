"""Dependencies between operations. Kafka isolates reads, but not writes."""

from collections.abc import Iterator
from itertools import islice, pairwise

from jepsen.checker.findings import Finding
from jepsen.checker.graphs import Edge, components, graph_of, shortest_cycle_through
from jepsen.checker.logs import Logs, reads_of

# Bounds the search for a component's shortest cycle, which is quadratic.
EDGES_TRIED = 200


def _write_read_edges(logs: Logs) -> set[Edge]:
    return {
        (write.operation.index, operation.index)
        for operation in logs.operations
        if operation.function == "txn"
        for read in reads_of(operation)
        if (write := logs.writes.get(read.value)) and write.operation is not operation
    }


def _write_write_edges(logs: Logs) -> set[Edge]:
    edges: set[Edge] = set()
    for key, offsets in logs.visible_offsets.items():
        values = (next(iter(logs.slots[key, offset])) for offset in offsets)
        writers = (logs.writes[value].operation.index for value in values if value in logs.writes)
        edges.update(edge for edge in pairwise(writers) if edge[0] != edge[1])
    return edges


def _cycles(edges: set[Edge], required: set[Edge]) -> Iterator[list[int]]:
    """One for each component, through at least one of the required edges."""
    graph = graph_of(sorted(edges))
    for component in components(edges):
        inner = (
            (source, target)
            for source in sorted(component)
            for target in graph[source]
            if target in component and (source, target) in required
        )
        tried = islice(inner, EDGES_TRIED)
        if found := [shortest_cycle_through(graph, edge, component) for edge in tried]:
            yield min(found, key=len)


def check_cycles(logs: Logs) -> Iterator[Finding]:
    operations = {operation.index: operation for operation in logs.operations}
    reads, writes = _write_read_edges(logs), _write_write_edges(logs)

    def finding(kind: str, cycle: list[int]) -> Finding:
        text = (
            f"each of the operations {cycle} depends on the one before, and the first on the last"
        )
        return Finding(kind, text, [operations[index] for index in cycle])

    for cycle in _cycles(reads, reads):
        yield finding("read-cycle", cycle)
    for cycle in _cycles(writes, writes):
        yield finding("write-cycle", cycle)
    for cycle in _cycles(reads | writes, reads):
        if not reads.issuperset(pairwise([*cycle, cycle[0]])):
            yield finding("write-read-cycle", cycle)
