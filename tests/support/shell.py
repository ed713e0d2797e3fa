"""Runs the commands of `weir`."""

import json
import os
import subprocess

from support import PATIENCE_SECONDS, WEIR


class Shell:
    def __init__(self, home):
        self.environment = {"HOME": str(home), "PATH": f"{WEIR.parent}:{os.environ['PATH']}"}

    def aim_at(self, *brokers):
        self.environment["WEIR_BROKERS"] = ",".join(each.address for each in brokers)
        self.environment["WEIR_ADMIN_HOSTS"] = ",".join(b.address_of("admin") for b in brokers)
        return self

    def attempt(self, words, *more, input=b""):
        return subprocess.run(
            [WEIR, *words.split(), *more],
            input=input,
            env=self.environment,
            capture_output=True,
            timeout=PATIENCE_SECONDS,
        )

    def __call__(self, words, *more, input=b""):
        finished = self.attempt(words, *more, input=input)
        assert finished.returncode == 0, finished
        return finished.stdout.decode()

    def json(self, words, *more):
        return json.loads(self(words, *more, "--format", "json"))

    def failure(self, words, *more, status=1):
        finished = self.attempt(words, *more)
        assert finished.returncode == status, finished
        return (finished.stdout + finished.stderr).decode()

    def records(self, topic, *flags):
        return [json.loads(line) for line in self("topic consume", topic, *flags).splitlines()]
