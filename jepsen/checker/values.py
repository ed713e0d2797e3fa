"""Each value is at one offset, is there if it was acknowledged, and is not if it failed."""

from collections.abc import Iterator

from jepsen.checker.findings import Finding, narrowed
from jepsen.checker.logs import Logs, Write, reads_of, sends_of
from jepsen.history import Operation


def check_places(logs: Logs) -> Iterator[Finding]:
    places: dict[tuple[int, int], tuple[int, Operation]] = {}
    for (key, offset), values in logs.slots.items():
        if len(values) > 1:
            text = f"offset {offset} of key {key} holds the values {list(values)}"
            evidence = narrowed(list(values.values())[:2], key, offset)
            yield Finding("inconsistent-offsets", text, evidence)
        for value, witness in values.items():
            other, first = places.setdefault((key, value), (offset, witness))
            if other != offset:
                text = f"value {value} is at the offsets {other} and {offset} of key {key}"
                yield Finding("duplicate", text, narrowed([first, witness], key, other, offset))
            write = logs.writes.get(value)
            if write is None or write.send.key != key:
                text = f"value {value} at offset {offset} was never sent to key {key}"
                yield Finding("phantom", text, narrowed([witness], key, offset))


def _missing(logs: Logs, write: Write) -> Finding | None:
    operation, send = write
    key, offset = send.key, send.offset
    read, highest = logs.first_reads.get(send.value), logs.highest_reads.get(key)
    what = f"value {send.value} of key {key}"
    if read is not None:
        text = f"{what} was read at offset {read.offset}, but not by the final reads"
        return Finding("unseen", text, narrowed([read.operation], key, read.offset))
    if not write.is_acknowledged():
        return None
    if offset is not None and highest is not None and offset <= highest.offset:
        text = (
            f"{what} was acknowledged at offset {offset} and never read, but {highest.offset} was"
        )
        evidence = narrowed([operation, highest.operation], key, offset, highest.offset)
        return Finding("lost-write", text, evidence)
    text = f"{what} was acknowledged at offset {offset} and never read"
    return Finding("unseen", text, narrowed([operation], key, offset))


def check_durability(logs: Logs) -> Iterator[Finding]:
    for value, write in logs.writes.items():
        if value not in logs.finally_read and (finding := _missing(logs, write)):
            yield finding


def check_aborted_reads(logs: Logs) -> Iterator[Finding]:
    for value, (reader, key, offset, _) in logs.first_reads.items():
        if (write := logs.writes.get(value)) and write.operation.outcome == "fail":
            text = f"value {value} was read at offset {offset} of key {key}, but its write failed"
            evidence = narrowed([write.operation, reader], key, offset, write.send.offset)
            yield Finding("aborted-read", text, evidence)


def check_transactions(logs: Logs) -> Iterator[Finding]:
    for operation in logs.operations:
        if operation.function != "txn":
            continue
        own = {send.value for send in sends_of(operation)}
        for _, key, offset, value in reads_of(operation):
            if value in own:
                text = f"value {value} was read by the transaction that was still writing it"
                yield Finding("precommitted-read", text, narrowed([operation], key, offset))
        seen = {value for value in own if value in logs.first_reads}
        if seen and seen != own:
            read = logs.first_reads[min(seen)]
            text = f"of one transaction, {sorted(seen)} were read and {sorted(own - seen)} never"
            evidence = [operation, *narrowed([read.operation], read.key, read.offset)]
            yield Finding("torn-transaction", text, evidence)
