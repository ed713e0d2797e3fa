"""Runs outside programs."""

import subprocess

from support import KAFKA_LIBRARIES, PATIENCE_SECONDS

JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{KAFKA_LIBRARIES}/*"]
KAFKA_TOOLS = {
    "configs": "org.apache.kafka.tools.ConfigCommand",
    "console-consumer": "org.apache.kafka.tools.consumer.ConsoleConsumer",
    "console-producer": "org.apache.kafka.tools.ConsoleProducer",
    "console-share-consumer": "org.apache.kafka.tools.consumer.ConsoleShareConsumer",
    "consumer-groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    "delete-records": "org.apache.kafka.tools.DeleteRecordsCommand",
    "leader-election": "org.apache.kafka.tools.LeaderElectionCommand",
    "log-dirs": "org.apache.kafka.tools.LogDirsCommand",
    "reassign-partitions": "org.apache.kafka.tools.reassign.ReassignPartitionsCommand",
    "share-groups": "org.apache.kafka.tools.consumer.group.ShareGroupCommand",
    "topics": "org.apache.kafka.tools.TopicCommand",
    "transactions": "org.apache.kafka.tools.TransactionsCommand",
}


def run(*command, input="", timeout=PATIENCE_SECONDS, **options):
    """The output of a command that must succeed."""
    words = [str(word) for word in command]
    finished = subprocess.run(
        words, input=input, capture_output=True, text=True, timeout=timeout, **options
    )
    assert finished.returncode == 0, f"{words}\n{finished.stdout[-2000:]}\n{finished.stderr}"
    return finished.stdout


def kafka_command(broker, name, *arguments):
    """`broker` may be a cluster."""
    return [*JAVA, KAFKA_TOOLS[name], "--bootstrap-server", broker.address, *arguments]


def kafka_tool(broker, name, *arguments, input=""):
    return run(*kafka_command(broker, name, *arguments), input=input)
