"""What was acknowledged outlives the process."""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import LONG, wait_until
from support.broker import settings
from support.client import TIMEOUT_MS, fetch_request, settled, succeeded
from support.load import Load


class Committer:
    """Commits ever higher offsets."""

    def __init__(self):
        self.acknowledged = 0

    def run_until_disconnected(self, client):
        with contextlib.suppress(ConnectionError):
            while True:
                offset = self.acknowledged + 1
                succeeded(settled(lambda at=offset: client.try_commit("group", "small", at)))
                self.acknowledged += 1


def interrupt_under_load(broker, interruptions):
    load, committer = Load(broker.address, broker.connect()), Committer()
    with ThreadPoolExecutor() as pool:
        for index, interrupt in enumerate(interruptions):
            client = broker.connect()
            client.await_coordinator("group")
            before = committer.acknowledged
            commits = pool.submit(committer.run_until_disconnected, client)
            try:
                wait_until(lambda before=before: committer.acknowledged > before, "a commit ends")
                load.run(random.Random(index).randrange(300, 2000))
            finally:
                interrupt()
            commits.result()
            broker.start()
            # The commit in flight may have landed.
            (offset,) = broker.connect().committed("group", "small")
            assert offset - committer.acknowledged in (0, 1)
    load.verify(broker.connect())


@pytest.mark.timeout(1800 if LONG else 180)
def test_kill_under_load_loses_and_doubles_nothing(new_broker):
    # A small journal puts checkpoints and recycled files among the kills.
    broker = new_broker(*settings(weir_journal_size="4M")).start()
    interrupt_under_load(broker, [broker.kill] * (100 if LONG else 20))


def test_sigterm_under_load_is_clean_and_loses_nothing(broker):
    interrupt_under_load(broker, [broker.stop] * 3)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_the_number_of_shards_may_change_between_runs(broker, ending):
    def end_and_choose(shards):
        getattr(broker, ending)()
        broker.flags = ["--smp", shards]

    interrupt_under_load(broker, [lambda n=n: end_and_choose(n) for n in (3, 1, 4, 2)])


def test_sigterm_does_not_wait_for_a_long_poll(broker, client):
    client.create_topic("idle")
    waiting = broker.connect()
    request = fetch_request("idle", {0: 0}, min_bytes=1, max_wait_ms=10 * TIMEOUT_MS)
    waiting.send("Fetch", 12, **request)
    client.end_offset("idle")
    broker.stop()
    assert "stopped" in broker.log()


def test_a_retry_after_a_kill_is_recognised(broker, client):
    client.create_topic("topic")
    producer = client.new_producer()
    for sequence in range(3):
        client.produce("topic", b"%d" % sequence, base_sequence=sequence, **producer)
    for end in (broker.kill, broker.stop):
        end()
        client = broker.start().connect()
        assert client.produce("topic", b"1", base_sequence=1, **producer) == 1
        assert client.values("topic") == [b"0", b"1", b"2"]
        assert client.new_producer()["producer_id"] != producer["producer_id"]
