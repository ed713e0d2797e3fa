"""How far polls trail the ends of the logs, in real time."""

from collections import defaultdict

from jepsen.checker.logs import Logs, reads_of
from jepsen.history import Poll


def measure_lags(logs: Logs) -> list[int]:
    """For each poll, how long the oldest record that it left unread had been acknowledged.

    Only clients that assign count, since a subscriber's keys may have passed to another.
    """
    acknowledged = {
        (write.send.key, write.send.offset): write.operation.end
        for write in logs.writes.values()
        if write.is_acknowledged()
    }
    assigned = {each.process for each in logs.operations if each.function == "assign"}
    positions: dict[str, dict[int, int]] = defaultdict(dict)
    lags = []
    for operation in logs.operations:
        polls = any(isinstance(step, Poll) for step in operation.steps)
        if polls and operation.process in assigned and not operation.is_final:
            own = positions[operation.client]
            # Reading again after a rewind is no lag.
            for _, key, offset, _ in reads_of(operation):
                own[key] = max(offset, own.get(key, offset))
            unread = ((key, logs.visible_after(key, offset)) for key, offset in own.items())
            times = [acknowledged.get(slot, operation.start) for slot in unread]
            lags.append(operation.start - min([operation.start, *times]))
    return lags
