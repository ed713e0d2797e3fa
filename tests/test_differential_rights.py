"""The same ACLs lead to the same decisions and error codes in weir as in Apache Kafka."""

import contextlib
import itertools

import pytest
from differential.kafka import running_kafka
from differential.pair import prepare
from differential.rights import Rights, SecuredPair
from support import LONG
from support.broker import HOST, Broker, settings
from support.client import Client
from support.rights import SECURED, create_user, logged_in, upsertion, with_bootstrap_user

FLAGS = settings(group_topic_partitions=1, transaction_coordinator_partitions=1)


@pytest.fixture(scope="module")
def ports(tmp_path_factory):
    """Kafka's and weir's."""
    with Broker(tmp_path_factory.mktemp("weir"), *SECURED, *FLAGS) as weir:
        admin = logged_in(with_bootstrap_user(weir).start().connect(), "admin")
        create_user(admin, "user")
        node_id = admin.metadata().brokers[0].node_id
        with running_kafka(tmp_path_factory.mktemp("kafka"), node_id, is_secured=True) as port:
            both = (port, weir.ports["kafka"])
            for each in both:
                with contextlib.closing(Client(HOST, each)) as client:
                    prepare(logged_in(client, "admin"))
            yield both


@pytest.mark.parametrize("seed", range(30 if LONG else 2))
def test_decisions_are_those_of_kafka(ports, seed):
    with contextlib.closing(SecuredPair(*ports, f"rights-{seed}-", seed)) as pair:
        Rights(pair).run()


def test_a_user_who_is_named_twice_gets_the_error_that_kafka_gives(ports):
    with contextlib.closing(SecuredPair(*ports, "twice-", 0)) as pair:
        name = pair.prefix + "user"
        sound = upsertion(name)
        pair.call("AlterUserScramCredentials", upsertions=[sound])
        pair.await_metadata()
        faults = ({}, {"mechanism": 0}, {"iterations": 100}, {"iterations": 20_000})
        upsertions = [("upsertions", sound | fault) for fault in faults]
        deletions = [("deletions", {"name": name, "mechanism": number}) for number in range(3)]
        for both in itertools.product(deletions + upsertions, repeat=2):
            fields = {"deletions": [], "upsertions": []}
            for field, alteration in both:
                fields[field].append(alteration)
            (result,) = pair.call("AlterUserScramCredentials", **fields).results
            assert result.error_code != 0
