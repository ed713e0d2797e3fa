"""Deals faults in rounds. Those of one round overlap, and a short calm follows."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

from jepsen.faults import clocks, damage, delay, links, moves, processes, space
from jepsen.faults.stage import Fault, Stage
from jepsen.history import Recorder
from jepsen.system import HarnessError

FAULTS: dict[str, Fault] = {
    "kill": processes.kill,
    "restart": processes.restart,
    "pause": processes.pause,
    "partition": links.partition,
    "one-way": links.one_way,
    "bridge": links.bridge,
    "delay": delay.delay,
    "loss": links.loss,
    "clock": clocks.clock,
    "bit-flip": damage.bit_flip,
    "truncate": damage.truncate,
    "wipe": damage.wipe,
    "full-disk": space.full_disk,
    "move": moves.move,
}
DESTRUCTIVE = {"bit-flip", "truncate", "wipe"}

HEALING_SECONDS = 120
OVERTIME_SECONDS = 300
USUAL_SCRUB_RATE = "1M"
HURRIED_SCRUB_RATE = "64M"


def deal(names: list[str], chance: random.Random) -> Iterator[list[str]]:
    """From a shuffled deck, so that every fault soon has its turn."""
    while True:
        deck = chance.sample(names, len(names))
        if not deck:
            yield []
        while deck:
            hand: list[str] = []
            for name in deck[: chance.randint(1, 4)]:
                if name not in DESTRUCTIVE or DESTRUCTIVE.isdisjoint(hand):
                    hand.append(name)
                    deck.remove(name)
            yield hand


class Nemesis:
    def __init__(self, stage: Stage, recorder: Recorder, names: list[str], seed: int) -> None:
        self._stage = stage
        self._recorder = recorder
        self._names = names
        self._wanting_effect = set(names)
        # Apart from the stage's, whose draws depend on what is on the disks.
        self._chance = random.Random(seed)

    def run(self, seconds: float, check_clients: Callable[[], object]) -> None:
        """Ends late while some fault has had no effect, and early when the cluster does not heal,
        since more damage would prove nothing."""
        cluster = self._stage.cluster
        deadline = time.monotonic() + seconds
        for hand in deal(self._names, self._chance):
            cluster.revive()
            cluster.wait(min(self._chance.uniform(2, 6), deadline - time.monotonic()))
            check_clients()
            overtime = time.monotonic() - deadline
            if overtime >= 0:
                hand = [name for name in hand if name in self._wanting_effect]
            if overtime >= 0 and not self._wanting_effect:
                return
            if overtime >= OVERTIME_SECONDS:
                raise HarnessError(f"never took effect: {', '.join(sorted(self._wanting_effect))}")
            if not DESTRUCTIVE.isdisjoint(hand) and not self.await_healing():
                return
            self._play(hand)

    def _play(self, hand: list[str]) -> None:
        with ExitStack() as round_stack:
            timeline: list[tuple[float, Callable[[], object]]] = []
            for name in hand:
                stack = round_stack.enter_context(ExitStack())
                start = 0 if name in DESTRUCTIVE else self._chance.uniform(0.1, 3)
                begin = partial(self._begin, name, stack, self._chance.getrandbits(64))
                # A few outlast the timeouts of sessions, deliveries and transactions.
                length = self._chance.uniform(1, self._chance.choice([6, 6, 15]))
                timeline += [(start, begin), (start + length, stack.close)]
            # By gaps, so that a slow step does not swallow the faults after it.
            now = 0.0
            for moment, action in sorted(timeline, key=lambda event: event[0]):
                self._stage.cluster.wait(moment - now)
                action()
                now = moment

    def _begin(self, name: str, stack: ExitStack, seed: int) -> None:
        self._stage.chance.seed(seed)
        began = self._recorder.now()
        with ExitStack() as fault:
            details = fault.enter_context(FAULTS[name](self._stage))
            self._recorder.note(f"start-{name}", details | {"since": began})
            if not details.get("void"):
                self._wanting_effect.discard(name)
            stack.callback(self._recorder.note, f"stop-{name}", None)
            stack.push(fault.pop_all())

    def _complaint(self) -> str | None:
        stage = self._stage
        for node in stage.cluster.nodes:
            if not node.is_ready():
                return f"node {node.number} is not ready"
        if stage.wounds:
            stage.wounds = {name: test for name, test in stage.wounds.items() if not test()}
            self._set_scrub_rate(HURRIED_SCRUB_RATE if stage.wounds else USUAL_SCRUB_RATE)
        if stage.wounds:
            return f"{next(iter(stage.wounds))} is still damaged"
        return stage.administrator.complaint()

    def _set_scrub_rate(self, rate: str) -> None:
        settings = {"weir_scrub_bytes_per_second": rate}
        self._stage.administrator.attempt("configure", settings=settings)

    def await_healing(self) -> bool:
        """Until all is whole twice in a row, since one answer may come from stale metadata."""
        deadline = time.monotonic() + HEALING_SECONDS
        was_whole = False
        while (complaint := self._complaint()) or not was_whole:
            if complaint and time.monotonic() > deadline:
                self._recorder.note("stuck", f"after {HEALING_SECONDS} s of calm, {complaint}")
                return False
            was_whole = complaint is None
            self._stage.cluster.wait(1)
        return True
