"""Each process reads a key in order and without holes, and writes it in order."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from jepsen.checker.findings import Finding, narrowed
from jepsen.checker.logs import Logs, Read, reads_of, sends_of
from jepsen.history import Operation, Seek

# For each process and key, the last offset and the operation that had it.
Positions = dict[tuple[int, int], tuple[int, Operation]]


def _misstep(logs: Logs, last: int, before: Operation, read: Read) -> Finding | None:
    operation, key, offset, _ = read
    prefix = "internal-" if before is operation else ""
    text = f"process {operation.process} went from offset {last} of key {key} to {offset}"
    if offset <= last:
        evidence = narrowed([before, operation], key, last, offset)
        return Finding(f"{prefix}nonmonotonic-poll", text, evidence)
    skipped = logs.visible_after(key, last)
    if skipped is None or skipped >= offset:
        return None
    evidence = narrowed([before, operation, logs.visible[key, skipped]], key, last, skipped, offset)
    return Finding(f"{prefix}poll-skip", f"{text}, past {skipped}", evidence)


def check_polls(logs: Logs) -> Iterator[Finding]:
    positions: Positions = {}
    subscribers: set[int] = set()
    for operation in logs.operations:
        process = operation.process
        if operation.function == "subscribe":
            subscribers.add(process)
        for step in operation.steps:
            if isinstance(step, Seek):
                positions[process, step.key] = step.offset - 1, operation
        for read in reads_of(operation):
            known = positions.get((process, read.key))
            if known and (finding := _misstep(logs, *known, read)):
                is_internal = known[1] is operation
                if read.key in operation.rebalanced if is_internal else process in subscribers:
                    finding.kind = "rebalanced-poll"
                yield finding
            positions[process, read.key] = read.offset, operation


def check_groups(logs: Logs) -> Iterator[Finding]:
    """A member commits only what it has read, so together they pass over nothing."""
    reads: dict[tuple[str, int], dict[int, Operation]] = defaultdict(dict)
    for operation in logs.operations:
        group, is_member, _ = operation.client.partition("-member-")
        for read in reads_of(operation) if is_member else ():
            reads[group, read.key].setdefault(read.offset, operation)
    for (group, key), readers in reads.items():
        for last, offset in pairwise([-1, *sorted(readers)]):
            skipped = logs.visible_after(key, last)
            if skipped is not None and skipped < offset:
                text = f"no member of group {group} read offset {skipped} of key {key}"
                witnesses = [readers[offset], logs.visible[key, skipped]]
                yield Finding("group-skip", text, narrowed(witnesses, key, skipped, offset))


def check_sends(logs: Logs) -> Iterator[Finding]:
    positions: Positions = {}
    for operation in logs.operations:
        for send in sends_of(operation):
            key, offset = send.key, send.offset
            if offset is None:
                continue
            known = positions.get((operation.process, key))
            positions[operation.process, key] = offset, operation
            if known is None:
                continue
            last, before = known
            if offset <= last:
                kind = "internal-nonmonotonic-send" if before is operation else "nonmonotonic-send"
            elif before is operation and (logs.visible_after(key, last) or offset) < offset:
                kind = "internal-send-skip"
            else:
                continue
            text = f"process {operation.process} wrote offset {last} of key {key}, then {offset}"
            yield Finding(kind, text, narrowed([before, operation], key, last, offset))
