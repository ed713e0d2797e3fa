"""What a broker keeps of its own beside a guest or its compiler, and how it does without them."""

import contextlib
import re
import signal
import threading
import time
from pathlib import Path

import pytest
from support import MIB, wait_until
from support.broker import Broker, settings
from support.transforms import (
    DEPLOY,
    ENABLED,
    Bench,
    await_status,
    costly_module,
    deployment,
    find,
    reason_of,
)


def test_large_records_take_turns_in_memory_and_are_spared_a_slow_codec(new_broker):
    broker = new_broker("--smp", "1", "--memory", "256M", *ENABLED).start()
    bench = Bench(broker)
    bench.source = bench.topic("wide", 16)
    bench.sink = bench.topic("small", configs={"max.message.bytes": str(MIB)})
    bench.deploy(mode="inflate", compression="gzip")
    bench.change(is_paused=True)
    await_status(bench.admin, bench.name, "inactive")
    for partition in range(16):
        bench.feed(b"2000000", partition=partition)
    before = broker.peak_resident_bytes()
    bench.change(is_paused=False)
    # Compressed, these zeros would fit.
    assert "MESSAGE_TOO_LARGE" in reason_of(bench.admin, bench.name)
    assert broker.peak_resident_bytes() - before < 32 * MIB


def test_an_endless_loop_leaves_its_shard_to_the_clients(new_broker):
    broker = new_broker("--smp", "1", *ENABLED, *settings(data_transforms_runtime_limit_ms=60_000))
    bench = Bench(broker.start())
    bench.deploy(mode="misbehave")
    bench.feed(b"loop")
    await_status(bench.admin, bench.name, "running", lag=1)
    began = time.monotonic()
    for _ in range(100):
        bench.client.produce(bench.sink, b"served")
    assert time.monotonic() - began < 20
    assert find(bench.admin, bench.name)["status"][0]["status"] == "running"

    # The runtime's signal handlers pass on what is not their guests'.
    broker.process.send_signal(signal.SIGSEGV)
    assert broker.process.wait(10) == -signal.SIGSEGV
    assert broker.log().count("crashed at") == 1
    broker.process = None


@pytest.mark.parametrize("end", [Broker.stop, Broker.kill])
def test_the_compiler_inherits_nothing_and_ends_with_its_broker(new_broker, end):
    broker = new_broker(*ENABLED, *settings(weir_wasm_compile_memory_limit="8G")).start()
    bench = Bench(broker)

    def try_deploy():
        with contextlib.suppress(OSError):
            body = deployment("new", bench.source, bench.sink, module=costly_module(4500))
            bench.admin.exchange("POST", DEPLOY, body)

    def is_confined(child):
        return re.search(r"Max cpu time +300 ", (child / "limits").read_text())

    def busy_child():
        lists = Path(f"/proc/{broker.process.pid}/task").glob("*/children")
        children = [Path("/proc", word) for each in lists for word in each.read_text().split()]
        return next((each for each in children if is_confined(each)), None)

    def is_running(child):
        with contextlib.suppress(OSError):
            return "zombie" not in (child / "status").read_text()

    deployer = threading.Thread(target=try_deploy)
    deployer.start()
    child = wait_until(busy_child, "it compiles")
    assert len(list((child / "fd").iterdir())) <= 5
    began = time.monotonic()
    end(broker)
    wait_until(lambda: not is_running(child), "the compiler has ended")
    assert time.monotonic() - began < 1.5
    deployer.join()


def test_a_restarted_broker_runs_no_guest_when_told_so_or_when_limits_forbid(new_broker):
    broker = new_broker(*ENABLED).start()
    bench = Bench(broker)
    bench.deploy(module=costly_module(1000))
    bench.admin.configure(weir_wasm_compile_memory_limit=16 * MIB)
    broker.flags += settings(emergency_disable_data_transforms="true")
    broker.restart()
    await_status(bench.admin, bench.name, "inactive")
    assert "wasmtime" not in Path(f"/proc/{broker.process.pid}/maps").read_text()
    body = deployment("new", bench.source, bench.sink)
    assert "runs no transforms" in bench.admin.refusal("POST", DEPLOY, body)

    broker.flags += settings(emergency_disable_data_transforms="false")
    broker.restart()
    assert "weir_wasm_compile_memory_limit" in reason_of(bench.admin, bench.name)
    bench.admin.configure(weir_wasm_compile_memory_limit=1024 * MIB)
    wait_until(lambda: "from _start" in reason_of(bench.admin, bench.name), "it has been run")


def test_a_broker_without_the_runtime_starts_and_says_what_to_install(new_broker, tmp_path):
    broker = new_broker(*settings(weir_wasm_library=tmp_path / "missing.so")).start()
    bench = Bench(broker)
    body = deployment("new", bench.source, bench.sink)
    assert "data_transforms_enabled" in broker.admin.refusal("POST", DEPLOY, body)
    assert "wasmtime" not in broker.log()
    broker.admin.configure(data_transforms_enabled=True)
    wait_until(lambda: "tools/setup wasm" in broker.log(), "it has warned")
    advice = broker.admin.refusal("POST", DEPLOY, body)
    assert "PyPI wheel wasmtime==48" in advice and "/usr/local/lib/libwasmtime.so" in advice
