"""A cluster rolls to a build with a higher feature version, and back."""

import pytest
from support import WEIR, WEIR_NEXT, wait_until
from support.broker import settings
from support.load import SIZES, checked_load

pytestmark = pytest.mark.timeout(180)


def versions(broker):
    features = broker.admin.get("/v1/features")
    return features["cluster_version"], [each["feature_version"] for each in features["brokers"]]


def test_a_cluster_goes_back_until_its_upgrade_is_finalized(new_cluster, shell):
    flags = settings(features_auto_finalization="false", group_topic_partitions=2)
    cluster = new_cluster(*flags).start()
    weir = shell.aim_at(*cluster)

    def roll(program, brokers):
        for broker in brokers:
            broker.stop()
            load.run(50)
            broker.program = program
            cluster.start()
            for topic in SIZES:
                cluster.await_in_sync(topic)

    with checked_load(cluster) as load:
        roll(WEIR_NEXT, cluster)
        wait_until(lambda: versions(cluster[0]) == (1, [2, 2, 2]), "all run the next build")
        roll(WEIR, cluster)
        wait_until(lambda: versions(cluster[0]) == (1, [1, 1, 1]), "all are back")
        roll(WEIR_NEXT, cluster[:2])
        assert "Broker 2 has yet to run" in weir.failure("cluster upgrade finalize")
        roll(WEIR_NEXT, cluster[2:])
        weir("cluster upgrade finalize")
        assert weir.json("cluster upgrade status")["cluster_version"] == 2

        cluster[1].stop()
        cluster[1].program = WEIR
        cluster[1].assert_refuses_to_start("finalized feature version 2", "run the newer weir")
        cluster[1].program = WEIR_NEXT
        cluster.start()


def test_an_upgrade_finalizes_by_itself_and_keeps_older_builds_out(new_broker):
    broker = new_broker().start()
    broker.program = WEIR_NEXT
    broker.restart()
    wait_until(lambda: versions(broker) == (2, [2]), "it is finalized")
    newcomer = new_broker("--seeds", broker.address_of("rpc"))
    newcomer.assert_refuses_to_start("finalized feature version 2", "run the newer weir")
    assert versions(broker) == (2, [2])


def test_a_directory_of_a_newer_format_is_refused_untouched(broker):
    broker.stop()
    identity = broker.data / "identity"
    identity.write_text(identity.read_text().replace("format 1", "format 2"))
    before = {path: path.read_bytes() for path in broker.data.rglob("checkpoint.*")}
    broker.assert_refuses_to_start("has format 2", "run the newer weir")
    assert before and all(path.read_bytes() == bytes for path, bytes in before.items())
