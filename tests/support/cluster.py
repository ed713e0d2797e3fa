"""Brokers that form one cluster, and requests that find their way to the right one."""

from support import wait_until
from support.client import Error, succeeded


class Cluster:
    """A broker's id is its place in the cluster."""

    def __init__(self, new_broker, *flags, founders=3):
        self.new_broker = new_broker
        self.brokers = [new_broker() for _ in range(founders)]
        self.seeds = ",".join(broker.address_of("rpc") for broker in self.brokers)
        self.flags = ["--seeds", self.seeds, *flags]
        for node, broker in enumerate(self.brokers):
            broker.flags = [*self.flags, "--node-id", node]
        self._clients = {}

    def __getitem__(self, node):
        return self.brokers[node]

    @property
    def address(self):
        return ",".join(broker.address for broker in self.brokers)

    def answering(self):
        return [at for at, each in enumerate(self.brokers) if each.process and not each.is_frozen]

    def start(self):
        """Starts those that do not run, and waits until all see each other."""
        for broker in self.brokers:
            if broker.process is None:
                broker.launch()
        for broker in self.brokers:
            wait_until(broker.is_ready, "the broker is ready")
        self.await_brokers()
        return self

    def start_one(self, node):
        self[node].start()
        self.await_brokers()

    def stop(self):
        for node in self.answering():
            self[node].stop()

    def add(self):
        """Starts one more broker, which lets the cluster choose its id."""
        self.brokers.append(self.new_broker(*self.flags))
        return self.start()[-1]

    def client(self, node=None):
        """A connection that lasts as long as the process does. By default, to any that answers."""
        broker = self[self.answering()[0] if node is None else node]
        if broker.process not in self._clients:
            self._clients[broker.process] = broker.connect()
        return self._clients[broker.process]

    def clients(self):
        return [self.client(node) for node in self.answering()]

    def await_brokers(self):
        def listed(client):
            return [each.node_id for each in client.metadata().brokers]

        wait_until(
            lambda: all(listed(client) == self.answering() for client in self.clients()),
            f"every broker lists {self.answering()}",
        )

    def agreed(self, topic):
        """The topic's partitions, or None while the brokers that answer tell them differently."""
        first, *others = (client.metadata(topic).topics[0].partitions for client in self.clients())
        return first if first and all(other == first for other in others) else None

    def await_partitions(self, topic, condition, what):
        """Until the brokers agree, and each partition meets the condition."""

        def check():
            partitions = self.agreed(topic)
            return partitions and all(map(condition, partitions)) and partitions

        return wait_until(check, f"{topic} {what}")

    def await_in_sync(self, topic):
        """Until each partition has a leader, and exactly the replicas that answer are in sync."""

        def is_in_sync(partition):
            answering = [node for node in partition.replica_nodes if node in self.answering()]
            return partition.leader_id in answering and partition.isr_nodes == answering

        return self.await_partitions(topic, is_in_sync, "is in sync")

    def await_moves(self):
        wait_until(lambda: not any(each.moves() for each in self.clients()), "no replica moves")

    def create_topic(self, name, partitions=1, configs=None):
        created = succeeded(self.client().try_create_topic(name, partitions, configs))
        self.await_in_sync(name)
        return created

    def leader(self, topic, partition=0):
        def find():
            partitions = self.agreed(topic)
            return partitions and partitions[partition].leader_id in self.answering() and partitions

        return wait_until(find, f"{topic} has a leader")[partition].leader_id

    def make_leader(self, node, topic, partition=0):
        """Makes that replica the preferred one, and elects it."""
        client = self.client(node)
        replicas = self.await_in_sync(topic)[partition].replica_nodes
        succeeded(client.try_move(topic, sorted(replicas, key=node.__ne__), partition))
        self.await_moves()
        self.await_in_sync(topic)
        outcome = client.try_elect(topic, partition)
        assert outcome.error_code in (Error.NONE, Error.ELECTION_NOT_NEEDED), outcome
        assert self.leader(topic, partition) == node

    def coordinator(self, group):
        def find():
            first, *others = (c.call("FindCoordinator", 3, key=group) for c in self.clients())
            agrees = all(other.node_id == first.node_id for other in others)
            return agrees and first.node_id in self.answering() and first

        return wait_until(find, f"{group} has a coordinator").node_id

    def produce(self, topic, *records, partition=0, **options):
        client = self.client(self.leader(topic, partition))
        return client.produce(topic, *records, partition=partition, **options)

    def records(self, topic, partition=0):
        return self.client(self.leader(topic, partition)).records(topic, partition)

    def values(self, topic, partition=0):
        return [record.value for record in self.records(topic, partition)]

    def values_on(self, node, topic, partition=0):
        """What that broker's own replica holds."""
        self.make_leader(node, topic, partition)
        return self.client(node).values(topic, partition)
