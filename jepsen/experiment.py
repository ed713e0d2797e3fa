"""One run: start, work under faults, recover, and read everything back."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from random import Random

from jepsen import bucket, facilities, security, settings
from jepsen.administrator import Administrator
from jepsen.clients import JAVA, ClientError, Session, Worker, running_workers
from jepsen.crew import Crew, pace
from jepsen.faults import clocks
from jepsen.faults.stage import Stage
from jepsen.history import Recorder
from jepsen.link import Link
from jepsen.nemesis import Nemesis
from jepsen.nodes import Cluster, Node
from jepsen.plan import Plan
from jepsen.records import PARTITIONS_PER_TOPIC, TOPICS
from jepsen.system import HarnessError
from jepsen.takeover import Takeover
from jepsen.workloads import WORKLOADS


def _run_alone(
    plan: Plan, recorder: Recorder, nemesis: Nemesis, cluster: Cluster, crew: Crew
) -> None:
    roles = WORKLOADS[plan.workload]()
    with crew.working(roles, pace(plan, roles, recorder)) as drivers:
        if crew.await_success(drivers) and nemesis.await_healing():
            nemesis.run(plan.seconds, crew.check)
        recorder.note("calm", None)
        cluster.revive()
        nemesis.await_healing()
        crew.await_success(drivers)
    crew.read_back(roles)
    recorder.note("end", None)


def _choose_faults(plan: Plan, left_out: dict[str, str], recorder: Recorder) -> list[str]:
    missing = {name: reason for name, reason in left_out.items() if name in plan.faults}
    for name, reason in missing.items():
        recorder.note("left-out", {"fault": name, "because": reason})
    faults = [name for name in plan.faults if name not in missing]
    if plan.faults and not faults:
        raise HarnessError("none of the faults that were asked for can run here")
    return faults


def _form_clusters(
    plan: Plan, nodes: list[Node], binary: Path, recorder: Recorder
) -> list[Cluster]:
    """The one under test, or a source and its standby."""
    clusters = [Cluster(nodes[: plan.nodes], binary, recorder)]
    if plan.ending:
        clusters.append(Cluster(nodes[plan.nodes :], binary, recorder))
        clusters[1].stand_by_for(clusters[0])
    return clusters


def _found_cluster(cluster: Cluster, java: Worker, storage: str) -> Administrator:
    if not cluster.wait(60, cluster.is_ready):
        raise HarnessError(f"the cluster does not start; see {cluster.nodes[0].log}")
    administrator = Administrator(java, cluster)
    for number, topic in enumerate([] if cluster.is_standby else TOPICS):
        administrator.call(
            "create_topic",
            topic=topic,
            partitions=PARTITIONS_PER_TOPIC,
            settings=bucket.topic_settings(storage, number),
        )
    if cluster.security:
        for user in (security.CLIENT, security.STRANGER):
            security.create_user(cluster.nodes[0].host, user)
        administrator.call("grant", user=security.CLIENT, topics=TOPICS)
    return administrator


def _check_that_strangers_are_refused(cluster: Cluster, java: Worker, recorder: Recorder) -> None:
    """By each node, since a wiped one has had to learn the ACLs again."""
    for node in cluster.nodes:
        own = settings.common(JAVA, cluster, "stranger", security.STRANGER)
        own["bootstrap.servers"] = f"{node.host.address}:{node.host.kafka_port}"
        session = Session(java)
        session.call("open_producer", settings=own | settings.single_try_producer())
        try:
            # A write would go to the leader, whichever node was asked first.
            outcome = str(session.call("partitions_for", topic=TOPICS[0]))
        except ClientError as error:
            outcome = str(error)
        session.close()
        if "TopicAuthorizationException" not in outcome:
            recorder.note("stuck", f"node {node.number} does not refuse a stranger: {outcome}")


def _save_data(nodes: list[Node], out: Path) -> None:
    for node in nodes:
        if node.data.exists():
            shutil.copytree(node.data, out / f"data/node{node.number}")


def conduct(plan: Plan, stack: ExitStack) -> None:
    """Leaves the history, the logs and the nodes' data in `plan.out`. `stack` cleans up."""
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="weir-jepsen-")))
    recorder = Recorder(stack.enter_context((plan.out / "history.edn").open("w", buffering=1)))
    count = plan.nodes * (2 if plan.ending else 1)
    recorder.note("plan", {"workload": plan.workload, "seed": plan.seed, "nodes": count})
    if plan.storage != "local":
        bucket.install()
    machine = facilities.prepare(stack, count, plan.disk_size(), scratch, plan.out)
    faults = _choose_faults(plan, machine.left_out, recorder)
    if "clock" not in faults:
        for node in machine.nodes:
            node.environment = []
    if plan.storage != "local":
        beside = machine.nodes[0].host
        properties = stack.enter_context(bucket.running(beside, scratch / "s3", plan.out))
        for node in machine.nodes:
            node.properties = node.properties | properties
    # A copy, so that a build during the run does not change what a restart starts.
    clusters = _form_clusters(
        plan, machine.nodes, Path(shutil.copy(plan.binary, scratch)), recorder
    )
    for cluster in clusters:
        stack.callback(cluster.kill)
    if plan.is_secure:
        clusters[0].secure(security.prepare(scratch / "tls", [node.host for node in machine.nodes]))
    workers = stack.enter_context(running_workers(scratch, plan.out))
    stages = []
    for cluster in clusters:
        administrator = _found_cluster(cluster, workers[JAVA], plan.storage)
        stages.append(Stage(cluster, administrator, Random(), scratch, plan.out, machine.has_netem))
    if "clock" in faults:
        clocks.prove_that_clocks_jump(stages[0], workers[JAVA])
    nemesis = Nemesis(stages, recorder, faults, plan.seed)
    crews = [Crew(plan.seed, cluster, workers, recorder) for cluster in clusters]
    if plan.ending:
        Takeover(plan, recorder, nemesis, Link(*clusters), clusters[0], *crews).run()
    else:
        _run_alone(plan, recorder, nemesis, clusters[0], crews[0])
    if plan.is_secure:
        _check_that_strangers_are_refused(clusters[0], workers[JAVA], recorder)
    for cluster in clusters:
        cluster.kill()
    _save_data(machine.nodes, plan.out)
