"""Compares two replies field by field, apart from what each broker chooses for itself."""

from types import SimpleNamespace
from typing import Any, NamedTuple

from support import now_ms
from support.records import parse_batches
from support.transactions import CONTROL
from support.wire import NO_UUID

# The fields that hold each kind of id. Equal ids of one broker must be equal ids of the other.
ID_KINDS = {
    "topic_id": "topic",
    "producer_id": "producer",
    "producer_id_filters": "producer",
    "v3_and_below_producer_id": "producer",
    "member_id": "member",
    "leader": "member",
    "session_id": "session",
    "leader_epoch": "epoch",
    "current_leader_epoch": "epoch",
    "coordinator_epoch": "coordinator epoch",
}
NO_ID = {"topic": (NO_UUID,), "member": ("", None), "session": (0,)}
TIMES = {
    "timestamp",
    "base_timestamp",
    "max_timestamp",
    "last_timestamp",
    "log_append_time_ms",
    "transaction_start_time_ms",
}
FREE = {"port", "cluster_id", "documentation"}
FREE |= {"error_message", "batch_index_error_message", "acknowledge_error_message"}
# Kafka lists most things in the order of a hash table, so lists are sorted by these.
KEYS = (
    *("name", "topic", "topic_name", "topic_id", "resource_type", "resource_name", "group_id"),
    *("transactional_id", "partition_index", "partition", "index", "key", "entity"),
    *("entity_type", "entity_name", "member_id", "producer_id", "first_offset"),
    *("user", "mechanism", "pattern_type", "principal", "host", "operation", "permission_type"),
)
ORDERED = {"records", "synonyms"}
CONTROL_KEY = slice(4, 9)


class Difference(NamedTuple):
    path: str
    kafka: Any
    weir: Any
    # What holds the field in Kafka's reply, from the outermost structure to the innermost.
    within: tuple


def batches_in(data):
    """A marker's value holds the coordinator's epoch, so only its key counts."""
    found = [each._replace(checksum=0) for each in parse_batches(data)]
    return [
        SimpleNamespace(**each._asdict() | {"body": each.body[CONTROL_KEY]})
        if each.attributes & CONTROL
        else SimpleNamespace(**each._asdict())
        for each in found
    ]


class Comparison:
    """Learns which of weir's ids stands for which of Kafka's."""

    def __init__(self):
        self.to_weir, self.to_kafka = {}, {}
        self.start_ms = now_ms()

    def weir_id(self, field, value):
        return self.to_weir.get((ID_KINDS[field], value), value)

    def are_same_id(self, kind, kafka, weir):
        if {kafka, weir} & set(NO_ID.get(kind, (-1,))):
            return kafka == weir
        if (kind, kafka) not in self.to_weir and (kind, weir) not in self.to_kafka:
            self.to_weir[kind, kafka], self.to_kafka[kind, weir] = weir, kafka
        return self.to_weir.get((kind, kafka)) == weir

    def are_same(self, field, kafka, weir):
        if field in ID_KINDS and not isinstance(kafka, list):
            return self.are_same_id(ID_KINDS[field], kafka, weir)
        if field in TIMES and min(kafka, weir) >= self.start_ms:
            return max(kafka, weir) <= now_ms() or kafka == weir
        return field in FREE or kafka == weir

    def sort_key(self, item, is_weir, field=None):
        if isinstance(item, list):
            return sorted(self.sort_key(each, is_weir) for each in item)
        if isinstance(item, SimpleNamespace):
            keys = [key for key in KEYS if hasattr(item, key)]
            return [self.sort_key(getattr(item, key), is_weir, key) for key in keys]
        if field not in ID_KINDS:
            return repr(item)
        known = (ID_KINDS[field], item)
        return repr(
            self.to_kafka.get(known) if is_weir else item if known in self.to_weir else None
        )

    def differences(self, kafka, weir, path=(), within=()):
        field = path[-1] if path else None
        if field == "records" and isinstance(kafka, bytes) and isinstance(weir, bytes):
            kafka, weir = batches_in(kafka), batches_in(weir)
        if field == "configs" and isinstance(kafka, list) and weir:
            names = {each.name for each in kafka}
            for extra in (each for each in weir if each.name not in names):
                yield Difference(".".join(path), None, extra, within)
            weir = [each for each in weir if each.name in names]
        if isinstance(kafka, SimpleNamespace) and isinstance(weir, SimpleNamespace):
            for name, value in vars(kafka).items():
                other = getattr(weir, name)
                yield from self.differences(value, other, (*path, name), (*within, kafka))
        elif isinstance(kafka, list) and isinstance(weir, list) and len(kafka) == len(weir):
            if field not in ORDERED:
                kafka = sorted(kafka, key=lambda item: self.sort_key(item, is_weir=False))
                weir = sorted(weir, key=lambda item: self.sort_key(item, is_weir=True))
            for one, other in zip(kafka, weir, strict=True):
                yield from self.differences(one, other, path, within)
        elif not self.are_same(field, kafka, weir):
            yield Difference(".".join(path), kafka, weir, within)
