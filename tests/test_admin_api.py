"""The routes of the admin API. tests/test_operations.py has those that take a while."""

import re

import pytest
from support import ROOT, wait_until
from support.admin import documented_routes
from support.client import succeeded
from support.shadows import SERVICE


def test_the_description_has_exactly_the_routes_that_are_served_and_their_permissions():
    sources = "".join(path.read_text() for path in (ROOT / "src/admin").glob("*.c"))
    sources = sources.replace('SECURITY_SERVICE "', '"/redpanda.core.admin.v2.SecurityService/')
    # A macro writes the rows of ShadowLinkService.
    row = r'\{"POST", SHADOW_SERVICE name, serve, (RIGHT_\w+)'
    (right,) = set(re.findall(row, sources))
    written = rf'{{"POST", "{SERVICE}\1", serve, {right}'
    sources = re.sub(r'\bMETHOD\("(\w+)"', written, re.sub(row, "", sources))
    rows = re.findall(r'\{"([A-Z]+)",\s+"(/[^"]*)",\s+\w+,\s+RIGHT_(\w+)', sources)
    assert len(rows) == len(re.findall(r'\{"(?:GET|PUT|POST|DELETE|PATCH)",', sources))
    served = [(method, path, right.lower()) for method, path, right in rows]
    of_console = [route for route in served if route[1] == "/" or route[1].startswith("/console")]
    assert {right for _, _, right in of_console} == {"visitor", "console", "caller"}
    assert sorted([*documented_routes(), *of_console]) == sorted(served)


def test_every_route_that_reads_answers(broker, client):
    client.create_topic("topic")
    values = {"namespace": "kafka", "topic": "topic", "partition": 0, "id": 0, "role": "readers"}
    broker.admin.call("POST", "/v1/security/roles", {"role": "readers"})
    for method, path, permission in documented_routes():
        if method == "GET" and permission != "caller" and not path.endswith("decommission"):
            assert broker.admin.exchange(method, path.format(**values))[0] == 200, path


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/v1/nothing", None, 404, ""),
        ("GET", "/v1/brokers/7", None, 404, "no broker 7"),
        ("GET", "/v1/brokers/x", None, 400, "'x'"),
        ("GET", "/v1/partitions/kafka/none/0", None, 404, "none"),
        ("GET", "/v1/cluster_config?key=log_retention_m", None, 400, "log_retention_ms"),
        ("PUT", "/v1/cluster_config", b"{", 400, "JSON"),
        ("PUT", "/v1/cluster_config", {"upsrt": {}}, 400, "upsert"),
        ("PUT", "/v1/cluster_config", {"upsert": {"log_segment_size": "x"}}, 400, "segment_size"),
        ("PUT", "/v1/config/log_level/rafts?level=info", None, 400, "rafts"),
        ("PUT", "/v1/brokers/0/decommission", None, 400, "last one"),
    ],
)
def test_a_bad_request_is_told_why(broker, method, path, body, status, cause):
    assert cause in broker.admin.refusal(method, path, body, status)


def test_cluster_properties_change_everywhere_all_or_nothing_and_last(cluster):
    admin = cluster[1].admin
    version = admin.configure(default_topic_partitions=3, log_retention_ms=None)["config_version"]
    admin.refusal("PUT", "/v1/cluster_config", {"upsert": {"default_topic_partitions": 5, "x": 1}})
    tried = {"upsert": {"default_topic_partitions": 7}}
    admin.call("PUT", "/v1/cluster_config?dry_run=true", tried)
    for unclear in ("dry_run", "dry_run=ture", "dry-run=true"):
        assert "true or false" in admin.refusal("PUT", f"/v1/cluster_config?{unclear}", tried)
    wait_until(
        lambda: {s["config_version"] for s in admin.get("/v1/cluster_config/status")} == {version},
        "every broker has the change",
    )
    assert succeeded(cluster.client(2).try_create_topic("topic", -1)).num_partitions == 3

    cluster.stop()
    values = cluster.start()[0].admin.get("/v1/cluster_config")
    assert (values["default_topic_partitions"], values["log_retention_ms"]) == (3, -1)
    assert values.keys() == admin.get("/v1/cluster_config/schema")["properties"].keys()
    admin.call("PUT", "/v1/cluster_config", {"remove": ["default_topic_partitions"]})
    assert admin.get("/v1/cluster_config?key=default_topic_partitions") == {
        "default_topic_partitions": 1
    }


def test_a_log_level_changes_at_once_and_expires(broker, client):
    def level():
        return {each["name"]: each["level"] for each in broker.admin.get("/v1/loggers")}

    broker.admin.call("PUT", "/v1/config/log_level/controller?level=error&expires=0")
    client.create_topic("quiet")
    assert (level()["controller"], level()["raft"]) == ("error", "info")
    broker.admin.call("PUT", "/v1/config/log_level/controller?level=warn&expires=1")
    wait_until(lambda: level()["controller"] == "info", "the level has expired")
    client.create_topic("loud")
    assert "topic quiet" not in broker.log()
    assert "topic loud" in broker.log()


def test_health_and_the_restart_probe_follow_an_outage(cluster):
    def health():
        return admin.get("/v1/cluster/health_overview")

    admin = cluster[0].admin
    cluster.create_topic("topic")
    wait_until(lambda: health()["is_healthy"], "the cluster is healthy")
    assert not any(admin.get("/v1/broker/pre_restart_probe")["risks"].values())

    cluster[2].kill()
    wait_until(lambda: health()["under_replicated_partitions"] == ["kafka/topic/0"], "it is missed")
    assert (health()["is_healthy"], health()["nodes_down"]) == (False, [2])
    assert [each["is_alive"] for each in admin.get("/v1/brokers")] == [True, True, False]
    assert admin.get("/v1/broker/pre_restart_probe")["risks"]["unavailable"] == ["kafka/topic/0"]

    probe = cluster.start()[2].admin
    wait_until(
        lambda: probe.get("/v1/broker/post_restart_probe") == {"load_reclaimed_pc": 100},
        "it has caught up",
    )


def test_leaders_and_replicas_move_on_request(cluster):
    def partition():
        return admin.get(path)

    admin, path = cluster[0].admin, "/v1/partitions/kafka/topic/0"
    cluster.create_topic("topic")
    cluster.produce("topic", b"record")
    successor = (cluster.leader("topic") + 1) % 3
    admin.call("POST", f"{path}/transfer_leadership?target={successor}")
    assert partition()["leader_id"] == cluster.leader("topic") == successor

    admin.call("POST", f"{path}/replicas", [{"node_id": 2, "core": 0}])
    wait_until(lambda: partition()["status"] == "done", "the move is done")
    for core in (1, 0):
        admin.call("POST", f"{path}/replicas/2", {"core": core})
        assert partition()["replicas"] == [{"node_id": 2, "core": core}]
    cluster.await_in_sync("topic")
    assert cluster.values("topic") == [b"record"]

    cluster[1].stop()
    admin.call("POST", f"{path}/replicas", [{"node_id": 1}])
    (move,) = admin.get("/v1/partitions/reconfigurations")
    assert [each["node_id"] for each in move["current_replicas"]] == [1]
    (outcome,) = admin.call("POST", "/v1/cluster/cancel_reconfigurations")
    assert outcome["result"] == "Success"
    wait_until(lambda: not admin.get("/v1/partitions/reconfigurations"), "the move is undone")
    assert [each["node_id"] for each in partition()["replicas"]] == [2]
