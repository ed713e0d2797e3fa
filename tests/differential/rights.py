"""Under the same ACLs, a user gets the same replies. Also the APIs for ACLs and credentials."""

from support.broker import HOST
from support.client import Client
from support.rights import (
    ALLOW,
    ANY,
    CLUSTER,
    CLUSTER_NAME,
    DENY,
    LITERAL,
    MATCH,
    PREFIXED,
    Operation,
    Resource,
    acl,
    acl_filter,
    all_cases,
    denials_in,
    logged_in,
    upsertion,
)

from differential.pair import CLOSED, Pair

# They tell of the broker's own APIs, directories and properties, so only the decisions compare.
UNLIKE_WHEN_ALLOWED = {"ApiVersions", "DescribeLogDirs", "AlterConfigs"}


class SecuredPair(Pair):
    """It acts as the superuser."""

    def connect(self, user="admin"):
        clients = [logged_in(Client(HOST, port), user) for port in self.ports]
        self.opened += clients
        return clients

    def _reply(self, sent, side):
        """These share fetches do not wait, so they race with the loading of the group's state, and
        either broker may hand records out a fetch sooner. Their errors compare."""
        reply = super()._reply(sent, side)
        if sent.api == "ShareFetch" and reply is not CLOSED and not reply.error_code:
            for topic in reply.responses:
                topic.partitions = [each for each in topic.partitions if each.error_code]
            reply.responses = [topic for topic in reply.responses if topic.partitions]
        return reply


class Rights:
    def __init__(self, pair):
        self.pair = pair
        self.users = pair.connect("user")
        self.topic = pair.create_topic("orders", 1)
        self.names = [pair.prefix + name for name in ("doomed", "billing", "job")]
        self.cases = all_cases(self.topic.name, self.topic.topic_id, *self.names)
        for case in self.cases:
            if case.api in ("OffsetCommit", "InitProducerId"):
                pair.call(case.api, self.version(case), **case.fields)

    def version(self, case):
        return self.pair.version(case.api, case.versions.start, case.versions.stop - 1)

    def variation(self, operation, kind, name):
        """Mostly an ACL that meets the need, in one of the ways that it can."""
        pair = self.pair
        pattern, name = pair.pick(
            (LITERAL, name),
            (LITERAL, name),
            (LITERAL, "*"),
            (PREFIXED, name[: pair.random.randint(1, len(name))]),
            (PREFIXED, name + "x"),
        )
        return acl(
            pair.mostly("user", "*", "other"),
            pair.pick(operation, operation, Operation.ALL, pair.pick(*Operation)),
            kind,
            CLUSTER_NAME if kind == CLUSTER else name,
            LITERAL if kind == CLUSTER else pattern,
            pair.mostly(ALLOW, DENY),
            pair.mostly("*", HOST, "10.1.2.3"),
        )

    def set_acls(self, share):
        pair = self.pair
        needs = sorted({need for case in self.cases for need in case.needs})
        pair.call("DeleteAcls", filters=[acl_filter()])
        pair.call(
            "CreateAcls", creations=[self.variation(*need) for need in needs if pair.chance(share)]
        )
        pair.await_metadata()

    def some_filter(self):
        pair = self.pair
        return acl_filter(
            resource_type_filter=pair.pick(ANY, ANY, *Resource),
            resource_name_filter=pair.pick(None, "*", self.topic.name, *self.names),
            pattern_type_filter=pair.pick(ANY, MATCH, MATCH, LITERAL, PREFIXED),
            principal_filter=pair.mostly(None, "User:user", "User:*"),
            host_filter=pair.mostly(None, "*", HOST),
            operation=pair.mostly(ANY, *Operation),
            permission_type=pair.mostly(ANY, ALLOW, DENY),
        )

    def try_case(self, case):
        version = self.version(case)
        if case.api not in UNLIKE_WHEN_ALLOWED:
            self.pair.receive(self.pair.send(case.api, version, case.fields, self.users))
            return
        kafka, weir = (
            denials_in(each.call(case.api, version, **case.fields)) for each in self.users
        )
        assert kafka == weir, case

    def try_every_case(self):
        pair = self.pair
        for case in self.cases:
            if case.api == "DeleteTopics":
                topic = {"name": self.names[0], "num_partitions": 1, "replication_factor": 1}
                pair.call("CreateTopics", 4, topics=[topic], timeout_ms=60_000)
                pair.await_metadata()
            self.try_case(case)
            if case.api in ("DeleteTopics", "CreateAcls", "DeleteAcls"):
                pair.await_metadata()

    def change_credentials(self):
        pair = self.pair
        names = [pair.prefix + name for name in ("first", "second", "third")]
        upsertions = [
            upsertion(
                name,
                pair.pick("SCRAM-SHA-256", "SCRAM-SHA-512"),
                pair.mostly(4096, 100, 5000, 20_000),
            )
            for name in pair.some(names, 2)
        ]
        deletions = [
            {"name": pair.mostly(pair.pick(*names), ""), "mechanism": pair.mostly(1, 2, 0)}
        ]
        pair.call(
            "AlterUserScramCredentials",
            upsertions=upsertions,
            deletions=deletions * pair.chance(0.5),
        )
        pair.await_metadata()
        pair.call(
            "DescribeUserScramCredentials", users=[{"name": pair.pick(*names)} for _ in range(3)]
        )

    def run(self):
        for share in (0, 0.1, 0.3, 0.6, 1):
            self.set_acls(share)
            self.try_every_case()
            for _ in range(10):
                self.pair.call("DescribeAcls", **self.some_filter())
            self.pair.call("DeleteAcls", filters=[self.some_filter()])
            self.pair.await_metadata()
            self.change_credentials()
