"""Each part installs what it needs, and records its tests in the context."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from checks.context import BAZEL, CACHE, GO, NODE_TOOLS, ROOT, VENV, Context, run, setup
from checks.tidy import Tidier, is_guest


def check_format(context: Context) -> None:
    """clang-format, ruff format, Prettier and gofmt"""
    setup("lint", "python")
    if files := context.files(".c", ".h"):
        context.check("clang-format", "clang-format-19", "--dry-run", "--Werror", *files)
    if files := context.files(".py"):
        context.check("ruff format", VENV / "ruff", "format", "--diff", "--quiet", *files)
    if files := context.files(".js", ".mjs", ".ts", ".css", ".html"):
        setup("eslint")
        context.check("prettier", NODE_TOOLS / "prettier", "--check", "--log-level=warn", *files)
    if files := context.files(".go"):
        setup("go")
        listed = subprocess.run([GO / "gofmt", "-d", *files], cwd=ROOT, stdout=subprocess.PIPE)
        print(listed.stdout.decode(), end="")
        context.record("gofmt", listed.returncode == 0 and not listed.stdout)


def is_test(path: Path) -> bool:
    return path.parts[0] == "tests" and path.parts[1] != "seam"


def check_types(context: Context) -> None:
    files = [path for path in context.files(".py") if not is_test(path)]
    # One run for each top directory, since two of them may hold a module of the same name.
    for top in sorted({path.parts[0] for path in files}):
        flags = ["--strict", "--scripts-are-modules", "--no-error-summary"]
        flags.append(f"--cache-dir={CACHE}/mypy/{top}")
        chosen = [path for path in files if path.parts[0] == top]
        context.check(f"mypy {top}", VENV / "mypy", *flags, *chosen)


def check_lint(context: Context) -> None:
    """clang-tidy, ruff, mypy, shellcheck, ESLint, go vet; a path or --long widens the analyser"""
    setup("lint", "python")
    if files := context.files(".py"):
        context.check("ruff", VENV / "ruff", "check", "--quiet", *files)
    check_types(context)
    if files := context.files(".sh"):
        context.check("shellcheck", "shellcheck", "--external-sources", *files)
    if files := context.files(".js", ".mjs"):
        setup("eslint")
        # For colours it would call a function that Debian's Node.js lacks.
        context.check("eslint", NODE_TOOLS / "eslint", "--no-color", "--max-warnings=0", *files)
    for module in context.files(".mod"):
        directory = module.parent
        # Benthos takes minutes to compile, and only a long run uses it.
        if directory.name == "benthos" and not context.long:
            continue
        setup("go")
        context.check(f"go vet {directory}", GO / "go", "vet", "./...", directory=ROOT / directory)
    if files := [path for path in context.files(".c") if not is_guest(path)]:
        context.record("clang-tidy", Tidier().check(files, context.long or bool(context.paths)))


def bazel_test(context: Context, config: str, everything: str) -> None:
    """Counts each test target, and a failure that belongs to none of them as one more."""
    patterns = [f"//{path}/..." for path in context.paths if path.parts] or [everything]
    failures_before = len(context.failures)
    with tempfile.NamedTemporaryFile("r") as events:
        flags = [f"--config={config}", "--keep_going", f"--build_event_json_file={events.name}"]
        succeeded = run(*BAZEL, "test", *flags, "--show_result=0", *patterns)
        for event in map(json.loads, events):
            if "testSummary" in event:
                name = f"{event['id']['testSummary']['label']} ({config})"
                context.record(name, event["testSummary"].get("overallStatus") == "PASSED")
    if not succeeded and len(context.failures) == failures_before:
        context.record(f"bazel test ({config})", False)


def run_pytest(
    context: Context, choice: Sequence[str | Path], environment: dict[str, str], suffix: str = ""
) -> None:
    environment = environment | {"PYTHONDONTWRITEBYTECODE": "1"}
    failures_before = len(context.failures)
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        flags = ["-p", "no:cacheprovider", f"--junit-xml={report}"]
        # They wait about as much as they compute.
        flags += [f"--numprocesses={len(os.sched_getaffinity(0)) + 1}", "--dist=loadfile"]
        succeeded = run(VENV / "pytest", *flags, *choice, environment=environment)
        for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
            outcomes = {child.tag for child in case}
            if "skipped" not in outcomes:
                name = f"{case.get('classname')}.{case.get('name')}{suffix}"
                context.record(name, not outcomes & {"failure", "error"})
    if not succeeded and len(context.failures) == failures_before:
        context.record(f"pytest{suffix}", False)


def check_units(context: Context) -> None:
    """unit tests under ASan and UBSan"""
    bazel_test(context, "asan", "//...")


def check_threads(context: Context) -> None:
    """the tests that cross threads, and a cluster under load, under TSan"""
    bazel_test(context, "tsan", "//...")
    if context.paths:
        return
    setup("python", "kafka")
    build = [*BAZEL, "build", "--config=tsan", "--show_result=0", "//:weir"]
    subprocess.run(build, cwd=ROOT, check=True)
    ask = [*BAZEL, "info", "--config=tsan", "--ui_event_filters=-info", "bazel-bin"]
    built = subprocess.check_output(ask, cwd=ROOT, text=True).strip()
    environment = {"WEIR_BINARY": f"{built}/src/cli/weir", "TSAN_OPTIONS": "halt_on_error=1"}
    run_pytest(context, ["-m", "threads", "tests"], environment, " (tsan)")


def check_seam(context: Context) -> None:
    """that the broker reaches the system only through src/io"""
    bazel_test(context, "release", "//tests/seam/...")


def check_costs(context: Context) -> None:
    """allocations, system calls, flushes and copies for each batch"""
    bazel_test(context, "release", "//tests/costs/...")


def check_codec(context: Context) -> None:
    """the wire codec against Apache Kafka's Java classes"""
    setup("kafka")
    context.check("codec", ROOT / "tests/codec/run")


def check_protobuf(context: Context) -> None:
    """Protobuf schemas against protoc, and records against Google's library"""
    flags = ["--count", "2000"] if context.long else []
    context.check("protobuf", ROOT / "tests/protobuf/run", *flags)


def check_avro(context: Context) -> None:
    """Avro's schemas and encodings against Apache Avro's Java library"""
    context.check("avro", ROOT / "tests/avro/run", *(["50000"] if context.long else []))


def check_fuzz(context: Context) -> None:
    """a short run of each fuzzer"""
    context.check("fuzz", ROOT / "fuzz/run", *(["--long"] if context.long else []))
    if context.long:
        context.check("fuzz coverage", ROOT / "fuzz/run", "--coverage")


def check_simulation(context: Context) -> None:
    """a campaign of simulator seeds"""
    setup("sim")
    context.check("sim", ROOT / "sim/run_campaign", *(["--long"] if context.long else []))


def check_clients(context: Context) -> None:
    """real clients against the optimised broker"""
    setup("python", "kafka", "streams", "iceberg", "go", "promtool", "s3", "azure", "kerberos")
    setup("protoc", "wasm", "guests", "browser")
    subprocess.run([ROOT / "tools/build", "weir", "weir-next", "weir-bench"], check=True)
    environment = {"WEIR_BINARY": str(ROOT / "out/bin/weir")}
    if context.long:
        setup("rust")
        environment["WEIR_LONG"] = "1"
    run_pytest(context, context.paths or [Path("tests")], environment)
    if context.long:
        environment = {"WEIR_BINARY": environment["WEIR_BINARY"], "WEIR_IO_BACKEND": "epoll"}
        run_pytest(context, context.paths or [Path("tests")], environment, " (epoll)")


def check_jepsen(context: Context) -> None:
    """real daemons and clients under real faults"""
    setup("jepsen")
    run_pytest(context, ["-q", "jepsen/tests"], {})
    context.check("jepsen", ROOT / "jepsen/run", "--time", "3600" if context.long else "120")
    if context.long:
        for mode in ("tiered", "cloud"):
            context.check(f"jepsen {mode}", ROOT / "jepsen/run", "--storage", mode, "--time", "600")
        together = ["--storage", "mixed", "--secure", "--time", "600"]
        context.check("jepsen mixed and secure", ROOT / "jepsen/run", *together)
        for ending in ("failover", "promotion"):
            shadow = ["--workload", "shadow", "--ending", ending, "--time", "300"]
            context.check(f"jepsen {ending}", ROOT / "jepsen/run", *shadow)
        mutant = ["--mutant", "ack-before-flush", "--expect", "lost-write"]
        faults = ["--workload", "queue", "--nemesis", "kill,partition", "--time", "90"]
        context.check("jepsen catches a mutant", ROOT / "jepsen/run", *mutant, *faults)


PARTS: dict[str, Callable[[Context], None]] = {
    "unit": check_units,
    "threads": check_threads,
    "seam": check_seam,
    "costs": check_costs,
    "codec": check_codec,
    "protobuf": check_protobuf,
    "avro": check_avro,
    "fuzz": check_fuzz,
    "sim": check_simulation,
    "clients": check_clients,
    "jepsen": check_jepsen,
    "format": check_format,
    "lint": check_lint,
}

# These can be limited to some paths.
DIVISIBLE = ["format", "lint", "unit", "threads", "clients"]
