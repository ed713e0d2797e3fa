/* Which clients each workload has. */
#include "sim/clients/client.h"

#define LOCAL (1U << MODE_LOCAL)
#define TIERED (1U << MODE_TIERED)
#define CLOUD (1U << MODE_CLOUD)
#define ALL_MODES ((1U << MODE_COUNT) - 1)
#define EVERYTHING                                                                                 \
    .has_records = true, .has_retention = true, .has_groups = true, .has_transactions = true,      \
    .has_compaction = true, .modes = LOCAL | TIERED | CLOUD, .has_mode_changes = true,             \
    .has_readers = true, .has_heirs = true, .has_security = true, .has_schemas = true,             \
    .has_lake = true, .has_transforms = true, .has_queues = true

enum {
    QUEUE_READER_COUNT = 6
};

static const struct workload_kind local_standby = {.has_groups = true};
static const struct workload_kind bucket_standby = {
    .has_retention = true, .has_groups = true, .modes = TIERED | CLOUD};

const struct workload_kind workload_kinds[] = {
    {"log", "producers, consumers and offset look-ups on fixed topics", true},
    {"retention", "the same, while records expire and topics change", true, true},
    {"groups", "members that join, leave and commit offsets", false, false, true},
    {"moves", "producers and consumers, while replicas and leaders move", true, false, false, true},
    {"transactions", "transactions with offsets, and readers of what they commit",
     .has_transactions = true},
    {"compaction", "keys that are rewritten and deleted, while replicas move", .has_moves = true,
     .has_compaction = true},
    {"mixed", "all of the above at once", true, true, true, true, true, true},
    {"operations", "groups, while brokers drain and leave and the balancers work",
     .has_groups = true, .has_operations = true},
    {"tiered", "retention and moves, with history in a bucket", .has_records = true,
     .has_retention = true, .has_moves = true, .modes = TIERED},
    {"tiered-transactions", "transactions, with history in a bucket", .has_transactions = true,
     .modes = TIERED},
    {"tiered-compaction", "compaction, with history in a bucket", .has_moves = true,
     .has_compaction = true, .modes = TIERED},
    {"cloud", "retention and moves, on cloud topics", .has_records = true, .has_retention = true,
     .has_moves = true, .modes = CLOUD},
    {"cloud-transactions", "transactions, on cloud topics", .has_transactions = true,
     .modes = CLOUD},
    {"cloud-compaction", "compaction, on cloud topics", .has_moves = true, .has_compaction = true,
     .modes = CLOUD},
    {"modes", "retention and transactions, while topics change their storage mode",
     .has_records = true, .has_retention = true, .has_transactions = true, .modes = ALL_MODES,
     .has_mode_changes = true},
    {"restore", "retention, while deleted topics are restored and read replicas follow",
     .has_records = true, .has_retention = true, .modes = TIERED | CLOUD, .has_heirs = true},
    {"readers", "retention and transactions, with readers that serve the history",
     .has_records = true, .has_retention = true, .has_transactions = true, .modes = TIERED | CLOUD,
     .has_readers = true},
    {"security", "ACLs and credentials that change, with authorization and the audit log on",
     .has_security = true},
    {"registry", "schemas that are registered, looked up and deleted through every broker",
     .has_schemas = true},
    {"shadow", "retention and groups, copied to a second cluster that takes over",
     .has_records = true, .has_retention = true, .has_groups = true, .standby = &local_standby},
    {"shadow-transactions", "transactions and compaction, copied in the same way",
     .has_transactions = true, .standby = &local_standby},
    {"shadow-bucket", "retention and transactions, copied to tiered or cloud topics",
     .has_retention = true, .has_transactions = true, .standby = &bucket_standby},
    {"iceberg", "retention and moves, on topics that are Iceberg tables too", .has_records = true,
     .has_retention = true, .has_moves = true, .modes = LOCAL | TIERED | CLOUD, .has_lake = true},
    {"iceberg-transactions", "transactions and compaction, on such topics",
     .has_transactions = true, .modes = LOCAL | TIERED | CLOUD, .has_lake = true},
    {"transforms", "scripted transforms, at least and exactly once, while they are redeployed",
     .has_transforms = true},
    {"queues", "share groups, while records expire and topics change", .has_retention = true,
     .has_queues = true},
    {"queues-bucket", "the same with transactions and moves, on local, tiered and cloud topics",
     .has_retention = true, .has_moves = true, .has_transactions = true,
     .modes = LOCAL | TIERED | CLOUD, .has_queues = true},
    {"together", "all that one cluster can do, at once", EVERYTHING, .has_moves = true},
    {"together-operations", "the same with an operator and the balancers in place of moves",
     EVERYTHING, .has_operations = true},
    {0},
};

const char *const operation_names[OPERATION_COUNT] = {
    [OPERATION_PRODUCE] = "batches written",
    [OPERATION_FETCH] = "batches read",
    [OPERATION_LOOKUP] = "look-ups",
    [OPERATION_PRODUCER_ID] = "producer ids",
    [OPERATION_TOPIC_CHANGE] = "topic changes",
    [OPERATION_DELETE_RECORDS] = "record deletions",
    [OPERATION_ASSIGNMENT] = "assignments",
    [OPERATION_COMMIT] = "commits",
    [OPERATION_OFFSET_FETCH] = "offset fetches",
    [OPERATION_MOVE] = "moves",
    [OPERATION_CANCELLED_MOVE] = "cancelled moves",
    [OPERATION_SHARD_MOVE] = "moves between shards",
    [OPERATION_ELECTION] = "elections",
    [OPERATION_TRANSACTION] = "committed transactions",
    [OPERATION_ABORT] = "aborted transactions",
    [OPERATION_ADMIN] = "admin requests",
    [OPERATION_MODE_CHANGE] = "changes of mode",
    [OPERATION_RESTORE] = "restored topics",
    [OPERATION_REFERRAL] = "referrals to readers",
    [OPERATION_READ_REPLICA] = "read replicas",
    [OPERATION_RIGHTS_CHANGE] = "changes of rights",
    [OPERATION_REGISTRATION] = "registered schemas",
    [OPERATION_SCHEMA_DELETION] = "deleted schemas",
    [OPERATION_FAILOVER] = "failovers",
    [OPERATION_PROMOTION] = "promotions",
    [OPERATION_DISCARD] = "discarded tails",
    [OPERATION_TABLE_CHANGE] = "changes to tables",
    [OPERATION_ACKNOWLEDGEMENT] = "acknowledgements",
};

void client_count(struct client *client, enum operation operation)
{
    client->workload->operations[operation]++;
}

void client_count_durable(struct client *client, enum operation operation)
{
    client_count(client, operation);
    client->workload->promised(client->workload->context);
}

struct model_partition *client_pick_any_partition(struct client *client)
{
    struct model *model = client->model;
    for (;;) {
        struct model_topic *topic =
            &model->topics[random_below(&client->random, model->topic_count)];
        if (topic->usable_count > 0)
            return &topic->partitions[random_below(&client->random, topic->usable_count)];
    }
}

struct model_partition *client_pick_partition(struct client *client)
{
    for (;;) {
        struct model_partition *partition = client_pick_any_partition(client);
        if (!partition->topic->is_keyed)
            return partition;
    }
}

struct model_partition *client_pick_writable_partition(struct client *client)
{
    for (;;) {
        struct model_partition *partition = client_pick_partition(client);
        if (!partition->topic->is_read_replica)
            return partition;
    }
}

int64_t client_pace(const struct client *client, int64_t step_count)
{
    return 2 * client->workload->duration / step_count;
}

static void live(struct fiber *fiber, void *argument)
{
    struct client *client = argument;
    client->fiber = fiber;
    while (!client->workload->has_topics && client->work != run_administrator)
        fiber_sleep(fiber, 20 * MILLISECOND);
    client->work(client);
    for (int32_t node = 0; node < NODES_MAX; node++)
        client_disconnect(client, node);
    arena_free(&client->arena);
    client->workload->writer_count -= client->is_writer;
    link_remove(&client->link);
    USE_HOST_MEMORY();
    memory_free(client);
}

static void add_client(struct workload *workload, const char *role,
                       void (*work)(struct client *client), size_t variant)
{
    struct random *random = sim_random(workload->model->world);
    const size_t number = workload->client_count++;
    struct client *client = NEW(struct client);
    *client = (struct client){.workload = workload, .model = workload->model, .work = work};
    client->variant = variant;
    client->is_writer = work == run_producer || work == run_administrator ||
                        work == run_table_writer || work == run_transactor || work == run_drifter;
    client->random.state = random_next(random);
    client->version_seed = random_next(random);
    client->uses_newest_versions = random_one_in(random, 4);
    client_forget_coordinators(client);
    (void)snprintf(client->name, sizeof client->name, "%s%s%zu",
                   workload->model->is_second ? "peer-" : "", role, number);
    (void)snprintf(client->last_trouble, sizeof client->last_trouble, "%s", client->name);
    for (int32_t node = 0; node < NODES_MAX; node++)
        client->connections[node].handle = -1;
    for (size_t topic = 0; topic < TOPICS_MAX; topic++)
        for (size_t index = 0; index < PARTITIONS_MAX; index++)
            client->routes[topic][index].leader = NO_NODE;
    workload->writer_count += client->is_writer;
    list_push(&workload->clients, &client->link);
    sim_spawn(workload->machines[number % CLIENT_MACHINE_COUNT], live, client);
}

static void add_record_clients(struct workload *workload, struct random *random)
{
    const int64_t producer_count = PICK(random, 1, 2, 3, 5);
    workload->steps_per_producer /= producer_count;
    for (int64_t count = producer_count - 1; count > 0; count--)
        add_client(workload, "producer", run_producer, random_below(random, 4));
    for (int64_t count = PICK(random, 0, 1, 1, 3); count > 0; count--)
        add_client(workload, "consumer", run_consumer,
                   random_one_in(random, 3) ? CONSUMER_REWINDING : CONSUMER_TAIL);
    if (workload->bucket != NULL)
        add_client(workload, "consumer", run_consumer, CONSUMER_REWINDING);
    add_client(workload, "inspector", run_inspector, 0);
}

static void add_group_clients(struct workload *workload, struct random *random)
{
    for (int64_t count = PICK(random, 1, 2); count > 0; count--)
        add_client(workload, "committer", run_lone_committer, 0);
    if (random_one_in(random, 3))
        add_client(workload, "visitor", run_visitor, 0);
    for (size_t group = 1; group < SUBSCRIBERS_GROUP; group++)
        for (int64_t count = PICK(random, 1, 2, 4) - (int64_t)group + 1; count > 0; count--)
            add_client(workload, "member", run_member, group);
    for (int64_t count = PICK(random, 0, 1, 2, 4); count > 0; count--)
        add_client(workload, "subscriber", run_subscriber, SUBSCRIBERS_GROUP);
    for (int64_t count = PICK(random, 0, 0, 1, 2); count > 0; count--)
        add_client(workload, "member", run_member, SUBSCRIBERS_GROUP);
}

/* A writer's variant is its number, which gives it its keys. */
static void add_table_clients(struct workload *workload, struct random *random)
{
    const bool has_transactions = workload->kind->has_transactions;
    workload->table.model = workload->model;
    workload->table.compacts = workload->kind->has_compaction || random_one_in(random, 2);
    workload->table.tombstone_retention = PICK(random, 1, 3) * TOMBSTONE_MIN_RETENTION;
    /* A standby that lags for longer may rightly be faulted. */
    if (workload->peer != NULL && random_one_in(random, 2))
        workload->table.tombstone_retention *= 100;
    for (size_t number = 0; number < TABLE_WRITERS_MAX; number++) {
        if (!has_transactions || (number == 1 && random_one_in(random, 2)))
            add_client(workload, "writer", run_table_writer, number);
        else if (number == 2 && random_one_in(random, 2))
            add_client(workload, "drifter", run_drifter, number);
        else
            add_client(workload, "transactor", run_transactor, number);
    }
    add_client(workload, "table-reader", run_table_reader, 0);
}

static void add_transform_clients(struct workload *workload, struct random *random)
{
    for (size_t variant = 0; variant < 2; variant++) {
        if (variant == 0 || random_one_in(random, 2))
            add_client(workload, "deployer", run_deployer, variant);
        if (variant == 0 || !random_one_in(random, 4))
            add_client(workload, "feeder", run_feeder, variant);
    }
}

static void add_queue_clients(struct workload *workload, struct random *random)
{
    workload->queues.model = workload->model;
    for (int64_t count = PICK(random, 1, 2, 3, 5); count > 0; count--)
        add_client(workload, "worker", run_worker, 0);
    if (random_one_in(random, 2))
        add_client(workload, "pilot", run_pilot, 0);
}

/* The registrars expect an empty registry, and the tables' records name its first ids. */
static bool has_registrars(const struct workload *workload)
{
    return workload->kind->has_schemas && !workload->lake_has_schemas;
}

void workload_start(struct workload *workload)
{
    struct random *random = sim_random(workload->model->world);
    for (size_t number = 0; number < CLIENT_MACHINE_COUNT; number++) {
        char name[24];
        (void)snprintf(name, sizeof name, "%sclients%zu", workload->model->is_second ? "peer-" : "",
                       number);
        workload->machines[number] = sim_machine_create(workload->model->world, name);
    }
    if (workload->model->is_second) {
        workload->has_topics = true;
        return;
    }
    workload->uses_zstd = random_one_in(random, 2);
    workload->large_bytes_left = PICK(random, 0, 1, 2, 6) * (int64_t)MIB;
    workload->uses_write_caching = workload->caches_writes_by_default || random_one_in(random, 3);
    workload->steps_per_producer =
        PICK(random, 1100, 1500, 2000) / (workload->peer != NULL ? 4 : 1);
    add_client(workload, "administrator", run_administrator, 0);
    add_client(workload, "producer", run_producer, PRODUCER_IDEMPOTENT);
    for (int64_t count = workload->kind->has_moves ? PICK(random, 1, 2) : 0; count > 0; count--)
        add_client(workload, "mover", run_mover, 0);
    if (workload->kind->has_operations)
        add_client(workload, "operator", run_operator, 0);
    if (workload->kind->has_mode_changes)
        add_client(workload, "switcher", run_switcher, 0);
    if (workload->kind->has_lake && random_one_in(random, 2))
        add_client(workload, "stranger", run_stranger, 0);
    if (workload->kind->has_lake)
        add_client(workload, "lake-tender", run_lake_tender, 0);
    if (workload->kind->has_records)
        add_record_clients(workload, random);
    if (workload->kind->has_transforms)
        add_transform_clients(workload, random);
    if (workload->kind->has_queues)
        add_queue_clients(workload, random);
    if (workload->kind->has_groups)
        add_group_clients(workload, random);
    if (workload_has_table(workload))
        add_table_clients(workload, random);
    if (workload->kind->has_security) {
        rights_start(&workload->rights, workload->model);
        for (int64_t count = PICK(random, 1, 2, 3); count > 0; count--)
            add_client(workload, "warden", run_warden, 0);
    }
    workload->schemas.model = workload->model;
    for (int64_t count = has_registrars(workload) ? PICK(random, 2, 3, 5) : 0; count > 0; count--)
        add_client(workload, "registrar", run_registrar, 0);
}

void workload_start_drill(struct workload *standby)
{
    struct workload *source = standby->peer;
    const struct drill *drill = standby->drill;
    add_client(standby, "linker", run_linker, 0);
    add_client(standby, "ledger-reader", run_ledger_reader, TOUR_UNTIL_HEALED);
    add_client(standby, "ledger-writer", run_ledger_writer, TOUR_UNTIL_HEALED);
    add_client(source, "ledger-writer", run_ledger_writer, TOUR_UNTIL_HEALED);
    if (drill->unfences)
        add_client(source, "unfencer", run_unfencer, 0);
    if (!drill->is_reverse && source->kind->has_groups)
        add_client(standby, "offset-follower", run_offset_follower, TOUR_UNTIL_HEALED);
    if (!drill->is_reverse && random_one_in(sim_random(source->model->world), 3))
        add_client(source, "scratcher", run_scratcher, 0);
}

void workload_await_offsets(struct workload *standby)
{
    if (!standby->drill->is_reverse && standby->peer->kind->has_groups)
        add_client(standby, "offset-follower", run_offset_follower, TOUR_OF_ALL);
}

void workload_switch(struct workload *standby)
{
    add_client(standby, "switcher", run_late_switch, 0);
    add_client(standby->peer, "ledger-writer", run_ledger_writer, TOUR_UNTIL_SWITCHED);
}

void workload_take_over(struct workload *standby)
{
    add_client(standby, "ledger-reader", run_ledger_reader, TOUR_OF_ALL);
    add_client(standby, "ledger-writer", run_ledger_writer, TOUR_OF_ALL);
    workload_await_offsets(standby);
}

void workload_read_audit_log(struct workload *workload, uint32_t excused_nodes)
{
    workload->rights.excused_nodes = excused_nodes;
    add_client(workload, "audit-reader", run_audit_reader, 0);
}

void workload_read_back(struct workload *workload)
{
    add_client(workload, "record-reader", run_consumer, CONSUMER_READ_BACK);
    for (size_t group = 0; workload->kind->has_groups && group < GROUPS_MAX; group++)
        add_client(workload, "offset-reader", run_offset_read_back, group);
    /* Each record on its last try takes a fetch of its own, and a window may be full of them. */
    for (size_t reader = 0; workload->kind->has_queues && reader < QUEUE_READER_COUNT; reader++)
        add_client(workload, "queue-reader", run_queue_read_back, 0);
    if (workload->kind->has_transforms)
        add_client(workload, "transform-reader", run_transform_reader, 0);
    if (workload_has_table(workload))
        add_client(workload, "table-reader", run_table_reader, 0);
}

void workload_tune(struct workload *workload)
{
    add_client(workload, "tuner", run_tuner, 0);
}

void workload_survey(struct workload *workload)
{
    add_client(workload, "topic-reader", run_topic_read_back, 0);
    add_client(workload, "surveyor", run_surveyor, 0);
    if (workload->kind->has_security) {
        add_client(workload, "prober", run_prober, 0);
        workload_read_audit_log(workload, 0);
    }
    if (has_registrars(workload))
        add_client(workload, "schema-reader", run_schema_read_back, 0);
    if (workload->kind->has_transforms)
        add_client(workload, "transform-reader", run_transform_reader, 0);
    if (workload->bucket != NULL)
        add_client(workload, "record-reader", run_consumer, CONSUMER_READ_BACK);
    if (workload_has_table(workload))
        add_client(workload, "table-reader", run_table_reader, 0);
}

const char *workload_unfinished(const struct workload *workload)
{
    const struct client *client = LIST_FIRST(&workload->clients, struct client, link);
    return client != NULL ? client->last_trouble : NULL;
}
