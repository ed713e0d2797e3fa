"""A thread for each client, which turns its role into operations of the history."""

import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from jepsen import settings
from jepsen.clients import ClientError, Session, Worker
from jepsen.history import Operation, Recorder, Step
from jepsen.nodes import Cluster
from jepsen.roles import Role

# Now and then a client restarts for no reason, which fences, rewinds and rebalances.
RESTART_ODDS = 0.005

_processes = itertools.count()


class Driver:
    def __init__(
        self,
        role: Role,
        worker: Worker,
        cluster: Cluster,
        recorder: Recorder,
        is_final: bool = False,
    ) -> None:
        self.role = role
        self.last_success: Operation | None = None
        self.ended: Future[None] = Future()
        self._worker = worker
        self._common = settings.common(role.library, cluster, role.name)
        self._is_on_standby = cluster.is_standby
        self._recorder = recorder
        self._is_final = is_final
        self._session: Session | None = None
        self._process = 0

    def start(self, interval: float, until: Callable[[], bool]) -> None:
        """Operations begin `interval` seconds apart on average."""
        threading.Thread(target=self._run, args=(interval, until), daemon=True).start()

    def _run(self, interval: float, until: Callable[[], bool]) -> None:
        try:
            while not until():
                due = time.monotonic() + self.role.chance.uniform(0, 2 * interval)
                self._take_turn()
                time.sleep(max(due - time.monotonic(), 0))
            self._close()
            self.ended.set_result(None)
        except Exception as error:
            self.ended.set_exception(error)

    def _take_turn(self) -> None:
        if self._session is None:
            self._session, self._process = Session(self._worker), next(_processes)
            if self._operate("open", []):
                self._operate(*self.role.first())
        elif not self._is_final and self.role.chance.random() < RESTART_ODDS:
            self._close()
        else:
            self._operate(*self.role.next())

    def _operate(self, function: str, steps: list[Step]) -> bool:
        """Whether the process lives on."""
        assert self._session is not None
        operation = Operation(self._process, self.role.name, function, steps)
        operation.is_final, operation.is_on_standby = self._is_final, self._is_on_standby
        self._recorder.invoke(operation)
        try:
            self._perform(self._session, operation)
        except ClientError as error:
            operation.error = "; then ".join(filter(None, [operation.error, str(error)]))
            self._close()
        self._recorder.complete(operation)
        if operation.is_useful():
            self.last_success = operation
        return self._session is not None

    def _perform(self, session: Session, operation: Operation) -> None:
        if operation.function == "open":
            operation.outcome = "fail"
            self.role.open(session, self._common)
            operation.outcome = "ok"
        else:
            self.role.perform(session, operation)

    def _close(self) -> None:
        if self._session is not None:
            self._session.close()
            self._session = None
