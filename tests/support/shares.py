"""A member of a share group over raw connections."""

from support import MIB
from support.client import GROUP_RESOURCE, TIMEOUT_MS, settled, succeeded
from support.records import parse_batches

GAP, ACCEPT, RELEASE, REJECT, RENEW = range(5)
OPEN, CLOSE = 0, -1
WHOLE_BATCHES, RECORD_LIMIT = 0, 1
INVALID_RECORD_STATE, SESSION_NOT_FOUND, SESSION_LIMIT_REACHED = 121, 122, 133


def configure_group(client, group, **properties):
    """The names lack `share.`, and have underscores."""
    changes = {"share." + name.replace("_", "."): value for name, value in properties.items()}
    return client.try_configure(GROUP_RESOURCE, group, changes)


def acknowledgement(first, last, *types):
    return {"first_offset": first, "last_offset": last, "acknowledge_types": list(types)}


def counts_in(answer):
    """The delivery count of each offset that a partition's answer has acquired."""
    return {
        offset: each.delivery_count
        for each in answer.acquired_records
        for offset in range(each.first_offset, each.last_offset + 1)
    }


def alteration(topic, offset, partition=0):
    return {
        "topic_name": topic,
        "partitions": [{"partition_index": partition, "start_offset": offset}],
    }


def share_offsets(client, group):
    """The start offset and the lag in each of the group's partitions."""
    asked = [{"group_id": group, "topics": None}]
    answer = settled(lambda: client.call("DescribeShareGroupOffsets", 1, groups=asked).groups[0])
    return {
        (topic.topic_name, each.partition_index): (each.start_offset, each.lag)
        for topic in succeeded(answer).topics
        for each in topic.partitions
    }


class Sharer:
    """It takes from a topic's first partition, whose leader `client` reaches."""

    def __init__(self, client, topic, name="worker", group="queue", coordinator=None):
        self.client, self.coordinator = client, coordinator or client
        self.identity = {"group_id": group, "member_id": name}
        self.topic_id = client.metadata(topic).topics[0].topic_id
        self.epoch, self.values = OPEN, {}
        self.coordinator.await_coordinator(group)
        self.joined = succeeded(self.beat(member_epoch=0, subscribed_topic_names=[topic]))

    def beat(self, **fields):
        return self.coordinator.call("ShareGroupHeartbeat", 1, **self.identity | fields)

    def leave(self):
        succeeded(self.beat(member_epoch=-1))

    def request(self, *acknowledgements):
        partition = {"partition_index": 0, "acknowledgement_batches": list(acknowledgements)}
        topics = [{"topic_id": self.topic_id, "partitions": [partition]}]
        self.epoch += 1
        return self.identity | {"share_session_epoch": self.epoch - 1, "topics": topics}

    def start_fetch(self, *acknowledgements, **fields):
        usual = {"max_wait_ms": TIMEOUT_MS // 2, "max_bytes": MIB, "max_records": 500}
        request = self.request(*acknowledgements) | usual | {"batch_size": 500} | fields
        return self.client.send("ShareFetch", 2, **request)

    def end_fetch(self, ticket):
        counts = {}
        for topic in succeeded(self.client.receive(*ticket)).responses:
            (answer,) = topic.partitions
            assert (answer.error_code, answer.acknowledge_error_code) == (0, 0), answer
            counts = counts_in(answer)
            for each in parse_batches(answer.records):
                self.values |= {record.offset: record.value for record in each.records()}
        return counts

    def fetch(self, *acknowledgements, **fields):
        return self.end_fetch(self.start_fetch(*acknowledgements, **fields))

    def acknowledge(self, first, last, *types, **fields):
        """Gives the error."""
        request = self.request(acknowledgement(first, last, *types))
        request |= {"is_renew_ack": RENEW in types} | fields
        answer = succeeded(self.client.call("ShareAcknowledge", 2, **request))
        return answer.responses[0].partitions[0].error_code
