"""The same seeded requests, valid and not, get the same replies from weir as from Apache Kafka."""

import contextlib

import pytest
from differential.admin import Quotas, Topics
from differential.classic_groups import ClassicGroups
from differential.consumer_groups import ConsumerGroups
from differential.deliberate import DELIBERATE
from differential.kafka import running_kafka
from differential.logs import Logs
from differential.pair import Pair, prepare
from differential.share_groups import ShareGroups
from differential.transactions import Transactions
from support import LONG, ROOT
from support.broker import HOST, Broker, settings
from support.client import Client

SEQUENCES = (Topics, Quotas, Logs, Transactions, ClassicGroups, ConsumerGroups, ShareGroups)
SEEDS = range(50 if LONG else 3)
FLAGS = settings(group_topic_partitions=1, transaction_coordinator_partitions=1)


@pytest.fixture(scope="module")
def ports(tmp_path_factory):
    """Kafka's and weir's."""
    with Broker(tmp_path_factory.mktemp("weir"), *FLAGS) as weir:
        node_id = weir.start().connect().metadata().brokers[0].node_id
        with running_kafka(tmp_path_factory.mktemp("kafka"), node_id) as kafka_port:
            both = (kafka_port, weir.ports["kafka"])
            for port in both:
                with contextlib.closing(Client(HOST, port)) as client:
                    prepare(client)
            yield both


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sequence", SEQUENCES)
def test_replies_are_those_of_kafka(ports, sequence, seed):
    with contextlib.closing(Pair(*ports, f"{sequence.__name__}-{seed}-", seed)) as pair:
        sequence(pair).run()


def test_each_deliberate_difference_is_documented():
    manual = (ROOT / "docs/compatibility.md").read_text()
    section = " ".join(manual.partition("## Deliberate differences")[2].split())
    assert [name for name in DELIBERATE if name not in section] == []
