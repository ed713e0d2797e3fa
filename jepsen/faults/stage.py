"""What a fault can reach."""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from jepsen.administrator import Administrator
from jepsen.nodes import Cluster, Node

# A fault yields what the history should say about it.
Details = dict[str, object]
Lasting = Iterator[Details]


@dataclass
class Stage:
    cluster: Cluster
    administrator: Administrator
    chance: random.Random
    scratch: Path
    out: Path
    has_netem: bool
    # Damage that weir has yet to heal, each with the test that it has.
    wounds: dict[str, Callable[[], bool]] = field(default_factory=dict)

    def shuffled(self) -> list[Node]:
        return self.chance.sample(self.cluster.nodes, len(self.cluster.nodes))

    def one(self) -> Node:
        return self.chance.choice(self.cluster.nodes)

    def minority(self) -> list[Node]:
        return self.shuffled()[: self.chance.randint(1, (len(self.cluster.nodes) - 1) // 2)]

    def some(self) -> list[Node]:
        """Mostly a minority, but also a majority or all."""
        count = len(self.cluster.nodes)
        majority = self.shuffled()[: count // 2 + 1]
        return self.chance.choices([self.minority(), majority, self.shuffled()], [4, 1, 1])[0]


Fault = Callable[[Stage], AbstractContextManager[Details]]


def numbers(nodes: list[Node]) -> list[int]:
    return sorted(node.number for node in nodes)
