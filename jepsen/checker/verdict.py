"""Runs every rule, and keeps the smallest example of each class."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import chain

from jepsen.checker.commits import check_commits
from jepsen.checker.cycles import check_cycles
from jepsen.checker.findings import ALLOWED, Finding
from jepsen.checker.lag import measure_lags
from jepsen.checker.liveness import check_liveness
from jepsen.checker.logs import Logs
from jepsen.checker.order import check_groups, check_polls, check_sends
from jepsen.checker.values import (
    check_aborted_reads,
    check_durability,
    check_places,
    check_transactions,
)
from jepsen.history import History

RULES = [
    check_places,
    check_durability,
    check_aborted_reads,
    check_transactions,
    check_polls,
    check_groups,
    check_sends,
    check_cycles,
    check_commits,
]


@dataclass
class Verdict:
    lags: list[int]
    counts: Counter[str] = field(default_factory=Counter)
    smallest: dict[str, Finding] = field(default_factory=dict)

    def errors(self) -> list[str]:
        return [kind for kind in self.counts if kind not in ALLOWED]

    def is_valid(self) -> bool:
        return not self.errors()


def check(history: History) -> Verdict:
    logs = Logs(history.operations)
    verdict = Verdict(measure_lags(logs))
    for finding in chain(check_liveness(history), *(rule(logs) for rule in RULES)):
        verdict.counts[finding.kind] += 1
        best = verdict.smallest.get(finding.kind, finding)
        verdict.smallest[finding.kind] = min(best, finding, key=Finding.size)
    return verdict
