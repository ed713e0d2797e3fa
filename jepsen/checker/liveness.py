"""The daemons stay up, the cluster recovers, and the run did enough to mean something."""

from collections import Counter
from collections.abc import Iterator

from jepsen.checker.findings import Finding
from jepsen.history import SECOND, History


def check_liveness(history: History) -> Iterator[Finding]:
    for note in history.noted("crash"):
        text = "node {node} ended with status {status}: {log}".format_map(note.value)
        yield Finding("crash", f"at {note.time / SECOND:.1f} s, {text}", [])
    for note in history.noted("stuck"):
        yield Finding("no-recovery", f"at {note.time / SECOND:.1f} s: {note.value}", [])
    if not history.noted("end"):
        yield Finding("no-recovery", "the history stops before its final reads have ended", [])
    successes = Counter(each.client for each in history.operations if each.is_useful())
    for note in history.noted("expect"):
        least = note.value["successes"]
        for client in note.value["of"]:
            if successes[client] < least:
                text = f"{client} succeeded {successes[client]} times, and needs {least}"
                yield Finding("too-few-successes", text, [])
