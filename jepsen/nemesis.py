"""Deals faults in rounds. Those of one round overlap, and a short calm follows."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from jepsen.faults import between, clocks, damage, delay, links, modes, moves, processes, space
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
    "mode": modes.change_mode,
}
LINK_FAULTS: dict[str, Fault] = {
    "link-cut": between.cut,
    "link-partial": between.partial,
    "link-one-way": between.one_way,
    "link-loss": between.loss,
}
DESTRUCTIVE = {"bit-flip", "truncate", "wipe"}

HEALING_SECONDS = 120
OVERTIME_SECONDS = 300
USUAL_SCRUB_RATE = "1M"
HURRIED_SCRUB_RATE = "64M"
# Into a round, when all of its faults have begun.
LATEST_START_SECONDS = 3


def deal(names: list[str], chance: random.Random, most: int) -> Iterator[list[str]]:
    """From a shuffled deck, so that every fault soon has its turn."""
    while True:
        deck = chance.sample(names, len(names))
        if not deck:
            yield []
        while deck:
            hand: list[str] = []
            for name in deck[: chance.randint(1, most)]:
                if name not in DESTRUCTIVE or DESTRUCTIVE.isdisjoint(hand):
                    hand.append(name)
                    deck.remove(name)
            yield hand


@dataclass(frozen=True)
class Card:
    """A fault, and where it strikes."""

    stage: Stage
    name: str

    @property
    def title(self) -> str:
        is_on_standby = self.stage.cluster.is_standby and self.name not in LINK_FAULTS
        return f"standby-{self.name}" if is_on_standby else self.name


def _hands(
    stage: Stage, names: list[str], chance: random.Random, most: int
) -> Iterator[list[Card]]:
    return ([Card(stage, name) for name in hand] for hand in deal(names, chance, most))


def _complaint(stage: Stage) -> str | None:
    for node in stage.cluster.nodes:
        if not node.is_ready():
            return f"node {node.number} is not ready"
    if stage.wounds:
        stage.wounds = {name: test for name, test in stage.wounds.items() if not test()}
        rate = HURRIED_SCRUB_RATE if stage.wounds else USUAL_SCRUB_RATE
        stage.administrator.attempt("configure", settings={"weir_scrub_bytes_per_second": rate})
    if stage.wounds:
        return f"{next(iter(stage.wounds))} is still damaged"
    return stage.administrator.complaint()


class Nemesis:
    """Each cluster has a deck of its own, and so has the network between two."""

    def __init__(
        self, stages: list[Stage], recorder: Recorder, names: list[str], seed: int
    ) -> None:
        self._stages = stages
        self._cluster = stages[0].cluster
        self._recorder = recorder
        # Apart from the stages', whose draws depend on what is on the disks.
        self._chance = random.Random(seed)
        own = [name for name in names if name in FAULTS]
        decks = [(stage, own, 4) for stage in stages]
        if of_link := [name for name in names if name in LINK_FAULTS]:
            decks.insert(0, (stages[0], of_link, 1))
        self._decks = [_hands(stage, deck, self._chance, most) for stage, deck, most in decks]
        self._wanting_effect = {
            Card(stage, name).title for stage, deck, _ in decks for name in deck
        }

    def spare_source(self) -> None:
        self._stages, self._decks = self._stages[-1:], self._decks[-1:]
        self._wanting_effect.clear()

    def _draw(self) -> list[Card]:
        return [card for deck in self._decks for card in next(deck)]

    def _is_playable(self, hand: list[Card]) -> bool:
        return all(self._await_whole(card.stage) for card in hand if card.name in DESTRUCTIVE)

    def run(self, seconds: float, check_clients: Callable[[], object]) -> None:
        """Ends late while some fault has had no effect, and early when a cluster does not heal,
        since more damage would prove nothing."""
        deadline = time.monotonic() + seconds
        while True:
            hand = self._draw()
            self._cluster.revive()
            self._cluster.wait(min(self._chance.uniform(2, 6), deadline - time.monotonic()))
            check_clients()
            overtime = time.monotonic() - deadline
            if overtime >= 0:
                hand = [card for card in hand if card.title in self._wanting_effect]
            if overtime >= 0 and not self._wanting_effect:
                return
            if overtime >= OVERTIME_SECONDS:
                raise HarnessError(f"never took effect: {', '.join(sorted(self._wanting_effect))}")
            if not self._is_playable(hand):
                return
            self._play(hand)

    def play_around(self, action: Callable[[], object]) -> None:
        """One more round, with the action at a moment when all of its faults are in force."""
        hand = self._draw()
        self._play(hand if self._is_playable(hand) else [], action)

    def _play(self, hand: list[Card], action: Callable[[], object] | None = None) -> None:
        with ExitStack() as round_stack:
            middle = LATEST_START_SECONDS + self._chance.uniform(0, 2) if action else 0
            timeline: list[tuple[float, Callable[[], object]]] = (
                [(middle, action)] if action else []
            )
            for card in hand:
                stack = round_stack.enter_context(ExitStack())
                is_first = card.name in DESTRUCTIVE
                start = 0 if is_first else self._chance.uniform(0.1, LATEST_START_SECONDS)
                begin = partial(self._begin, card, stack, self._chance.getrandbits(64))
                # A few outlast the timeouts of sessions, deliveries and transactions.
                length = self._chance.uniform(1, self._chance.choice([6, 6, 15]))
                timeline += [(start, begin), (max(start, middle) + length, stack.close)]
            # By gaps, so that a slow step does not swallow the faults after it.
            now = 0.0
            for moment, step in sorted(timeline, key=lambda event: event[0]):
                self._cluster.wait(moment - now)
                step()
                now = moment

    def _begin(self, card: Card, stack: ExitStack, seed: int) -> None:
        card.stage.chance.seed(seed)
        began = self._recorder.now()
        with ExitStack() as fault:
            details = fault.enter_context((FAULTS | LINK_FAULTS)[card.name](card.stage))
            self._recorder.note(f"start-{card.title}", details | {"since": began})
            if not details.get("void"):
                self._wanting_effect.discard(card.title)
            stack.callback(self._recorder.note, f"stop-{card.title}", None)
            stack.push(fault.pop_all())

    def await_healing(self) -> bool:
        return all(map(self._await_whole, self._stages))

    def _await_whole(self, stage: Stage) -> bool:
        """Until all is whole twice in a row, since one answer may come from stale metadata."""
        deadline = time.monotonic() + HEALING_SECONDS
        was_whole = False
        while (complaint := _complaint(stage)) or not was_whole:
            if complaint and time.monotonic() > deadline:
                self._recorder.note("stuck", f"after {HEALING_SECONDS} s of calm, {complaint}")
                return False
            was_whole = complaint is None
            self._cluster.wait(1)
        return True
