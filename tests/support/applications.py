"""Java programs that keep running, with Kafka Streams and Connect on their class path."""

import subprocess

from support import CACHE
from support.tools import JAVA

CLASS_PATH = f"{CACHE}/streams/lib/*"


class Application:
    """Runs for the length of a `with` block. Its log and temporary files go to `directory`."""

    def __init__(self, directory, *arguments):
        directory.mkdir(exist_ok=True)
        self.log_path = directory / "application.log"
        # Of two class paths, the last counts.
        command = [*JAVA, "-cp", CLASS_PATH, "-Dlog4j2.level=INFO", f"-Djava.io.tmpdir={directory}"]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, arguments)], stdin=subprocess.PIPE, stdout=log, stderr=log
            )

    def assert_running(self):
        status = self.process.poll()
        assert status is None, f"the application ended by itself, with status {status}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        # pytest shows this when a test fails.
        lines = self.log_path.read_text(errors="replace").splitlines()
        print(f"--- {self.log_path}", *lines[-80:], sep="\n")
