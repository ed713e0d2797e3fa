"""What packaging/build makes."""

import os
import re
import tarfile

from support import ROOT, WEIR
from support.tools import run


def test_the_package_runs_the_main_job_by_its_own_unit_and_file(new_broker, tmp_path):
    run(ROOT / "packaging/build", tmp_path, env=os.environ | {"WEIR_BINARY": str(WEIR)})
    (package,), (tarball,) = tmp_path.glob("*.deb"), tmp_path.glob("*.tar.gz")
    root = tmp_path / "root"
    run("dpkg-deb", "--extract", package, root)
    files = {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}
    with tarfile.open(tarball) as archive:
        assert {member.name for member in archive if member.isfile()} == files
    assert "libc6" in run("dpkg-deb", "--field", package, "Depends")

    unit = (root / "lib/systemd/system/weir.service").read_text()
    command = re.search("ExecStart=(.*)", unit)[1].split()
    broker = new_broker()
    broker.command = lambda: [
        *(f"{root}{word}" if word.startswith("/") else word for word in command),
        *map(str, broker.usual_flags),
    ]
    broker.start().connect().create_topic("topic")
    weir = [root / "usr/bin/weir", "topic"]
    flags = ["topic", "-X", f"brokers={broker.address}"]
    run(*weir, "produce", *flags, input="hello\n")
    broker.kill()
    broker.start()
    assert run(*weir, "consume", *flags, "-n", 1, "-f", "%v") == "hello"
    assert "weir.yaml" not in broker.log()
