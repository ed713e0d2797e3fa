"""Builds the tests' guest, deploys it, and feeds it."""

import contextlib
import functools
import json
import re
import subprocess
import uuid

from support import ROOT, wait_until
from support.broker import settings
from support.transactions import committed_values

DEPLOY = "/v1/transform/deploy"
LOGS = "_redpanda.transform_logs"
ENABLED = settings(data_transforms_enabled="true", data_transforms_logging_flush_interval_ms=20)
COMPILER = ["clang-19", "--target=wasm32-wasi", "-O2", "-msimd128", "-mbulk-memory", "-I", ROOT]


def compile_c(source):
    command = [*COMPILER, "-x", "c", "-", "-o", "-"]
    return subprocess.run(command, input=source.encode(), stdout=subprocess.PIPE, check=True).stdout


@functools.cache
def guest():
    return compile_c((ROOT / "tests/guests/guest.c").read_text())


@functools.cache
def plain_guest(statement="", declarations=""):
    """It copies each record, after that statement, and imports no more than it needs."""
    template = (ROOT / "src/cli/templates/c/transform.c").read_text()
    source = template.replace('"transform.h"', f'"src/cli/templates/c/transform.h"\n{declarations}')
    return compile_c(source.replace("transform_write(", f"{statement} transform_write("))


def costly_module(count):
    """It is valid and small, but compiling it takes memory and time by the square of `count`."""

    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    def sized(data):
        return number(len(data)) + data

    # So many locals, each of which is read after so many blocks.
    code = b"\1" + number(count + 1) + b"\x7f\x41\0\x28\2\0\x21\0"
    code += b"\2\x40\x20\0\x0d\0\x10\0\x0b" * count
    code += b"".join(b"\x20" + number(local + 1) + b"\x1a" for local in range(count)) + b"\x0b"
    sections = {
        1: b"\x60\0\0",
        2: sized(b"redpanda_transform") + sized(b"check_abi_version_2") + b"\0\0",
        3: b"\0",
        5: b"\0\1",
        7: sized(b"memory") + b"\2\0" + sized(b"_start") + b"\0\1",
        10: sized(code),
    }
    return b"\0asm\1\0\0\0" + b"".join(
        bytes([kind]) + sized(number(2 if kind == 7 else 1) + items)
        for kind, items in sections.items()
    )


def deployment(name, source, *outputs, module=None, variables=None, **members):
    environment = [{"key": key, "value": value} for key, value in (variables or {}).items()]
    described = {"name": name, "input_topic": source, "output_topics": outputs}
    described |= {"environment": environment} | members
    return json.dumps(described).encode() + (guest() if module is None else module)


def deploy(admin, name, source, *outputs, mode="copy", variables=None, **members):
    variables = {"MODE": mode} | (variables or {})
    admin.call("POST", DEPLOY, deployment(name, source, *outputs, variables=variables, **members))


def find(admin, name):
    return next((each for each in admin.get("/v1/transform/") if each["name"] == name), None)


def await_status(admin, name, wanted, lag=None):
    """The status of each partition, once all have that one."""

    def check():
        found = (find(admin, name) or {}).get("status", [])
        return all(s["status"] == wanted and lag in (None, s["lag"]) for s in found) and found

    return wait_until(check, f"{name} is {wanted}")


def await_idle(admin, name):
    await_status(admin, name, "running", lag=0)


def reason_of(admin, name):
    return await_status(admin, name, "errored")[0]["reason"]


class Bench:
    """Topics and a transform of one test's own."""

    def __init__(self, broker):
        self.admin, self.client = broker.admin, broker.connect()
        self.name = f"t{uuid.uuid4().hex[:8]}"
        self.source, self.sink = self.topic("in"), self.topic("out")

    def topic(self, suffix, partitions=1, configs=None):
        self.client.create_topic(f"{self.name}-{suffix}", partitions, configs)
        return f"{self.name}-{suffix}"

    def deploy(self, *more_outputs, **options):
        deploy(self.admin, self.name, self.source, self.sink, *more_outputs, **options)

    def feed(self, *records, **options):
        return self.client.produce(self.source, *records, **options)

    def outcome(self):
        await_idle(self.admin, self.name)
        return committed_values(self.client, self.sink)

    def change(self, **members):
        self.admin.call("PUT", f"/v1/transform/{self.name}/meta", members)

    def lines(self):
        records = self.client.records(LOGS)
        return [json.loads(each.value) for each in records if each.key == self.name.encode()]

    def texts(self):
        return [line["body"]["stringValue"] for line in self.lines()]

    def rests_ms(self, count):
        """After each of its first errors."""
        wait_until(lambda: len(self.texts()) == count, "it has logged its errors")
        return [int(re.search(r"rests for (\d+) ms", text)[1]) for text in self.texts()]

    def reading(self, name):
        return self.admin.metrics().value(name, function_name=self.name)

    @contextlib.contextmanager
    def configured(self, **properties):
        before = self.admin.get("/v1/cluster_config")
        self.admin.configure(**properties)
        try:
            yield
        finally:
            self.admin.configure(**{name: before[name] for name in properties})
