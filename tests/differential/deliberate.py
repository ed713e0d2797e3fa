"""Where weir means to differ. Each name is a phrase of docs/compatibility.md."""

from itertools import product

from support.client import Error
from support.records import parse_batches
from support.rights import TOPIC_DENIED
from support.shares import INVALID_RECORD_STATE
from support.transactions import CONTROL
from support.wire import NO_UUID

UNKNOWN_SERVER_ERROR = -1
OFFSET_METADATA_TOO_LARGE, INVALID_TIMESTAMP, STALE_MEMBER_EPOCH = 12, 32, 113
UNSUPPORTED_COMPRESSION_TYPE = 76
OWN_DEFAULTS = {
    "segment.bytes": ("1073741824", "134217728"),
    "segment.ms": ("604800000", "1209600000"),
    "max.message.bytes": ("1048588", "1048576"),
    "flush.ms": ("9223372036854775807", "100"),
    "message.timestamp.before.max.ms": ("9223372036854775807", "9223372036854"),
}
OWN_PROPERTIES = (
    "redpanda.",
    "confluent.",
    "weir.",
    "retention.local.target.",
    "flush.bytes",
    "write.caching",
)
TYPED_AS_TEXT = (
    "leader.replication.throttled.replicas",
    "follower.replication.throttled.replicas",
    "remote.storage.enable",
)
NAME_ERRORS = (Error.UNKNOWN_TOPIC_OR_PARTITION, Error.INVALID_TOPIC_EXCEPTION)
RIVALS_IN_ALTERING = {
    *product((Error.INVALID_CONFIG, Error.INVALID_REQUEST), NAME_ERRORS),
    (Error.INVALID_REQUEST, Error.INVALID_CONFIG),
    (Error.INVALID_CONFIG, Error.INVALID_REQUEST),
}
# Kafka's error and weir's, for a request that deserves both.
RIVAL_ERRORS = {
    "CreateTopics": set(
        product(
            (Error.INVALID_TOPIC_EXCEPTION, Error.TOPIC_ALREADY_EXISTS, Error.INVALID_CONFIG),
            (Error.INVALID_REPLICA_ASSIGNMENT, Error.INVALID_CONFIG, Error.INVALID_REQUEST),
        )
    )
    | {(Error.INVALID_REPLICATION_FACTOR, Error.INVALID_PARTITIONS)},
    "CreatePartitions": {
        (Error.UNKNOWN_TOPIC_OR_PARTITION, Error.INVALID_REPLICA_ASSIGNMENT),
        (Error.INVALID_PARTITIONS, Error.INVALID_REPLICA_ASSIGNMENT),
    },
    "AlterConfigs": RIVALS_IN_ALTERING,
    "IncrementalAlterConfigs": RIVALS_IN_ALTERING,
    "DescribeClientQuotas": {(Error.UNSUPPORTED_VERSION, Error.INVALID_REQUEST)},
    "OffsetCommit": {(OFFSET_METADATA_TOO_LARGE, STALE_MEMBER_EPOCH)},
    "Produce": {
        (INVALID_TIMESTAMP, Error.INVALID_RECORD),
        (UNSUPPORTED_COMPRESSION_TYPE, Error.INVALID_REQUIRED_ACKS),
    },
}
BESIDE_ERRORS = {
    "Produce": {"log_start_offset"},
    "Fetch": {"high_watermark", "last_stable_offset", "log_start_offset", "aborted_transactions"},
}


def field(case):
    return case.path.rpartition(".")[2]


def error_beside(case):
    return getattr(case.within[-1], "error_code", Error.NONE) if case.within else Error.NONE


def property_of(case):
    is_in_property = ".configs." in case.path
    return case.within[2].name if is_in_property else None


def is_zstd_for_old_fetch(case):
    if case.api != "Fetch" or case.version >= 10 or len(case.within) != 3:
        return False
    return any(each.codec == "zstd" for each in parse_batches(case.within[2].records))


def is_repeated_partition(case):
    if (case.api, case.path) != ("ListOffsets", "topics.partitions"):
        return False
    return any(each.error_code == Error.INVALID_REQUEST for each in case.kafka)


def is_later_abort(case):
    if field(case) != "aborted_transactions" or not case.kafka or case.weir is None:
        return False
    batches = parse_batches(case.within[-1].records)
    last = max((each.base_offset + each.last_offset_delta for each in batches), default=-1)
    needed = [each.first_offset for each in case.kafka if each.first_offset <= last]
    return not batches or sorted(needed) == sorted(each.first_offset for each in case.weir)


def repeats_entity_type(entry):
    return len({part["entity_type"] for part in entry["entity"]}) < len(entry["entity"])


def spelled(value):
    return sorted(item.strip().lower().removesuffix(".0") for item in value.split(","))


def group_state(case):
    return getattr(case.within[1], "group_state", None) if len(case.within) > 1 else None


DELIBERATE = {
    "Where Kafka answers `UNKNOWN_SERVER_ERROR`": lambda case: (
        error_beside(case) == UNKNOWN_SERVER_ERROR
        and (field(case), case.weir) != ("error_code", Error.NONE)
    ),
    "Of several faults in one request": lambda case: (
        field(case) == "error_code" and (case.kafka, case.weir) in RIVAL_ERRORS.get(case.api, ())
    ),
    "Beside a partition's error": lambda case: (
        field(case) in BESIDE_ERRORS.get(case.api, ()) and error_beside(case) != Error.NONE
    ),
    "The answer to a repeated batch": lambda case: (
        field(case) == "log_append_time_ms" and case.weir == -1 and case.kafka < case.start_ms
    ),
    "A Fetch before version 10": is_zstd_for_old_fetch,
    "A transaction's marker is longer": lambda case: (
        case.path.endswith("records.length") and case.within[-1].attributes & CONTROL
    ),
    "SyncGroup 5 may leave out": lambda case: (
        (case.api, case.version, case.path) == ("SyncGroup", 5, "error_code")
        and case.request.get("protocol_type") is None
    ),
    "shows no assignments while a group awaits": lambda case: (
        field(case) == "member_assignment"
        and (group_state(case), case.weir) == ("CompletingRebalance", b"")
    ),
    "An empty consumer group's assignment epoch": lambda case: (
        field(case) == "assignment_epoch"
        and group_state(case) == "Empty"
        and case.weir < case.kafka
    ),
    "A heartbeat with the previous epoch": lambda case: (
        (case.api, case.path, case.kafka) == ("ConsumerGroupHeartbeat", "assignment", None)
        and case.request["member_epoch"] < case.within[0].member_epoch
    ),
    "A share group's start offset is described": lambda case: (
        (case.api, field(case)) == ("DescribeShareGroupOffsets", "start_offset")
        and 0 <= case.kafka < case.weir
    ),
    "An acknowledgement beyond the delivered records": lambda case: (
        (case.api, case.path) == ("ShareAcknowledge", "responses.partitions.error_code")
        and (case.kafka, case.weir) == (Error.INVALID_REQUEST, INVALID_RECORD_STATE)
        and "past acquired records" in case.within[-1].error_message
    ),
    "tells no id of a topic that it refuses": lambda case: (
        (case.api, case.path, case.weir)
        == ("AlterShareGroupOffsets", "responses.topic_id", NO_UUID)
        and all(each.error_code == TOPIC_DENIED for each in case.within[-1].partitions)
    ),
    "neither an offset nor an assignment": lambda case: (
        (case.api, case.path, case.weir) == ("ShareFetch", "responses", [])
        and case.request.get("max_wait_ms", 0) == 0
        and case.kafka[0].partitions[0].error_code == UNKNOWN_SERVER_ERROR
    ),
    "names an entity type twice": lambda case: (
        case.api == "AlterClientQuotas" and repeats_entity_type(case.request["entries"][0])
    ),
    "A partition that ListOffsets names twice": is_repeated_partition,
    "Broker properties have weir's names": lambda case: case.path.endswith("synonyms.name"),
    "A property's synonyms always end": lambda case: (
        field(case) == "synonyms" and case.weir[-1:] and len(case.weir) == len(case.kafka) + 1
    ),
    "are described as strings": lambda case: (
        field(case) == "config_type" and property_of(case) in TYPED_AS_TEXT
    ),
    "A value is described in weir's own spelling": lambda case: (
        field(case) == "value" and property_of(case) and spelled(case.kafka) == spelled(case.weir)
    ),
    "the list of aborted transactions is empty": lambda case: (
        field(case) == "aborted_transactions"
        and (case.kafka, case.weir, case.within[-1].records) == (None, [], b"")
    ),
    "lists no aborted transaction that begins after": is_later_abort,
    "A topic that is only validated": lambda case: (
        (case.api, field(case), case.weir) == ("CreateTopics", "topic_id", NO_UUID)
        and case.request["validate_only"]
    ),
    "`write.caching` are weir's own": lambda case: (
        field(case) == "configs"
        and case.kafka is None
        and getattr(case.weir, "name", "").startswith(OWN_PROPERTIES)
    ),
    "`segment.bytes` defaults to": lambda case: (
        field(case) == "value" and OWN_DEFAULTS.get(property_of(case)) == (case.kafka, case.weir)
    ),
    "`min.insync.replicas` has no effect": lambda case: (
        property_of(case) == "min.insync.replicas" and field(case) in ("config_source", "synonyms")
    ),
}


def explanation(case):
    return next((name for name, applies in DELIBERATE.items() if applies(case)), None)
