"""Work for later parts, done while earlier ones leave the network or the cores idle.

It only fills caches, so a failure here is met again, and reported, by the part that needs it.
"""

import subprocess
from concurrent.futures import Future, ThreadPoolExecutor

from checks.context import ROOT, Context
from checks.tidy import Tidier, is_guest

# In the order in which the parts need them.
INSTALLS = [
    *("python", "kafka", "protoc", "avro", "streams", "iceberg", "go", "promtool", "s3", "azure"),
    *("kerberos", "wasm", "guests", "browser", "jepsen", "lint", "eslint"),
]


def install() -> None:
    subprocess.run([ROOT / "tools/setup", *INSTALLS], check=False)


class Ahead:
    """For a run of all parts, of which lint is the last."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(1)
        self.work: Future[None] = self.pool.submit(install)

    def before(self, part: str) -> None:
        if part == "clients":
            self.work = self.pool.submit(self.tidy)
        elif part == "lint":
            self.work.exception()

    @staticmethod
    def tidy() -> None:
        paths = [path for path in Context(False, []).files(".c") if not is_guest(path)]
        Tidier(is_ahead=True).check(paths, analyses_all=False)
