"""How the history's keys and values appear in Kafka."""

import hashlib

PARTITIONS_PER_TOPIC = 6
TOPICS = ["queue", "transactions"]
KEYS = list(range(len(TOPICS) * PARTITIONS_PER_TOPIC))

# No send has this value, so the checker reports a record that was changed on its way.
GARBLED = -1


def keys_of(topic: str) -> list[int]:
    return [key_of(topic, number) for number in range(PARTITIONS_PER_TOPIC)]


def key_of(topic: str, number: int) -> int:
    return TOPICS.index(topic) * PARTITIONS_PER_TOPIC + number


def partition_of(key: int) -> tuple[str, int]:
    return TOPICS[key // PARTITIONS_PER_TOPIC], key % PARTITIONS_PER_TOPIC


def text_of(value: int) -> str:
    """A few are long enough to bypass the journal."""
    size = 10_000 if value % 101 == 0 else value % 32
    return f"{value}:{hashlib.shake_128(str(value).encode()).hexdigest(size)}"


def value_of(text: str) -> int:
    digits = text.partition(":")[0]
    return int(digits) if digits.isdecimal() and text == text_of(int(digits)) else GARBLED
