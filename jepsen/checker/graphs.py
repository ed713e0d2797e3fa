"""Cycles in a directed graph. Nothing recurses, since an hour's paths are long."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

Edge = tuple[int, int]
Graph = dict[int, list[int]]


def graph_of(edges: Iterable[Edge]) -> Graph:
    graph: Graph = defaultdict(list)
    for source, target in edges:
        graph[source].append(target)
    return dict(graph)


def _postorder(graph: Graph, root: int, visited: set[int]) -> Iterator[int]:
    if root in visited:
        return
    visited.add(root)
    path = [(root, iter(graph.get(root, ())))]
    while path:
        following = next((node for node in path[-1][1] if node not in visited), None)
        if following is None:
            yield path.pop()[0]
        else:
            visited.add(following)
            path.append((following, iter(graph.get(following, ()))))


def components(edges: set[Edge]) -> Iterator[set[int]]:
    """The strongly connected ones with more than one node, by Kosaraju's method."""
    forward = graph_of(sorted(edges))
    backward = graph_of((target, source) for source, target in edges)
    visited: set[int] = set()
    finished = [node for root in forward for node in _postorder(forward, root, visited)]
    visited = set()
    for root in reversed(finished):
        if len(component := set(_postorder(backward, root, visited))) > 1:
            yield component


def shortest_cycle_through(graph: Graph, edge: Edge, component: set[int]) -> list[int]:
    """Its nodes, from the edge's target round to its source."""
    source, target = edge
    parents = {target: target}
    frontier = deque([target])
    while source not in parents:
        node = frontier.popleft()
        for following in graph[node]:
            if following in component and following not in parents:
                parents[following] = node
                frontier.append(following)
    cycle = [source]
    while cycle[-1] != target:
        cycle.append(parents[cycle[-1]])
    return cycle[::-1]
