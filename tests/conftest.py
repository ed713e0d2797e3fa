import contextlib
import functools
import itertools

import pytest

pytest.register_assert_rewrite("support")

from support.broker import Broker, free_port  # noqa: E402
from support.cluster import Cluster  # noqa: E402
from support.shell import Shell  # noqa: E402


@pytest.fixture
def new_broker(tmp_path):
    """Makes brokers, not yet started. One that runs at the end of the test must stop cleanly."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(Broker(tmp_path / f"node{next(numbers)}", *flags))


@pytest.fixture
def broker(new_broker):
    return new_broker().start()


@pytest.fixture
def client(broker):
    return broker.connect()


@pytest.fixture
def new_cluster(new_broker):
    """Makes the founders of a cluster, not yet started."""
    return functools.partial(Cluster, new_broker)


@pytest.fixture
def cluster(new_cluster):
    return new_cluster().start()


@pytest.fixture
def shell(tmp_path):
    """Points at a port of our own on which nothing listens, until it is aimed."""
    shell = Shell(tmp_path)
    nowhere = f"127.0.0.1:{free_port()}"
    shell.environment |= {"WEIR_BROKERS": nowhere, "WEIR_ADMIN_HOSTS": nowhere}
    return shell
