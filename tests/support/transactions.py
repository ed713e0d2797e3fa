"""A transactional producer and a read_committed reader, over raw connections."""

from collections import Counter

from support.client import produce_outcome, produce_request, settled, succeeded
from support.records import batch, parse_batches

TRANSACTIONAL, CONTROL = 0x10, 0x20
READ_COMMITTED = 1


class Producer:
    """With `raises_epoch`, it follows KIP-890. `client` reaches the coordinator."""

    def __init__(self, client, name="job", raises_epoch=False, timeout_ms=60_000):
        self.client, self.name, self.raises_epoch = client, name, raises_epoch
        succeeded(settled(lambda: client.call("FindCoordinator", 3, key=name, key_type=1)))
        self._adopt(succeeded(self.try_init(transaction_timeout_ms=timeout_ms)))

    def _adopt(self, answer):
        self.identity = {"producer_id": answer.producer_id, "producer_epoch": answer.producer_epoch}
        self.sequences = Counter()

    def try_init(self, **fields):
        fields = {"transactional_id": self.name, "transaction_timeout_ms": 60_000} | fields
        return settled(lambda: self.client.call("InitProducerId", 4, **fields))

    def try_add(self, topic, partition=0):
        fields = self.identity | {"transactional_id": self.name}
        fields["topics"] = [{"name": topic, "partitions": [partition]}]
        request = {f"v3_and_below_{name}": value for name, value in fields.items()}
        (answer,) = self.client.call(
            "AddPartitionsToTxn", 3, **request
        ).results_by_topic_v3_and_below
        return answer.results_by_partition[0].partition_error_code

    def try_produce(self, topic, *records, partition=0, leader=None):
        sequence = self.sequences[topic, partition]
        data = batch(*records, attributes=TRANSACTIONAL, base_sequence=sequence, **self.identity)
        request = produce_request(topic, data, partition) | {"transactional_id": self.name}
        version = 12 if self.raises_epoch else 9
        answer = produce_outcome((leader or self.client).call("Produce", version, **request))
        self.sequences[topic, partition] += len(records) * (answer.error_code == 0)
        return answer

    def produce(self, topic, *records, partition=0, leader=None):
        assert self.raises_epoch or self.try_add(topic, partition) == 0
        return succeeded(self.try_produce(topic, *records, partition=partition, leader=leader))

    def try_end(self, commits):
        request = self.identity | {"transactional_id": self.name, "committed": commits}
        return settled(lambda: self.client.call("EndTxn", 5 if self.raises_epoch else 3, **request))

    def end(self, commits):
        answer = succeeded(self.try_end(commits))
        if self.raises_epoch:
            self._adopt(answer)

    def describe(self):
        answer = self.client.call("DescribeTransactions", 0, transactional_ids=[self.name])
        return answer.transaction_states[0]


def committed_records(client, topic, partition=0, **fields):
    """Up to the last stable offset, without what the fetches call aborted, as clients do it."""
    offset, found = client.start_offset(topic, partition), []
    while True:
        answer = client.fetch(topic, offset, partition, isolation_level=READ_COMMITTED, **fields)
        if offset >= succeeded(answer).last_stable_offset:
            return found
        pending, aborting = list(answer.aborted_transactions), set()
        for each in parse_batches(answer.records):
            offset = each.base_offset + each.last_offset_delta + 1
            aborting |= {one.producer_id for one in pending if one.first_offset < offset}
            pending = [one for one in pending if one.first_offset >= offset]
            if each.attributes & CONTROL:
                aborting.discard(each.producer_id)
            elif not (each.attributes & TRANSACTIONAL and each.producer_id in aborting):
                found += each.records()


def committed_values(client, topic, partition=0, **fields):
    return [record.value for record in committed_records(client, topic, partition, **fields)]
