"""When a wounded segment counts as healed."""

from jepsen.faults import files


def encoded(
    index: int, payload: bytes = b"", kind: int = 1, count: int = 0, checksum: int = 7
) -> bytes:
    fields = (files.ENTRY_MARKER, kind, len(payload), 0, 0, index, 1, 0, count, checksum)
    return files.ENTRY_HEADER.pack(*fields) + payload


def test_an_entry_is_back_in_place_or_earlier_or_compacted_and_in_no_other_way() -> None:
    first, original = encoded(1), encoded(2, b"payload")
    front = first.ljust(files.BLOCK_SIZE, b"\0")
    _, entry = files.entries_in(front + original)
    for healed in (
        front + original,
        first + encoded(2, b"payload", checksum=8),
        encoded(1, kind=files.KIND_REMOVED, count=2),
    ):
        assert files.holds_again(healed, entry, original)
    for wounded in (
        front + original[:-1],
        front + encoded(2, b"payloae"),
        front + encoded(2, b"payload", checksum=8),
        encoded(1, kind=files.KIND_REMOVED, count=1),
    ):
        assert not files.holds_again(wounded, entry, original)
