"""What a run is to do."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Plan:
    workload: str
    faults: list[str]
    seconds: int
    # Of each cluster.
    nodes: int
    rate: float
    seed: int
    binary: Path
    out: Path
    storage: str
    is_secure: bool
    # How the standby takes over, if there is one.
    ending: str | None

    def disk_size(self) -> int:
        return (256 << 20) + int(self.rate * self.seconds * 4096)
