import contextlib
import functools
import itertools
import uuid

import pytest

pytest.register_assert_rewrite("support")

from support import LONG  # noqa: E402
from support.broker import Broker, free_port, settings  # noqa: E402
from support.bucket import HURRIED, DirectoryBucket, ServedBucket  # noqa: E402
from support.cluster import Cluster  # noqa: E402
from support.registry import Registry  # noqa: E402
from support.shadows import SMALL, Link  # noqa: E402
from support.shell import Shell  # noqa: E402
from support.stores import S3, Azure  # noqa: E402


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "cloud" in marks or (LONG and "cloud_when_long" in marks and "not_cloud" not in marks):
        metafunc.parametrize("storage_flags", ["local", "cloud"], indirect=True)


@pytest.fixture
def storage_flags(request, new_bucket):
    """Those of every broker of a test. It has the buckets outlast the brokers."""
    if getattr(request, "param", "local") == "local":
        return []
    return [*new_bucket("s3").flags, *HURRIED, *settings(default_redpanda_storage_mode="cloud")]


@pytest.fixture
def new_broker(tmp_path, storage_flags):
    """Makes brokers, not yet started. One that runs at the end of the test must stop cleanly."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def make(*flags):
            broker = Broker(tmp_path / f"node{next(numbers)}", *flags)
            broker.usual_flags += storage_flags
            return stack.enter_context(broker)

        yield make


@pytest.fixture
def broker(new_broker):
    return new_broker().start()


@pytest.fixture
def client(broker):
    return broker.connect()


@pytest.fixture
def registry(broker):
    return Registry(broker)


@pytest.fixture
def new_cluster(new_broker):
    """Makes the founders of a cluster, not yet started."""
    return functools.partial(Cluster, new_broker)


@pytest.fixture
def cluster(new_cluster):
    return new_cluster().start()


@pytest.fixture(scope="session", autouse=True)
def store_server(request, tmp_path_factory):
    """Gives the server of a kind. That for S3 is slow to start, so it starts early."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def start(kind):
            server = {"s3": S3, "azure": Azure}[kind](tmp_path_factory.mktemp(kind))
            stack.callback(server.stop)
            return server

        @functools.cache
        def ready(kind):
            start(kind).await_ready()
            return start(kind)

        if any("s3" in item.name or "cloud" in item.nodeid for item in request.session.items):
            start("s3")
        yield ready


@pytest.fixture
def new_bucket(tmp_path, store_server):
    """Makes empty buckets, each of one of support.bucket.KINDS."""
    with contextlib.ExitStack() as stack:

        def make(kind="directory"):
            name = f"bucket-{uuid.uuid4().hex[:12]}"
            if kind == "directory":
                return DirectoryBucket(tmp_path / name)
            return stack.enter_context(contextlib.closing(ServedBucket(store_server(kind), name)))

        yield make


@pytest.fixture
def bucket(new_bucket):
    return new_bucket()


@pytest.fixture
def shell(tmp_path):
    """Points at a port of our own on which nothing listens, until it is aimed."""
    shell = Shell(tmp_path)
    nowhere = f"127.0.0.1:{free_port()}"
    shell.environment |= {"WEIR_BROKERS": nowhere, "WEIR_ADMIN_HOSTS": nowhere}
    return shell


@pytest.fixture
def standby(new_cluster):
    return new_cluster(*SMALL, founders=1).start()


@pytest.fixture
def link(shell, standby):
    """Not yet created."""
    return Link(shell, standby)
