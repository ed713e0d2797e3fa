"""Users and ACLs over raw connections, and for each API a request with the rights that it needs."""

import base64
import enum
import hashlib
import hmac
import os
from typing import NamedTuple

from support.broker import settings
from support.client import (
    BROKER_RESOURCE,
    GROUP_RESOURCE,
    TOPIC_RESOURCE,
    fetch_request,
    produce_request,
    succeeded,
)
from support.records import batch
from support.shares import alteration
from support.transactions import TRANSACTIONAL

ANY, MATCH, LITERAL, PREFIXED = 1, 2, 3, 4
DENY, ALLOW = 2, 3
CLUSTER_NAME = "kafka-cluster"
HASHES = {"SCRAM-SHA-256": (1, "sha256"), "SCRAM-SHA-512": (2, "sha512")}
TOPIC_DENIED, GROUP_DENIED, CLUSTER_DENIED, TRANSACTION_DENIED = 29, 30, 31, 53
DENIALS = {TOPIC_DENIED, GROUP_DENIED, CLUSTER_DENIED, TRANSACTION_DENIED}
SECURED = settings(enable_sasl="true", superusers="[admin]", sasl_mechanisms="[SCRAM, PLAIN]")

Resource = enum.IntEnum("Resource", "TOPIC GROUP CLUSTER TRANSACTION", start=2)
Operation = enum.IntEnum(
    "Operation",
    "ALL READ WRITE CREATE DELETE ALTER DESCRIBE CLUSTER_ACTION DESCRIBE_CONFIGS ALTER_CONFIGS "
    "IDEMPOTENT_WRITE",
    start=2,
)
TOPIC, GROUP, CLUSTER, TRANSACTION = Resource


def password_of(user):
    return f"{user}-password"


def with_bootstrap_user(broker, user="admin"):
    broker.wrapper = ["env", f"RP_BOOTSTRAP_USER={user}:{password_of(user)}"]
    return broker


def try_log_in(client, user, password=None):
    """By PLAIN."""
    succeeded(client.call("SaslHandshake", 1, mechanism="PLAIN"))
    message = f"\0{user}\0{password or password_of(user)}".encode()
    return client.call("SaslAuthenticate", 2, auth_bytes=message)


def logged_in(client, user):
    succeeded(try_log_in(client, user))
    return client


def scram_proof(first, challenge, password):
    """The client's last message of SCRAM-SHA-256. `first` is without its header."""
    told = dict(part.split("=", 1) for part in challenge.decode().split(","))
    salt = base64.b64decode(told["s"])
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, int(told["i"]))
    key = hmac.digest(salted, b"Client Key", "sha256")
    last = f"c=biws,r={told['r']}".encode()
    signed = b",".join((first, challenge, last))
    signature = hmac.digest(hashlib.sha256(key).digest(), signed, "sha256")
    proof = bytes(a ^ b for a, b in zip(key, signature, strict=True))
    return last + b",p=" + base64.b64encode(proof)


def upsertion(user, mechanism="SCRAM-SHA-256", iterations=4096, password=None):
    number, name = HASHES[mechanism]
    salt = os.urandom(16)
    salted = hashlib.pbkdf2_hmac(name, (password or password_of(user)).encode(), salt, iterations)
    fields = {"mechanism": number, "iterations": iterations, "salt": salt}
    return fields | {"name": user, "salted_password": salted}


def create_user(admin, user):
    succeeded(admin.call("AlterUserScramCredentials", 0, upsertions=[upsertion(user)]).results[0])


def acl(user, operation, kind, name=CLUSTER_NAME, pattern=LITERAL, permission=ALLOW, host="*"):
    return {
        "resource_type": kind,
        "resource_name": name,
        "resource_pattern_type": pattern,
        "principal": user if ":" in user else f"User:{user}",
        "host": host,
        "operation": operation,
        "permission_type": permission,
    }


def acl_filter(**fields):
    names = ("resource_type_filter", "pattern_type_filter", "operation", "permission_type")
    texts = ("resource_name_filter", "principal_filter", "host_filter")
    return dict.fromkeys(names, ANY) | dict.fromkeys(texts) | fields


def grant(admin, *acls):
    for result in admin.call("CreateAcls", 3, creations=list(acls)).results:
        succeeded(result)


def revoke_all(admin):
    succeeded(admin.call("DeleteAcls", 3, filters=[acl_filter()]).filter_results[0])


def leaves(value, field=""):
    """Each plain value of a reply, with the name of its field."""
    if isinstance(value, list):
        for item in value:
            yield from leaves(item, field)
    elif hasattr(value, "__dict__"):
        for name, item in vars(value).items():
            yield from leaves(item, name)
    else:
        yield field, value


def denials_in(reply):
    codes = (value for field, value in leaves(reply) if field.endswith("error_code"))
    return DENIALS.intersection(codes)


class Case(NamedTuple):
    api: str
    fields: dict
    needs: list  # of operation, resource type and name
    versions: range = range(99)
    # Instead of an error, a list leaves this out.
    lists: str | None = None


def data_cases(topic, topic_id, transaction):
    read, write = (Operation.READ, TOPIC, topic), (Operation.WRITE, TOPIC, topic)
    describe = (Operation.DESCRIBE, TOPIC, topic)
    produce = produce_request(topic, batch(b"value"))
    by_id = produce | {"topic_data": [produce["topic_data"][0] | {"topic_id": topic_id}]}
    stray = batch(
        b"value", attributes=TRANSACTIONAL, producer_id=1 << 40, producer_epoch=0, base_sequence=0
    )
    in_transaction = produce_request(topic, stray) | {"transactional_id": transaction}
    yield Case("Produce", by_id, [write], range(3, 99))
    yield Case(
        "Produce",
        in_transaction,
        [write, (Operation.WRITE, TRANSACTION, transaction)],
        range(3, 12),
    )
    yield Case("Fetch", fetch_request(topic, {0: 0}), [read], range(13))
    yield Case("Fetch", fetch_request(topic_id, {0: 0}), [read], range(13, 99))
    latest = [{"name": topic, "partitions": [{"partition_index": 0, "timestamp": -1}]}]
    yield Case("ListOffsets", {"replica_id": -1, "topics": latest}, [describe])
    epochs = [{"topic": topic, "partitions": [{"partition": 0, "leader_epoch": -1}]}]
    for need in (describe, (Operation.CLUSTER_ACTION, CLUSTER, CLUSTER_NAME)):
        yield Case("OffsetForLeaderEpoch", {"topics": epochs}, [need])
    trim = [{"name": topic, "partitions": [{"partition_index": 0, "offset": 0}]}]
    yield Case(
        "DeleteRecords", {"topics": trim, "timeout_ms": 9000}, [(Operation.DELETE, TOPIC, topic)]
    )
    yield Case("DescribeProducers", {"topics": [{"name": topic, "partition_indexes": [0]}]}, [read])


def topic_cases(topic, topic_id, doomed):
    describe = [(Operation.DESCRIBE, TOPIC, topic)]
    asks = {
        "include_topic_authorized_operations": True,
        "include_cluster_authorized_operations": True,
    }
    yield Case("Metadata", asks | {"topics": [{"name": topic}]}, describe)
    yield Case(
        "Metadata", {"topics": [{"name": None, "topic_id": topic_id}]}, describe, range(12, 99)
    )
    yield Case("Metadata", {"topics": None}, describe, range(1, 99), lists=topic)
    yield Case("DescribeTopicPartitions", {"topics": [{"name": topic}]}, describe)
    yield Case("DescribeTopicPartitions", {"topics": []}, describe, lists=topic)
    new = {"name": f"{topic}-new", "num_partitions": 1, "replication_factor": 1}
    trial = {"validate_only": True, "timeout_ms": 9000}
    for need in ((TOPIC, new["name"]), (CLUSTER, CLUSTER_NAME)):
        needs = [(Operation.CREATE, *need)]
        yield Case("CreateTopics", trial | {"topics": [new]}, needs, range(1, 5))
        needs = [*needs, (Operation.DESCRIBE_CONFIGS, TOPIC, new["name"])]
        yield Case("CreateTopics", trial | {"topics": [new]}, needs, range(5, 99))
    more = [{"name": topic, "count": 2, "assignments": None}]
    yield Case("CreatePartitions", trial | {"topics": more}, [(Operation.ALTER, TOPIC, topic)])
    deletion = {"topic_names": [doomed], "topics": [{"name": doomed}], "timeout_ms": 9000}
    yield Case("DeleteTopics", deletion, [(Operation.DELETE, TOPIC, doomed)])


def config_cases(topic, group):
    for kind, name, need in (
        (TOPIC_RESOURCE, topic, (TOPIC, topic)),
        (GROUP_RESOURCE, group, (GROUP, group)),
        (BROKER_RESOURCE, "", (CLUSTER, CLUSTER_NAME)),
    ):
        resource = {"resource_type": kind, "resource_name": name}
        asked = {"resources": [resource | {"configuration_keys": ["retention.ms"]}]}
        yield Case("DescribeConfigs", asked, [(Operation.DESCRIBE_CONFIGS, *need)])
        for api in ("AlterConfigs", "IncrementalAlterConfigs"):
            change = {"resources": [resource], "validate_only": True}
            yield Case(api, change, [(Operation.ALTER_CONFIGS, *need)])


def cluster_cases(topic):
    def on_cluster(api, operation, /, **fields):
        return Case(api, fields, [(operation, CLUSTER, CLUSTER_NAME)])

    alter, describe = Operation.ALTER, Operation.DESCRIBE
    first = [{"topic": topic, "partitions": [0]}]
    cancel = [{"name": topic, "partitions": [{"partition_index": 0, "replicas": None}]}]
    move = [{"path": "/nowhere", "topics": [{"name": topic, "partitions": [0]}]}]
    entity = [{"entity_type": "client-id", "entity_name": "idle"}]
    quota = [{"entity": entity, "ops": [{"key": "producer_byte_rate", "remove": True}]}]
    yield on_cluster("AlterPartitionReassignments", alter, topics=cancel)
    yield on_cluster("ListPartitionReassignments", describe, topics=None)
    yield on_cluster("ElectLeaders", alter, topic_partitions=first)
    yield on_cluster("DescribeLogDirs", describe, topics=[])._replace(versions=range(3, 99))
    yield on_cluster("AlterReplicaLogDirs", alter, dirs=move)
    yield on_cluster("DescribeClientQuotas", Operation.DESCRIBE_CONFIGS)
    yield on_cluster("AlterClientQuotas", Operation.ALTER_CONFIGS, entries=quota)
    idle = acl_filter(principal_filter="User:idle")
    yield on_cluster("DescribeAcls", describe, **idle)
    yield on_cluster("CreateAcls", alter, creations=[acl("idle", Operation.READ, TOPIC, topic)])
    yield on_cluster("DeleteAcls", alter, filters=[idle])
    yield on_cluster("DescribeUserScramCredentials", describe, users=[{"name": "idle"}])
    yield on_cluster(
        "AlterUserScramCredentials", alter, deletions=[{"name": "idle", "mechanism": 1}]
    )
    marker = {
        "producer_id": 1 << 40,
        "topics": [{"name": f"{topic}-new", "partition_indexes": [0]}],
    }
    for operation in (alter, Operation.CLUSTER_ACTION):
        yield on_cluster("WriteTxnMarkers", operation, markers=[marker])


def group_cases(topic, topic_id, group):
    read, describe = (Operation.READ, GROUP, group), (Operation.DESCRIBE, GROUP, group)
    read_topic, see_topic = (Operation.READ, TOPIC, topic), (Operation.DESCRIBE, TOPIC, topic)
    stranger = {"group_id": group, "member_id": "stranger"}
    protocols = {"protocol_type": "consumer", "protocols": [{"name": "range"}]}
    yield Case("FindCoordinator", {"key": group, "coordinator_keys": [group]}, [describe])
    yield Case("JoinGroup", stranger | protocols | {"session_timeout_ms": 9000}, [read])
    yield Case(
        "SyncGroup", stranger | {"protocol_type": "consumer", "protocol_name": "range"}, [read]
    )
    yield Case("Heartbeat", stranger, [read])
    yield Case("LeaveGroup", stranger | {"members": [{"member_id": "stranger"}]}, [read])
    beat = stranger | {"member_epoch": 5, "subscribed_topic_names": [topic]}
    yield Case("ConsumerGroupHeartbeat", beat, [read, see_topic])
    named = {"name": topic, "topic_id": topic_id}
    commit = [named | {"partitions": [{"partition_index": 0, "committed_offset": 0}]}]
    yield Case(
        "OffsetCommit", {"group_id": group, "topics": commit}, [read, read_topic], range(2, 99)
    )
    asked = {"group_id": group, "topics": [named | {"partition_indexes": [0]}]}
    yield Case("OffsetFetch", {"groups": [asked]}, [describe, see_topic], range(8, 99))
    asked = {"group_id": group, "topics": [{"name": topic, "partition_indexes": [0]}]}
    yield Case("OffsetFetch", asked, [describe, see_topic], range(1, 8))
    everything = {"group_id": group, "topics": None}
    yield Case("OffsetFetch", everything, [describe, see_topic], range(2, 8), lists=topic)
    uncommitted = [{"name": topic, "partitions": [{"partition_index": 1}]}]
    needs = [(Operation.DELETE, GROUP, group), read_topic]
    yield Case("OffsetDelete", {"group_id": group, "topics": uncommitted}, needs)
    asks = {"include_authorized_operations": True}
    yield Case("DescribeGroups", asks | {"groups": [group]}, [describe])
    yield Case("ConsumerGroupDescribe", asks | {"group_ids": [group]}, [describe])
    for need in (describe, (Operation.DESCRIBE, CLUSTER, CLUSTER_NAME)):
        yield Case("ListGroups", {}, [need], lists=group)
    gone = f"{group}-gone"
    yield Case("DeleteGroups", {"groups_names": [gone]}, [(Operation.DELETE, GROUP, gone)])


def share_cases(topic, topic_id, group):
    read, describe = (Operation.READ, GROUP, group), (Operation.DESCRIBE, GROUP, group)
    read_topic, see_topic = (Operation.READ, TOPIC, topic), (Operation.DESCRIBE, TOPIC, topic)
    stranger = {"group_id": group, "member_id": "stranger"}
    beat = stranger | {"member_epoch": 5, "subscribed_topic_names": [topic]}
    yield Case("ShareGroupHeartbeat", beat, [read, see_topic])
    yield Case("ShareGroupDescribe", {"group_ids": [group]}, [describe])
    yield Case("ShareAcknowledge", stranger | {"share_session_epoch": 1000}, [read])
    first = [{"topic_id": topic_id, "partitions": [{"partition_index": 0}]}]
    yield Case("ShareFetch", stranger | {"topics": first, "max_records": 1}, [read, read_topic])
    named = {"group_id": group, "topics": [{"topic_name": topic, "partitions": [0]}]}
    yield Case("DescribeShareGroupOffsets", {"groups": [named]}, [describe, see_topic])
    change = {"group_id": group, "topics": [alteration(topic, 0)]}
    yield Case("AlterShareGroupOffsets", change, [read, read_topic])
    deletion = {"group_id": group, "topics": [{"topic_name": topic}]}
    yield Case("DeleteShareGroupOffsets", deletion, [(Operation.DELETE, GROUP, group), read_topic])


def transaction_cases(topic, group, transaction):
    write, describe = (
        (operation, TRANSACTION, transaction) for operation in (Operation.WRITE, Operation.DESCRIBE)
    )
    write_topic, read_group = (Operation.WRITE, TOPIC, topic), (Operation.READ, GROUP, group)
    stranger = {"transactional_id": transaction, "producer_id": 1 << 40}
    find = {"key": transaction, "coordinator_keys": [transaction], "key_type": 1}
    yield Case("FindCoordinator", find, [describe], range(1, 99))
    start = {"transactional_id": transaction, "transaction_timeout_ms": 9000}
    yield Case("InitProducerId", start, [write])
    for need in (write_topic, (Operation.IDEMPOTENT_WRITE, CLUSTER, CLUSTER_NAME)):
        yield Case("InitProducerId", {"transactional_id": None}, [need])
    add = stranger | {"topics": [{"name": topic, "partitions": [0]}]}
    add = {f"v3_and_below_{name}": value for name, value in add.items()}
    yield Case("AddPartitionsToTxn", add, [write, write_topic], range(4))
    yield Case("AddOffsetsToTxn", stranger | {"group_id": group}, [write, read_group])
    commit = {
        "group_id": group,
        "topics": [{"name": topic, "partitions": [{"partition_index": 0}]}],
    }
    yield Case(
        "TxnOffsetCommit", stranger | commit, [write, read_group, (Operation.READ, TOPIC, topic)]
    )
    yield Case("EndTxn", stranger, [write])
    yield Case("DescribeTransactions", {"transactional_ids": [transaction]}, [describe])
    yield Case("ListTransactions", {}, [describe], lists=transaction)


def all_cases(topic, topic_id, doomed, group, transaction):
    """All of those exist, and the group has an offset of the topic. Only `doomed` is harmed."""
    return [
        Case("ApiVersions", {}, [], range(3)),
        Case("DescribeCluster", {"include_cluster_authorized_operations": True}, []),
        *data_cases(topic, topic_id, transaction),
        *topic_cases(topic, topic_id, doomed),
        *config_cases(topic, group),
        *cluster_cases(topic),
        *group_cases(topic, topic_id, group),
        *share_cases(topic, topic_id, f"{group}-queue"),
        *transaction_cases(topic, group, transaction),
    ]
