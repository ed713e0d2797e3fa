"""Topics that change their storage mode while they are written and read."""

from contextlib import contextmanager

from jepsen.bucket import MODES
from jepsen.faults.stage import Lasting, Stage
from jepsen.records import TOPICS


@contextmanager
def change_mode(stage: Stage) -> Lasting:
    """The topics get different ones, and keep them."""
    modes = dict(zip(TOPICS, stage.chance.sample(MODES, len(TOPICS)), strict=True))
    outcomes = [
        stage.administrator.attempt(
            "configure", topic=topic, settings={"redpanda.storage.mode": mode}
        )
        for topic, mode in modes.items()
    ]
    yield {"void": "ok" not in outcomes, "modes": modes, "outcomes": outcomes}
