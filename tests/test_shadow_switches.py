"""Failover, promotion and failback, and topics whose histories have parted."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import LONG, assert_stays, wait_until
from support.backups import delete_topic, topics_of
from support.client import Error, settled, succeeded
from support.guarded import USERS, add_user
from support.records import batch
from support.shadows import (
    SMALL,
    Link,
    await_copy,
    commit,
    committed,
    leader_of,
)
from support.transactions import Producer, committed_values
from support.transforms import deploy


@pytest.fixture
def source(new_cluster):
    cluster = new_cluster(*SMALL, founders=1).start()
    for topic in ("topic", "other"):
        cluster.create_topic(topic, 2)
        cluster.produce(topic, b"a")
    return cluster


@pytest.fixture
def link(shell, source, standby):
    link = Link(shell, standby).create(source)
    for topic in ("topic", "other"):
        await_copy(source, standby, topic)
    return link


def is_refused(cluster, topic):
    answer = settled(lambda: leader_of(cluster, topic).try_produce(topic, batch(b"no")))
    return answer.error_code == Error.POLICY_VIOLATION


def test_one_topic_is_failed_over_after_a_question(source, standby, link):
    commit(source, "group", "topic", 1)
    wait_until(lambda: committed(standby, "group", "topic") == [1], "the offset is there")
    asked = link.failure("failover", "--topic", "topic")
    assert "This loses the 0 records" in asked
    assert "nothing was changed" in asked
    assert "no topic 'none'" in link.failure("failover", "--topic", "topic,none", "--no-confirm")
    assert is_refused(standby, "topic")
    link("failover", "--topic", "topic", input=b"yes\n")
    assert standby.client().try_produce("topic", batch(b"own")).error_code == Error.NONE
    commit(standby, "group", "topic", 2)
    for topic in ("topic", "other"):
        source.produce(topic, b"late")
    commit(source, "group", "other", 2)
    wait_until(lambda: committed(standby, "group", "other") == [2], "the other topic goes on")
    assert standby.values("topic") == [b"a", b"own"]
    assert committed(standby, "group", "topic") == [2]
    link.await_states(topic="FAILED_OVER", other="ACTIVE")


@pytest.mark.threads
def test_a_failover_survives_a_crash_halfway(source, new_cluster, shell):
    standby = new_cluster(*SMALL).start()
    Producer(source.client()).produce("topic", b"open")
    link = Link(shell, standby).create(source, "--topic", "topic")
    await_copy(source, standby, "topic")
    assert any(broker.admin.metrics().values("shadow_link_shadow_lag") for broker in standby)
    # The topic has one replica, as at its source.
    standby[standby.leader("topic")].kill()
    # A killed broker's port may take a connection for another moment.
    survivors = standby.answering()
    link = Link(shell, [standby[node] for node in survivors])

    # The killed one may have led the controller, and a change sent there has no known outcome.
    def follows_a_survivor(node):
        return standby[node].admin.get("/v1/cluster/health_overview")["controller_id"] in survivors

    wait_until(lambda: all(map(follows_a_survivor, survivors)), "the controller has a live leader")
    link("failover", "--all", "--no-confirm", "--no-wait")
    link.await_states(topic="FAILING_OVER")
    for node in standby.answering():
        standby[node].kill()
    standby.start()
    link.await_states(topic="FAILED_OVER")
    source.produce("topic", b"late")
    source.create_topic("new")
    standby.produce("topic", b"own")
    client = leader_of(standby, "topic")
    assert_stays(lambda: committed_values(client, "topic") == [b"a", b"own"], "it has ended", 0.3)
    assert link.status()["state"] == "ENDED"


def test_a_source_that_was_truncated_faults_the_topic_until_it_is_mended(
    source, standby, link, tmp_path
):
    source[0].stop()
    shutil.copytree(source[0].data, tmp_path / "backup")
    source.start().produce("topic", b"lost", b"lost too")
    await_copy(source, standby, "topic")
    source[0].stop()
    source[0].wipe()
    (tmp_path / "backup").rename(source[0].data)
    source.start()
    assert "truncated" in link.await_states(topic="FAULTED", other="ACTIVE")["topic"]["reason"]
    assert "is faulted" in link.failure("promote")
    assert "2 records in 1 partition that" in link.failure("mend")
    # These have the offsets and the epoch of those that it lost.
    source.produce("topic", b"x", b"y")
    assert standby.values("topic") == [b"a", b"lost", b"lost too"]
    link("mend", "--discard-diverged-tail")
    await_copy(source, standby, "topic")


def test_a_topic_that_was_set_aside_can_be_moved(source, standby, link, tmp_path):
    def set_aside():
        return [name for name in topics_of(standby.client()) if "diverged" in name]

    source[0].stop()
    shutil.copytree(source[0].data, tmp_path / "backup")
    source.start().produce("topic", b"lost")
    await_copy(source, standby, "topic")
    source[0].stop()
    source[0].wipe()
    (tmp_path / "backup").rename(source[0].data)
    source.start()
    link.await_states(topic="FAULTED", other="ACTIVE")
    # A full disk keeps the new copy from replacing it.
    standby[0].admin.configure(storage_min_free_bytes=2**50)
    wait_until(
        lambda: standby[0].admin.metrics().value("storage_disk_free_space_alert"), "it is full"
    )
    with ThreadPoolExecutor() as pool:
        pool.submit(link.shell.attempt, "shadow mend link --discard-diverged-tail")
        (name,) = wait_until(set_aside, "the old topic has another name")
        link("failover", "--all", "--no-confirm", "--no-wait")
        standby[0].admin.configure(storage_min_free_bytes=2**20)
    standby.add()
    succeeded(standby.client().try_move(name, [0, 1]))
    standby.await_moves()
    assert standby.values(name) == [b"a", b"lost"]


def test_a_source_that_regrew_in_the_same_epoch_is_not_mixed(source, standby, link, tmp_path):
    source[0].stop()
    shutil.copytree(source[0].data, tmp_path / "backup")
    source.start().produce("topic", b"lost")
    await_copy(source, standby, "topic")
    standby[0].admin.configure(enable_shadow_linking=False)
    source[0].stop()
    source[0].wipe()
    (tmp_path / "backup").rename(source[0].data)
    source.start()
    for value in (b"x", b"y"):
        source.produce("topic", value)
    standby[0].admin.configure(enable_shadow_linking=True)
    reason = link.await_states(topic="FAULTED", other="ACTIVE")["topic"]["reason"]
    assert "other records at offset 1" in reason
    assert standby.values("topic") == [b"a", b"lost"]


def test_a_topic_that_was_made_again_is_not_mixed_with_its_copy(source, standby, link):
    delete_topic(source.client(), "topic")
    link.await_states(topic="FAULTED", other="ACTIVE")
    assert "the source has no such topic" in link.failure("mend", "--discard-diverged-tail")
    source.create_topic("topic")
    source.produce("topic", b"x", b"y")
    wait_until(lambda: "made again" in link.topics()["topic"]["reason"], "it says why")
    assert standby.values("topic") == [b"a"]
    link("mend", "--topic", "topic", "--discard-diverged-tail")
    await_copy(source, standby, "topic")


def test_a_transforms_input_is_not_replaced(source, standby, link):
    admin = standby[0].admin
    admin.configure(data_transforms_enabled=True)
    standby.create_topic("output")
    deploy(admin, "copier", "topic", "output")
    delete_topic(source.client(), "topic")
    source.create_topic("topic")
    wait_until(lambda: "made again" in (link.topics()["topic"]["reason"] or ""), "it is faulted")
    assert "Transform 'copier' uses" in link.failure("mend", "--discard-diverged-tail")
    admin.call("DELETE", "/v1/transform/copier")
    link("mend", "--discard-diverged-tail")
    await_copy(source, standby, "topic")


def test_a_copy_whose_source_is_gone_is_deleted_or_failed_over(source, standby, link):
    for topic in ("topic", "other"):
        delete_topic(source.client(), topic)
    link.await_states(topic="FAULTED", other="FAULTED")
    delete_topic(standby.client(), "other")
    link("failover", "--topic", "topic", "--no-confirm")
    link.await_states(topic="FAILED_OVER")
    assert standby.produce("topic", b"b") == 1


def test_a_promotion_waits_for_a_transaction_and_loses_nothing(source, standby, link):
    link("update", "--interval", "1h")
    producer = Producer(source.client())
    producer.produce("topic", b"open")
    with ThreadPoolExecutor() as pool:
        promotion = pool.submit(link, "promote")
        wait_until(lambda: "open transactions" in link("status"), "it says what it waits for")
        assert is_refused(source, "topic")
        assert is_refused(standby, "topic")
        commit(source, "group", "topic", 2)
        producer.end(True)
        assert promotion.result().count("PROMOTED") == 2
    standby.produce("topic", b"own")
    assert committed_values(standby.client(), "topic") == [b"a", b"open", b"own"]
    assert committed(standby, "group", "topic") == [2]
    source[0].restart()
    assert is_refused(source, "topic")


def test_a_promotion_is_cancelled_and_its_source_unfenced(source, standby, link, shell):
    Producer(source.client()).produce("topic", b"open")
    shell.aim_at(*source)
    with ThreadPoolExecutor() as pool:
        promotion = pool.submit(link.failure, "promote", "--topic", "topic")
        wait_until(lambda: shell.json("shadow unfence --dry"), "the source is fenced")
        source.produce("other", b"not fenced")
        link("promote", "--cancel")
        assert "cancelled" in promotion.result()
    assert "nothing was changed" in shell.failure("shadow unfence --all")
    assert shell.json("shadow unfence --all --no-confirm") == [
        {"topic": "topic", "state": "WRITABLE"}
    ]
    source.produce("topic", b"again")
    await_copy(source, standby, "topic")


def test_a_failback_without_a_tail_copies_only_what_is_new(source, standby, link, shell):
    link("promote")
    standby.produce("topic", b"b")
    commit(standby, "group", "topic", 2)
    back = Link(shell, source, "back")
    back("failback", "--source", standby.address)
    await_copy(standby, source, "topic")
    assert source[0].admin.metrics().value("shadow_link_total_records_fetched") == 1
    back("promote")
    assert source.produce("topic", b"c") == 2
    assert committed(source, "group", "topic") == [2]
    assert "has ended" in link.failure("failback", "--source", source.address)
    link("delete")
    link("failback", "--source", source.address)
    await_copy(source, standby, "topic")


def test_a_failback_discards_a_tail_only_when_told_to(source, standby, link, shell):
    link("failover", "--all", "--no-confirm")
    source.produce("topic", b"tail", b"tail")
    source.produce("topic", b"tail", partition=1)
    standby.produce("topic", b"b")
    back = Link(shell, source, "back")
    flags = ("--source", standby.address)
    assert "3 records in 2 partitions" in back.failure("failback", *flags)
    assert source.values("topic") == [b"a", b"tail", b"tail"]
    assert "another --source" in back.failure("failback", "--source", source.address)
    told = json.loads(back("failback", *flags, "--discard-diverged-tail", "--format", "json"))
    assert told["tails"] == [
        {"topic": "topic", "records": 3, "partitions": 2, "discarded": True, "error": None}
    ]
    for partition in range(2):
        await_copy(standby, source, "topic", partition)
    wait_until(
        lambda: topics_of(source.client()).keys() == {"other", "topic"}, "the old one is gone"
    )
    back("promote")
    source.produce("topic", b"c")
    assert source.values("topic") == [b"a", b"b", b"c"]


@pytest.mark.parametrize("tail", [[], [b"tail"]])
def test_a_failback_keeps_what_came_before_the_standby(source, standby, shell, tail):
    link = Link(shell, standby).create(source, "--start", "latest")
    link.await_states(topic="ACTIVE", other="ACTIVE")
    source.produce("topic", b"b")
    wait_until(lambda: leader_of(standby, "topic").end_offset("topic") == 2, "it has arrived")
    link("failover", "--all", "--no-confirm")
    standby.produce("topic", b"c")
    for value in tail:
        source.produce("topic", value)
    back = Link(shell, source, "back")
    back("failback", "--source", standby.address, "--discard-diverged-tail")
    back("promote")
    assert source.values("topic") == [b"a", b"b", b"c"]


def test_a_failback_brings_revocations_too(source, standby, link, shell):
    def users(cluster):
        return cluster[0].admin.get(USERS)

    for user in ("leaver", "stayer"):
        add_user(source[0].admin, user)
    link("promote")
    standby[0].admin.call("DELETE", f"{USERS}/leaver")
    add_user(source[0].admin, "local")
    Link(shell, source, "back")("failback", "--source", standby.address)
    wait_until(lambda: users(source) == ["local", "stayer"], "the user is gone")


def test_a_promotion_does_not_pass_over_a_group_that_has_members_here(source, standby, link):
    member = standby.client(standby.coordinator("group"))
    protocols = [{"name": "range", "metadata": b""}]
    fields = {
        "session_timeout_ms": 30000,
        "rebalance_timeout_ms": 30000,
        "protocol_type": "consumer",
        "protocols": protocols,
    }
    joined = succeeded(member.call("JoinGroup", 2, group_id="group", **fields))
    commit(source, "group", "topic", 1)
    link("promote", "--no-wait")
    assert "has members here" in link.await_task("promotion", "FAULTED")
    source.produce("topic", b"not fenced")
    succeeded(member.call("LeaveGroup", 1, group_id="group", member_id=joined.member_id))
    link.await_states(topic="PROMOTED", other="PROMOTED")
    assert committed(standby, "group", "topic") == [1]


@pytest.mark.skipif(not LONG, reason="it waits for a minute")
@pytest.mark.timeout(300)
def test_a_source_whose_epoch_went_back_faults_the_topic(source, standby, link, tmp_path):
    source[0].stop()
    shutil.copytree(source[0].data, tmp_path / "backup")
    source.start().stop()
    source.start().produce("topic", b"lost")
    await_copy(source, standby, "topic")
    source[0].stop()
    source[0].wipe()
    (tmp_path / "backup").rename(source[0].data)
    source.start()
    assert_stays(lambda: link.topics()["topic"]["state"] == "ACTIVE", "it may only be behind", 30)
    assert "back at epoch" in link.await_states(topic="FAULTED", other="ACTIVE")["topic"]["reason"]


def test_a_failback_leaves_alone_what_was_not_failed_over(source, standby, link, shell):
    link("failover", "--topic", "topic", "--no-confirm")
    back = Link(shell, source, "back")
    assert "still a shadow" in back.failure("failback", "--source", standby.address)
    back.await_states(topic="ACTIVE")
    source.produce("other", b"b")
    await_copy(source, standby, "other")
