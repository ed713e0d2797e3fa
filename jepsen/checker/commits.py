"""A group's offsets. Each key of a group has one writer, whose offsets rise."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from jepsen.checker.findings import Finding, narrowed
from jepsen.checker.logs import Logs
from jepsen.history import NO_OFFSET, Commit, Committed, Operation


class Sighting(NamedTuple):
    operation: Operation
    offset: int


def _higher(first: Sighting, second: Sighting) -> Sighting:
    return second if second.offset > first.offset else first


class Floor:
    """The highest offset that had been sighted by each moment."""

    def __init__(self, sightings: list[Sighting]) -> None:
        ordered = sorted(sightings, key=lambda each: each.operation.end)
        self._times = [each.operation.end for each in ordered]
        self._highest = list(accumulate(ordered, _higher))

    def above(self, read: Sighting) -> Sighting | None:
        count = bisect_left(self._times, read.operation.start)
        return (
            self._highest[count - 1]
            if count and self._highest[count - 1].offset > read.offset
            else None
        )


def _fencing_times(operations: list[Operation]) -> dict[int, int]:
    """By index, when a later transaction of the same client had committed."""
    times: dict[int, int] = {}
    next_commits: dict[str, int] = {}
    for operation in reversed(operations):
        if operation.function == "txn" and operation.client in next_commits:
            times[operation.index] = next_commits[operation.client]
        if operation.function == "txn" and operation.outcome == "ok":
            next_commits[operation.client] = operation.end
    return times


def _may_land_late(writer: Operation, reader: Operation, fenced: dict[int, int]) -> bool:
    """And so over newer commits."""
    return writer.outcome == "info" and fenced.get(writer.index, reader.start) >= reader.start


def _check_key(
    group: str, key: int, commits: list[Sighting], reads: list[Sighting], fenced: dict[int, int]
) -> Iterator[Finding]:
    writers = {offset: operation for operation, offset in commits}
    acknowledged = Floor([each for each in commits if each.operation.outcome == "ok"])
    seen = Floor(reads)
    for read in reads:
        reader, offset = read
        writer = writers.get(offset)
        text = f"group {group} has offset {offset} for key {key}"
        if offset != NO_OFFSET and (writer is None or writer.start > reader.end):
            yield Finding("phantom-commit", text, narrowed([reader], key))
        elif writer is not None and writer.outcome == "fail":
            yield Finding("aborted-commit", text, narrowed([writer, reader], key, offset))
        elif writer is not None and _may_land_late(writer, reader, fenced):
            continue
        elif newer := acknowledged.above(read):
            evidence = narrowed([newer.operation, reader], key, newer.offset)
            yield Finding("lost-commit", f"{text} after {newer.offset} was committed", evidence)
        elif newer := seen.above(read):
            evidence = narrowed([newer.operation, reader], key)
            yield Finding("regressed-commit", f"{text} after {newer.offset} was read", evidence)


def check_commits(logs: Logs) -> Iterator[Finding]:
    commits: dict[tuple[str, int], list[Sighting]] = defaultdict(list)
    reads: dict[tuple[str, int], list[Sighting]] = defaultdict(list)
    for operation in logs.operations:
        for step in operation.steps:
            if isinstance(step, Commit):
                writer = replace(operation, outcome="ok") if step.is_acknowledged else operation
                commits[step.group, step.key].append(Sighting(writer, step.offset))
            elif isinstance(step, Committed):
                for key, offset in step.offsets.items():
                    reads[step.group, key].append(Sighting(operation, offset))
    fenced = _fencing_times(logs.operations)
    for (group, key), sightings in reads.items():
        yield from _check_key(group, key, commits[group, key], sightings, fenced)
