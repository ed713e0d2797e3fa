"""What a history tells about each key's log."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jepsen.history import Operation, Poll, Send


class Write(NamedTuple):
    operation: Operation
    send: Send

    def is_acknowledged(self) -> bool:
        """Outside a transaction each send stands by itself."""
        operation = self.operation
        is_alone = operation.function != "txn" and self.send.offset is not None
        return operation.outcome == "ok" or is_alone


class Read(NamedTuple):
    operation: Operation
    key: int
    offset: int
    value: int


def sends_of(operation: Operation) -> Iterator[Send]:
    return (step for step in operation.steps if isinstance(step, Send))


def reads_of(operation: Operation) -> Iterator[Read]:
    """Whatever became of the operation, its consumer did get these records."""
    for step in operation.steps:
        if isinstance(step, Poll):
            for key, records in step.records.items():
                for offset, value in records:
                    yield Read(operation, key, offset, value)


class Logs:
    def __init__(self, operations: list[Operation]) -> None:
        self.operations = operations
        self.writes: dict[int, Write] = {}
        self.first_reads: dict[int, Read] = {}
        self.highest_reads: dict[int, Read] = {}
        self.finally_read: set[int] = set()
        # For each key and offset, each value that was seen there and the first to see it.
        self.slots: dict[tuple[int, int], dict[int, Operation]] = defaultdict(dict)
        # Those of the slots that a consumer must get, with an operation that proves it.
        self.visible: dict[tuple[int, int], Operation] = {}
        for operation in operations:
            for send in sends_of(operation):
                self._add_write(Write(operation, send))
            for read in reads_of(operation):
                self._add_read(read)
        self.visible_offsets: dict[int, list[int]] = defaultdict(list)
        for key, offset in sorted(self.visible):
            self.visible_offsets[key].append(offset)

    def _add_write(self, write: Write) -> None:
        operation, send = write
        self.writes[send.value] = write
        if send.offset is not None:
            self.slots[send.key, send.offset].setdefault(send.value, operation)
            if write.is_acknowledged():
                self.visible.setdefault((send.key, send.offset), operation)

    def _add_read(self, read: Read) -> None:
        self.first_reads.setdefault(read.value, read)
        self.slots[read.key, read.offset].setdefault(read.value, read.operation)
        self.visible.setdefault((read.key, read.offset), read.operation)
        if read.offset > self.highest_reads.setdefault(read.key, read).offset:
            self.highest_reads[read.key] = read
        if read.operation.is_final:
            self.finally_read.add(read.value)

    def visible_after(self, key: int, offset: int) -> int | None:
        """Offsets have gaps, where markers and aborted records lie."""
        offsets = self.visible_offsets[key]
        place = bisect_right(offsets, offset)
        return offsets[place] if place < len(offsets) else None
