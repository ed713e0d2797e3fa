"""`weir transform init` and `build` in each language, and `weir connect`."""

import json
import os
import shutil
import subprocess

import pytest
from support import CACHE, LONG, ROOT, WEIR
from support.guarded import start
from support.records import Record
from support.rights import password_of
from support.transforms import ENABLED, await_idle, reason_of

GO = CACHE / "go/bin/go"
# Debian's Rust is the one with a target for WASI, and so old that it must be asked for the index.
TOOLS = os.environ | {
    "PATH": f"{GO.parent}:/usr/bin:{os.environ['PATH']}",
    "RUSTC_BOOTSTRAP": "1",
    "CARGO_UNSTABLE_SPARSE_REGISTRY": "true",
    "CARGO_HOME": str(CACHE / "cargo"),
}
slow = [pytest.mark.skipif(not LONG, reason="it compiles for long"), pytest.mark.timeout(900)]


def run(*words, directory=None, environment=TOOLS):
    subprocess.run(words, cwd=directory, env=environment, check=True)


def build_and_deploy(shell, directory, *flags):
    run(WEIR, "transform", "build", directory=directory)
    deploy = [WEIR, "transform", "deploy", "--timeout", "600", *flags]
    run(*deploy, directory=directory, environment=shell.environment)


@pytest.mark.parametrize(
    "language",
    ["c", *(pytest.param(name, marks=slow) for name in ("go", "rust", "typescript"))],
)
def test_a_new_project_builds_and_copies_records(new_broker, shell, tmp_path, language):
    broker = new_broker(*ENABLED).start()
    shell.aim_at(broker)("topic create in out")
    shell(f"transform init --name copy --language {language}", tmp_path / "new/copy")
    if language == "rust":
        # As rpk names the binary.
        manifest = tmp_path / "new/copy/Cargo.toml"
        manifest.write_text(manifest.read_text().replace('"transform"', '"copy"'))
    build_and_deploy(shell, tmp_path / "new/copy", "-i", "in", "-o", "out")
    # Or a deployer would need rights to the registry.
    assert b"redpanda_schema_registry" not in (tmp_path / "new/copy/copy.wasm").read_bytes()
    sent = [Record(b"\xff" * 70_000, b"key", headers=((b"a", None), (b"b", b""))), Record(None)]
    sent += [Record(b"%d" % number, b"") for number in range(2000)]
    client = broker.connect()
    client.produce("in", *sent)
    await_idle(broker.admin, "copy")
    assert [each._replace(timestamp=None, offset=None) for each in client.records("out")] == sent


ROUTER = """
import { onRecordWritten } from "@redpanda-data/transform-sdk";
onRecordWritten(async ({ record }, writer) => {
  await null;
  if (record.headers.some(({ key }) => key.text() === "poison")) throw new Error("poisoned");
  try {
    const { card, ...rest } = record.value.json();
    writer.write({ key: process.env.WORD, value: JSON.stringify(rest) });
  } catch (error) {
    console.warn("not JSON:", record.value.text());
    writer.write({ value: record.value.array().subarray(1) }, { topic: "dead" });
  }
});
"""


@pytest.mark.parametrize("language", [pytest.param("javascript", marks=slow)])
def test_a_script_masks_and_routes(new_broker, shell, tmp_path, language):
    broker = new_broker(*ENABLED).start()
    shell.aim_at(broker)("topic create in out dead")
    shell(f"transform init --name mask --language {language}", tmp_path / "mask")
    run(WEIR, "transform", "build", directory=tmp_path / "mask")
    # A project of rpk's has none.
    shutil.rmtree(tmp_path / "mask/runtime")
    (tmp_path / "mask/src/index.js").write_text(ROUTER)
    build_and_deploy(shell, tmp_path / "mask", "-i", "in", "-o", "out,dead", "--var", "WORD=w")
    client = broker.connect()
    client.produce("in", '{"card":1,"name":"Zoë"}'.encode(), b"?bad")
    await_idle(broker.admin, "mask")
    assert [(r.key, r.value.decode()) for r in client.records("out")] == [(b"w", '{"name":"Zoë"}')]
    assert client.values("dead") == [b"bad"]
    assert shell("transform logs mask --follow --head 1").endswith("WARN not JSON: ?bad\n")
    client.produce("in", Record(b"{}", headers=((b"poison", None),)))
    assert "exited with status 1" in reason_of(broker.admin, "mask")
    assert "Error: poisoned" in shell("transform logs mask --follow --head 2")


def test_init_overwrites_nothing_and_build_says_what_it_lacks(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "transform.yaml" in shell.failure("transform build")
    assert "typescript or c" in shell.failure("transform init --name a -l zig", status=2)
    shell("transform init --name a -l rust")
    assert "transform.yaml exists" in shell.failure("transform init --name b -l c")
    assert not (tmp_path / "transform.c").exists()
    shell.environment["PATH"] = str(tmp_path)
    assert "rustup target add" in shell.failure("transform build")


def test_build_takes_the_projects_of_rpk_or_says_why_not(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shell.environment["PATH"] = f"{tmp_path}:/usr/bin:/bin"
    for name in ("go", "tinygo"):
        (tmp_path / name).write_text('#!/bin/sh\necho "$@"\n')
        (tmp_path / name).chmod(0o755)
    for kind, scheduler in (("no", "none"), ("with", "asyncify")):
        (tmp_path / "transform.yaml").write_text(f"name: a\nlanguage: tinygo-{kind}-goroutines")
        assert f"-scheduler={scheduler} " in shell("transform build")
    (tmp_path / "transform.yaml").write_text("name: a\nlanguage: javascript")
    assert "must be src/index.js" in shell.failure("transform build")
    (tmp_path / "src").mkdir()
    (tmp_path / "src/index.js").write_text('import { newClient } from "@redpanda-data/sr";')
    assert "lacks @redpanda-data/sr" in shell.failure("transform build")


def test_connect_passes_its_arguments_and_the_profile_on(shell, tmp_path):
    shell.environment["PATH"] = str(tmp_path)
    assert "put bento" in shell.failure("connect run pipeline.yaml")
    engine = tmp_path / "bento"
    shown = "$WEIR_BROKERS $WEIR_TLS_ENABLED $WEIR_SASL_MECHANISM $WEIR_USER $WEIR_PASS"
    engine.write_text(f'#!/bin/sh\necho "$@" {shown}\nexit 7\n')
    engine.chmod(0o755)
    brokers = shell.environment["WEIR_BROKERS"]
    shell(f"profile create own --set brokers={brokers} --set user=ada --set pass=secret")
    told = shell.failure("connect --profile own lint --help -X", status=7)
    assert told == f"lint --help -X {brokers} false SCRAM-SHA-256 ada secret\n"


def test_connect_sets_only_variables_that_weir_itself_accepts(shell):
    shell.environment["WEIR_CONNECT"] = "/usr/bin/env"
    variables = shell("connect -X tls.insecure_skip_verify=true env").splitlines()
    assert {"WEIR_TLS_ENABLED=true", "WEIR_TLS_INSECURE_SKIP_VERIFY=true"} <= set(variables)
    assert not any(each.startswith("WEIR_SASL_MECHANISM") for each in variables)
    assert "WEIR_PASS=token:abc" in shell("connect -X pass=token:abc env").splitlines()


@pytest.mark.parametrize("engine", [pytest.param("benthos", marks=slow)])
def test_a_pipeline_runs_through_a_topic(new_broker, shell, tmp_path, engine):
    run(GO, "build", "-buildvcs=false", "-o", tmp_path / engine, directory=ROOT / "tests/benthos")
    broker = start(new_broker, "--set", "enable_sasl=true")
    shell.aim_at(broker).environment["PATH"] = str(tmp_path)
    shell(f"profile create own --set user=admin --set pass={password_of('admin')}")
    shell("topic create orders")
    topic = {"broker": "${WEIR_BROKERS}", "user": "${WEIR_USER}", "password": "${WEIR_PASS}"}
    topic = {"weir": topic | {"topic": "orders"}}
    writing = {
        "input": {"stdin": {}},
        "pipeline": {"threads": 1, "processors": [{"mapping": "root = this.name.uppercase()"}]},
        "output": topic,
    }
    reading = {
        "input": {"read_until": {"input": topic, "check": 'content() == "BOB"'}},
        "output": {"stdout": {}},
    }
    for name, pipeline in (("write", writing), ("read", reading)):
        quiet = {"http": {"enabled": False}, "logger": {"level": "off"}}
        (tmp_path / f"{name}.yaml").write_text(json.dumps(pipeline | quiet))
    shell("connect lint", tmp_path / "write.yaml")
    shell("connect run", tmp_path / "write.yaml", input=b'{"name": "ada"}\n{"name": "bob"}\n')
    assert shell("connect run", tmp_path / "read.yaml") == "ADA\nBOB\n"
