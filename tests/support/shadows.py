"""A link, as `weir shadow` drives it, and what a source and its standby must have in common."""

import copy
import json

from support import wait_until
from support.broker import settings
from support.client import succeeded
from support.transactions import READ_COMMITTED

SERVICE = "/redpanda.core.admin.v2.ShadowLinkService/"
SMALL = settings(group_topic_partitions=1, transaction_coordinator_partitions=1)


class Link:
    """`brokers` are the standby's."""

    def __init__(self, shell, brokers, name="link"):
        self.name = name
        self.shell = copy.deepcopy(shell).aim_at(*brokers)

    def __call__(self, verb, *flags, input=b""):
        return self.shell(f"shadow {verb} {self.name}", *flags, input=input)

    def failure(self, verb, *flags, status=1):
        return self.shell.failure(f"shadow {verb} {self.name}", *flags, status=status)

    def create(self, source, *flags):
        self("create", "--source", source.address, "--interval", "100ms", *flags)
        return self

    def status(self, *flags):
        return self.shell.json(f"shadow status {self.name}", *flags)

    def topics(self):
        return {row["topic"]: row for row in self.status()["topics"]}

    def await_states(self, **states):
        """Until it has exactly these topics. Gives their rows."""

        def check():
            rows = self.topics()
            return {name: row["state"] for name, row in rows.items()} == states and rows

        return wait_until(check, f"the link has {states}")

    def await_task(self, name, state):
        """Gives its reason."""

        def check():
            return [t for t in self.status()["tasks"] if (t["task"], t["state"]) == (name, state)]

        return wait_until(check, f"the task {name} is {state}")[0]["reason"]


def call(admin, method, body=None, status=200):
    typed = admin.with_header("Content-Type", "application/json")
    found, reply = typed.exchange("POST", SERVICE + method, body or {})
    assert found == status, reply
    return json.loads(reply)


def leader_of(cluster, topic, partition=0):
    return cluster.client(cluster.leader(topic, partition))


def raw_log(client, topic, partition=0):
    """Its bounds, what read_committed is told, and every field and byte of every batch."""
    start = client.start_offset(topic, partition)
    told = succeeded(client.fetch(topic, start, partition, isolation_level=READ_COMMITTED))
    aborted = [(each.producer_id, each.first_offset) for each in told.aborted_transactions or ()]
    bounds = (start, told.last_stable_offset, told.high_watermark)
    return bounds, aborted, list(client.batches(topic, partition))


def await_copy(source, standby, topic, partition=0):
    """Until raw fetches are equal on both sides."""

    def bounds(cluster):
        client = leader_of(cluster, topic, partition)
        return client.start_offset(topic, partition), client.end_offset(topic, partition)

    wait_until(lambda: len(standby.agreed(topic) or ()) > partition, f"{topic} is at the standby")
    wait_until(lambda: bounds(standby) == bounds(source), f"{topic}/{partition} has arrived")
    there, here = (leader_of(each, topic, partition) for each in (source, standby))
    assert raw_log(here, topic, partition) == raw_log(there, topic, partition)


def committed(cluster, group, topic, partitions=1):
    return cluster.client(cluster.coordinator(group)).committed(group, topic, partitions)


def commit(cluster, group, topic, offset):
    cluster.client(cluster.coordinator(group)).commit(group, topic, offset)
