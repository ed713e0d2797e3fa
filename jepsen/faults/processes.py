"""Daemons that die, stop or stand still."""

import signal
from contextlib import ExitStack, contextmanager

from jepsen.faults.stage import Lasting, Stage, numbers


@contextmanager
def kill(stage: Stage) -> Lasting:
    nodes = stage.some()
    with ExitStack() as stack:
        for node in nodes:
            node.kill()
            # One that comes back at once meets the elections that its death began.
            if stage.chance.random() < 0.7:
                stack.enter_context(node.held_down())
        yield {"nodes": numbers(nodes)}


@contextmanager
def restart(stage: Stage) -> Lasting:
    nodes = stage.some()
    for node in nodes:
        node.stop()
    yield {"nodes": numbers(nodes)}


@contextmanager
def pause(stage: Stage) -> Lasting:
    nodes = stage.some()
    with ExitStack() as stack:
        for node in nodes:
            node.signal(signal.SIGSTOP)
            stack.callback(node.signal, signal.SIGCONT)
        yield {"nodes": numbers(nodes)}
