"""Builds the tests' guest, and deploys it."""

import functools
import json
import subprocess

from support import ROOT, wait_until
from support.broker import settings

DEPLOY = "/v1/transform/deploy"
ENABLED = settings(data_transforms_enabled="true", data_transforms_logging_flush_interval_ms=20)
COMPILER = ["clang-19", "--target=wasm32-wasi", "-O2", "-msimd128", "-mbulk-memory", "-I", ROOT]


def compile_c(source):
    command = [*COMPILER, "-x", "c", "-", "-o", "-"]
    return subprocess.run(command, input=source.encode(), stdout=subprocess.PIPE, check=True).stdout


@functools.cache
def guest():
    return compile_c((ROOT / "tests/guests/guest.c").read_text())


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
