"""The requests that many tests make, over one raw connection."""

import enum
import time

from support import MIB, PATIENCE_SECONDS
from support.records import batch, parse_batches
from support.wire import Connection

LATEST, EARLIEST, MAX_TIMESTAMP = -1, -2, -3
TOPIC_RESOURCE, BROKER_RESOURCE, GROUP_RESOURCE = 2, 4, 32
PREFERRED, UNCLEAN = 0, 1
TIMEOUT_MS = PATIENCE_SECONDS * 1000


class Error(enum.IntEnum):
    NONE = 0
    OFFSET_OUT_OF_RANGE = 1
    CORRUPT_MESSAGE = 2
    UNKNOWN_TOPIC_OR_PARTITION = 3
    LEADER_NOT_AVAILABLE = 5
    NOT_LEADER_OR_FOLLOWER = 6
    REQUEST_TIMED_OUT = 7
    REPLICA_NOT_AVAILABLE = 9
    MESSAGE_TOO_LARGE = 10
    COORDINATOR_LOAD_IN_PROGRESS = 14
    COORDINATOR_NOT_AVAILABLE = 15
    NOT_COORDINATOR = 16
    INVALID_TOPIC_EXCEPTION = 17
    INVALID_REQUIRED_ACKS = 21
    ILLEGAL_GENERATION = 22
    UNKNOWN_MEMBER_ID = 25
    REBALANCE_IN_PROGRESS = 27
    INVALID_COMMIT_OFFSET_SIZE = 28
    GROUP_AUTHORIZATION_FAILED = 30
    UNSUPPORTED_VERSION = 35
    TOPIC_ALREADY_EXISTS = 36
    INVALID_PARTITIONS = 37
    INVALID_REPLICATION_FACTOR = 38
    INVALID_REPLICA_ASSIGNMENT = 39
    INVALID_CONFIG = 40
    NOT_CONTROLLER = 41
    INVALID_REQUEST = 42
    POLICY_VIOLATION = 44
    OUT_OF_ORDER_SEQUENCE_NUMBER = 45
    INVALID_PRODUCER_EPOCH = 47
    INVALID_TXN_STATE = 48
    INVALID_TRANSACTION_TIMEOUT = 50
    TRANSACTIONAL_ID_AUTHORIZATION_FAILED = 53
    KAFKA_STORAGE_ERROR = 56
    LOG_DIR_NOT_FOUND = 57
    NON_EMPTY_GROUP = 68
    GROUP_ID_NOT_FOUND = 69
    FETCH_SESSION_ID_NOT_FOUND = 70
    INVALID_FETCH_SESSION_EPOCH = 71
    LISTENER_NOT_FOUND = 72
    FENCED_LEADER_EPOCH = 74
    UNKNOWN_LEADER_EPOCH = 75
    PREFERRED_LEADER_NOT_AVAILABLE = 80
    FENCED_INSTANCE_ID = 82
    ELIGIBLE_LEADERS_NOT_AVAILABLE = 83
    ELECTION_NOT_NEEDED = 84
    NO_REASSIGNMENT_IN_PROGRESS = 85
    INVALID_RECORD = 87
    THROTTLING_QUOTA_EXCEEDED = 89
    PRODUCER_FENCED = 90
    UNKNOWN_TOPIC_ID = 100
    TRANSACTIONAL_ID_NOT_FOUND = 105


# With these a broker tells a client to wait for an election or a load.
NOT_YET = {
    Error.LEADER_NOT_AVAILABLE,
    Error.NOT_LEADER_OR_FOLLOWER,
    Error.COORDINATOR_LOAD_IN_PROGRESS,
    Error.COORDINATOR_NOT_AVAILABLE,
    Error.NOT_COORDINATOR,
}


def settled(ask):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (answer := ask()).error_code in NOT_YET and time.monotonic() < deadline:
        time.sleep(0.01)
    return answer


def succeeded(answer):
    assert answer.error_code == Error.NONE, answer
    return answer


def text(value):
    return None if value is None else str(value)


def produce_request(topic, records, partition=0, acks=-1):
    data = {"name": topic, "partition_data": [{"index": partition, "records": records}]}
    return {"acks": acks, "timeout_ms": TIMEOUT_MS, "topic_data": [data]}


def produce_outcome(response):
    return response.responses[0].partition_responses[0]


def fetch_request(topic, offsets, partition_max_bytes=MIB, leader_epoch=-1, **fields):
    """`topic` is a name, or an id as bytes. `offsets` maps partitions to offsets."""
    common = {"partition_max_bytes": partition_max_bytes, "current_leader_epoch": leader_epoch}
    partitions = [{"partition": key, "fetch_offset": at} | common for key, at in offsets.items()]
    named = {"topic" if isinstance(topic, str) else "topic_id": topic, "partitions": partitions}
    return {"topics": [named] if offsets else []} | fields


def fetched(response):
    """The partitions of a one-topic response, by index."""
    topics = succeeded(response).responses
    return {each.partition_index: each for topic in topics for each in topic.partitions}


class Client(Connection):
    def try_create_topic(self, name, partitions=1, configs=None, replicas=-1, **fields):
        """`partitions` is a count, or the brokers of each."""
        topic = {"name": name, "num_partitions": partitions, "replication_factor": replicas}
        if isinstance(partitions, list):
            placed = [{"partition_index": at, "broker_ids": on} for at, on in enumerate(partitions)]
            topic |= {"num_partitions": -1, "assignments": placed}
        topic["configs"] = [{"name": key, "value": text(configs[key])} for key in configs or ()]
        return self.call("CreateTopics", 7, topics=[topic], **fields).topics[0]

    def create_topic(self, name, partitions=1, configs=None):
        created = succeeded(self.try_create_topic(name, partitions, configs))
        self.end_offsets(name, partitions)
        return created

    def metadata(self, *topics, create=False):
        names = [{"name": topic} for topic in topics]
        return self.call("Metadata", 12, topics=names, allow_auto_topic_creation=create)

    def try_delete_records(self, topic, offset):
        topics = [{"name": topic, "partitions": [{"partition_index": 0, "offset": offset}]}]
        response = self.call("DeleteRecords", 2, topics=topics, timeout_ms=TIMEOUT_MS)
        return response.topics[0].partitions[0]

    def try_produce(self, topic, records, partition=0, acks=-1, version=9):
        request = produce_request(topic, records, partition, acks)
        return produce_outcome(self.call("Produce", version, **request))

    def produce(self, topic, *records, partition=0, **options):
        """Appends one batch, and returns its first offset."""
        data = batch(*records, **options)
        return succeeded(settled(lambda: self.try_produce(topic, data, partition))).base_offset

    def fetch(self, topic, offset=0, partition=0, version=12, **fields):
        request = fetch_request(topic, {partition: offset}, **fields)
        return fetched(self.call("Fetch", version, **request))[partition]

    def try_list_offset(self, topic, timestamp, partition=0, version=7):
        asked = [{"partition_index": partition, "timestamp": timestamp}]
        request = {"replica_id": -1, "topics": [{"name": topic, "partitions": asked}]}
        return self.call("ListOffsets", version, **request).topics[0].partitions[0]

    def list_offset(self, topic, timestamp, partition=0, version=7):
        return settled(lambda: self.try_list_offset(topic, timestamp, partition, version))

    def start_offset(self, topic, partition=0):
        return succeeded(self.list_offset(topic, EARLIEST, partition)).offset

    def end_offset(self, topic, partition=0):
        return succeeded(self.list_offset(topic, LATEST, partition)).offset

    def end_offsets(self, topic, partitions):
        return [self.end_offset(topic, partition) for partition in range(partitions)]

    def epoch_end(self, topic, epoch):
        topics = [{"topic": topic, "partitions": [{"partition": 0, "leader_epoch": epoch}]}]
        request = {"replica_id": -1, "topics": topics}
        answer = settled(
            lambda: self.call("OffsetForLeaderEpoch", 4, **request).topics[0].partitions[0]
        )
        return succeeded(answer).leader_epoch, answer.end_offset

    def batches(self, topic, partition=0):
        offset, end = self.start_offset(topic, partition), self.end_offset(topic, partition)
        while offset < end:
            answer = self.fetch(topic, offset, partition, min_bytes=1, max_wait_ms=TIMEOUT_MS)
            found = parse_batches(succeeded(answer).records)
            yield from found
            offset = found[-1].base_offset + found[-1].last_offset_delta + 1

    def records(self, topic, partition=0):
        return (record for each in self.batches(topic, partition) for record in each.records())

    def values(self, topic, partition=0):
        return [record.value for record in self.records(topic, partition)]

    def new_producer(self):
        """Arguments for `batch`."""
        answer = succeeded(settled(lambda: self.call("InitProducerId", 4, transactional_id=None)))
        return {"producer_id": answer.producer_id, "producer_epoch": answer.producer_epoch}

    def await_coordinator(self, group):
        succeeded(settled(lambda: self.call("FindCoordinator", 3, key=group)))
        succeeded(settled(lambda: self.call("OffsetFetch", 7, group_id=group, topics=None)))

    def try_commit(self, group, topic, offset, partition=0, metadata="", **member):
        entry = {"partition_index": partition, "committed_offset": offset}
        topics = [{"name": topic, "partitions": [entry | {"committed_metadata": metadata}]}]
        response = self.call("OffsetCommit", 8, group_id=group, topics=topics, **member)
        return response.topics[0].partitions[0]

    def commit(self, group, topic, offset, **options):
        self.await_coordinator(group)
        succeeded(self.try_commit(group, topic, offset, **options))

    def committed(self, group, topic, partitions=1):
        self.await_coordinator(group)
        topics = [{"name": topic, "partition_indexes": list(range(partitions))}]
        (answer,) = succeeded(self.call("OffsetFetch", 7, group_id=group, topics=topics)).topics
        entries = sorted(answer.partitions, key=lambda entry: entry.partition_index)
        return [succeeded(entry).committed_offset for entry in entries]

    def try_configure(self, resource_type, name, changes):
        """A value of None deletes."""
        configs = [
            {"name": key, "config_operation": int(value is None), "value": text(value)}
            for key, value in changes.items()
        ]
        resource = {"resource_type": resource_type, "resource_name": name, "configs": configs}
        return self.call("IncrementalAlterConfigs", 1, resources=[resource]).responses[0]

    def try_move(self, topic, replicas, partition=0, version=1, **fields):
        """With None for `replicas`, cancels."""
        partitions = [{"partition_index": partition, "replicas": replicas}]
        topics = [{"name": topic, "partitions": partitions}]
        response = self.call("AlterPartitionReassignments", version, topics=topics, **fields)
        return succeeded(response).responses[0].partitions[0]

    def moves(self, topics=None):
        """The replicas, those being added and those being removed, by topic and partition."""
        response = succeeded(self.call("ListPartitionReassignments", 0, topics=topics))
        return {
            (topic.name, each.partition_index): (
                each.replicas,
                each.adding_replicas,
                each.removing_replicas,
            )
            for topic in response.topics
            for each in topic.partitions
        }

    def try_elect(self, topic, partition=0, kind=PREFERRED, version=2):
        asked = [{"topic": topic, "partitions": [partition]}]
        response = self.call("ElectLeaders", version, election_type=kind, topic_partitions=asked)
        return response.replica_election_results[0].partition_result[0]

    def log_dirs(self, topics=None, version=4):
        """For each directory, the size of each replica by topic and partition."""
        return {
            succeeded(directory).log_dir: {
                (topic.name, each.partition_index): each.partition_size
                for topic in directory.topics
                for each in topic.partitions
            }
            for directory in succeeded(self.call("DescribeLogDirs", version, topics=topics)).results
        }

    def try_move_to_dir(self, topic, path, partition=0, version=2):
        directories = [{"path": path, "topics": [{"name": topic, "partitions": [partition]}]}]
        return self.call("AlterReplicaLogDirs", version, dirs=directories).results[0].partitions[0]
