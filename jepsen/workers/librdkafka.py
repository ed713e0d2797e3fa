"""Calls confluent-kafka for the harness. jepsen/clients.py has the protocol."""

import json
import logging
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

TIMEOUT_SECONDS = 8
RECORDS_PER_POLL = 500

Items = list[list[Any]]
output_lock = threading.Lock()


def describe(error: object) -> str:
    if isinstance(error, KafkaException):
        error = error.args[0]
    if isinstance(error, KafkaError):
        return f"{error.name()}: {error.str()}"
    return f"{type(error).__name__}: {error}"


def partitions_of(items: Items) -> list[TopicPartition]:
    return [TopicPartition(*item) for item in items]


def raise_any_error(partitions: list[TopicPartition]) -> None:
    for partition in partitions:
        if partition.error:
            raise KafkaException(partition.error)


class CommitCounter(logging.Logger):
    """Counts requests in the library's log, the only place that tells of a retry."""

    def __init__(self) -> None:
        super().__init__("commits")
        self.count = 0

    def handle(self, record: logging.LogRecord) -> None:
        self.count += "Sent OffsetCommitRequest" in record.getMessage()
        if record.levelno >= logging.WARNING:
            print(f"{record.created:.3f} {record.getMessage()}", file=sys.stderr)


class Session:
    """Each public method is a call."""

    def __init__(self) -> None:
        self._producers: list[Producer] = []
        self._consumers: list[Consumer] = []
        self._rebalanced: Items = []
        self._commits = CommitCounter()

    @property
    def _producer(self) -> Producer:
        return self._producers[0]

    @property
    def _consumer(self) -> Consumer:
        return self._consumers[0]

    def open_producer(self, settings: dict[str, Any]) -> None:
        self._producers.append(Producer(settings))

    def open_consumer(self, settings: dict[str, Any]) -> None:
        self._consumers.append(Consumer(settings))

    def open_committer(self, settings: dict[str, Any]) -> None:
        self.open_consumer(settings | {"debug": "protocol", "logger": self._commits})

    def init_transactions(self) -> None:
        self._producer.init_transactions(TIMEOUT_SECONDS)

    def begin(self) -> None:
        self._producer.begin_transaction()

    def send_offsets(self, items: Items) -> None:
        group = self._consumer.consumer_group_metadata()
        self._producer.send_offsets_to_transaction(partitions_of(items), group, TIMEOUT_SECONDS)

    def commit_transaction(self) -> None:
        self._producer.commit_transaction(TIMEOUT_SECONDS)

    def abort_transaction(self) -> None:
        self._producer.abort_transaction(TIMEOUT_SECONDS)

    def send(self, items: Items) -> list[dict[str, object]]:
        results: list[dict[str, object]] = [{"error": "Undelivered: no report"} for _ in items]

        def report(place: int, error: KafkaError | None, message: Message) -> None:
            results[place] = {"error": describe(error)} if error else {"offset": message.offset()}

        for place, (topic, number, value) in enumerate(items):
            self._producer.produce(
                topic, value, partition=number, on_delivery=partial(report, place)
            )
        self._producer.flush(2 * TIMEOUT_SECONDS)
        return results

    def assign(self, items: Items) -> None:
        self._consumer.assign(partitions_of(items))

    def subscribe(self, topic: str) -> None:
        def note(_: Consumer, partitions: list[TopicPartition]) -> None:
            self._rebalanced += [[each.topic, each.partition] for each in partitions]

        self._consumer.subscribe([topic], on_assign=note, on_revoke=note, on_lost=note)

    def poll(self, milliseconds: int) -> dict[str, object]:
        records: Items = []
        error = None
        # One by one, since a batch may mix records from before and after a rebalance unseen.
        while error is None and len(records) < RECORDS_PER_POLL:
            message = self._consumer.poll(0 if records else milliseconds / 1000)
            if message is None:
                break
            if (error := message.error()) is None:
                value = (message.value() or b"").decode(errors="replace")
                records.append([message.topic(), message.partition(), message.offset(), value])
        rebalanced, self._rebalanced = self._rebalanced, []
        return {"records": records, "rebalanced": rebalanced, "error": error and describe(error)}

    def commit(self, items: Items) -> None:
        raise_any_error(self._consumer.commit(offsets=partitions_of(items), asynchronous=False))

    def commit_once(self, items: Items) -> None:
        """A first try that was left on a slow connection may still land, over later commits."""
        self._commits.count = 0
        self.commit(items)
        self._consumer.poll(0)
        if self._commits.count != 1:
            raise RuntimeError(f"the commit was sent {self._commits.count} times")

    def committed(self, items: Items) -> Items:
        found = self._consumer.committed(partitions_of(items), TIMEOUT_SECONDS)
        raise_any_error(found)
        return [[each.topic, each.partition, each.offset] for each in found if each.offset >= 0]

    def close(self) -> None:
        while self._producers:
            self._producers.pop().purge(blocking=False)
        while self._consumers:
            self._consumers.pop().close()


def answer(number: int, session: Session, call: str, arguments: dict[str, Any]) -> None:
    try:
        reply = {"result": getattr(session, call)(**arguments)}
    except Exception as error:
        reply = {"error": describe(error)}
    with output_lock:
        print(json.dumps({"session": number} | reply), flush=True)


def main() -> None:
    lanes: dict[int, tuple[ThreadPoolExecutor, Session]] = {}
    for request in map(json.loads, sys.stdin):
        number, call = request.pop("session"), request.pop("call")
        if number not in lanes:
            lanes[number] = ThreadPoolExecutor(1), Session()
        thread, session = lanes[number]
        thread.submit(answer, number, session, call, request)
        if call == "close":
            del lanes[number]
            thread.shutdown(wait=False)
    # An orderly exit would wait for calls that are stuck.
    os._exit(0)


if __name__ == "__main__":
    main()
