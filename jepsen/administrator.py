"""Asks the cluster about its partitions, and changes it."""

from dataclasses import dataclass
from typing import Any

from jepsen import settings
from jepsen.clients import JAVA, ClientError, Session, Worker
from jepsen.nodes import Cluster
from jepsen.security import SUPERUSER

TIMEOUT_MS = 4000


@dataclass
class Partition:
    topic: str
    number: int
    leader: int
    replicas: list[int]
    in_sync: list[int]
    is_moving: bool

    def is_whole(self) -> bool:
        return self.leader >= 0 and set(self.in_sync) == set(self.replicas) and not self.is_moving


class Administrator:
    def __init__(self, worker: Worker, cluster: Cluster) -> None:
        self._session = Session(worker)
        # As last described.
        self.partitions: list[Partition] = []
        timeouts = {"default.api.timeout.ms": TIMEOUT_MS, "request.timeout.ms": TIMEOUT_MS // 2}
        common = settings.common(JAVA, cluster, "administrator", SUPERUSER)
        self.call("open_administrator", settings=common, timeouts=timeouts)

    def call(self, name: str, **arguments: object) -> Any:
        return self._session.call(name, **arguments)

    def attempt(self, name: str, **arguments: object) -> str:
        """For a change that a fault may well prevent."""
        try:
            self.call(name, **arguments)
        except ClientError as error:
            return str(error)
        return "ok"

    def complaint(self) -> str | None:
        """What keeps the partitions from being whole."""
        try:
            described = [Partition(**each) for each in self.call("describe")]
        except ClientError as error:
            return f"the partitions cannot be described: {error}"
        self.partitions = sorted(described, key=lambda each: (each.topic, each.number))
        return next((str(each) for each in self.partitions if not each.is_whole()), None)
