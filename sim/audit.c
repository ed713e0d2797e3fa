#include "sim/audit.h"

#include <inttypes.h>

#include "sim/contents.h"
#include "src/base/crc32c.h"
#include "src/storage/log_reader.h"

struct audited_group {
    VECTOR(uint64_t) prints; /* by index; 0 until one was read */
    /* For a compacted log: the print of its contents up to that index. */
    uint64_t contents_index;
    uint64_t contents_print;
};

struct reading {
    struct audit *audit;
    int32_t node;
    struct replica *replica;
    const struct group_state *group;
    uint64_t last_index;
    bool is_compacted;
    bool may_be_trimmed;
    int64_t local_start; /* of a compacted log; what lies below it is taken from the bucket */
};

static uint64_t print_of(const struct log_entry *entry, const struct chain *payload)
{
    const int64_t fields[] = {entry->kind, (int64_t)entry->term, entry->base_offset,
                              entry->offset_count, entry->max_timestamp};
    uint32_t checksum = crc32c(SLICE_OF(fields));
    VECTOR_FOR_EACH (piece, &payload->pieces)
        checksum = crc32c_extend(checksum, piece->bytes);
    return (uint64_t)(payload->size + 1) << 32 | checksum;
}

static void compare(const struct reading *reading, uint64_t index, uint64_t print)
{
    USE_HOST_MEMORY();
    struct audited_group *group = &reading->audit->groups.items[reading->group->number];
    while (group->prints.count <= index)
        VECTOR_PUSH(&group->prints, 0);
    REQUIRE(reading->audit->nodes->model,
            group->prints.items[index] == 0 || group->prints.items[index] == print,
            "%s on node%d has another entry %" PRIu64 " than its peers", reading->group->name,
            reading->node, index);
    group->prints.items[index] = print;
}

static void compare_contents(const struct reading *reading, uint64_t print)
{
    struct audited_group *group = &reading->audit->groups.items[reading->group->number];
    REQUIRE(reading->audit->nodes->model,
            group->contents_index != reading->last_index || group->contents_print == print,
            "%s on node%d has other keys or values than its peers", reading->group->name,
            reading->node);
    group->contents_index = reading->last_index;
    group->contents_print = print;
}

static const struct ledger *ledger_of(const struct reading *reading)
{
    const struct archives *archives = reading->audit->nodes->archives;
    return archives != NULL ? archives_ledger(archives, reading->group->number) : NULL;
}

static void take_entry(const struct reading *reading, const struct log_entry *entry,
                       struct chain *payload, struct contents *contents)
{
    if (!reading->is_compacted) {
        compare(reading, entry->index, print_of(entry, payload));
        return;
    }
    if ((entry->kind != ENTRY_BATCH && entry->kind != ENTRY_PLACEHOLDER) ||
        entry->index > reading->last_index || entry->base_offset < reading->local_start)
        return;
    struct slice batch = chain_flatten(payload);
    if (entry->kind == ENTRY_PLACEHOLDER) {
        const struct ledger *ledger = ledger_of(reading);
        batch = ledger->batches.items[ledger_seek(ledger, entry->base_offset)].bytes;
    }
    REQUIRE(reading->audit->nodes->model, contents_add(contents, batch),
            "%s on node%d has a broken batch in entry %" PRIu64, reading->group->name,
            reading->node, entry->index);
}

static void take_archived_batch(void *contents, struct slice batch)
{
    CHECK(contents_add_visible(contents, batch));
}

/* The registry's topic has an archive and no ledger, so only its tails can be compared. */
static void take_archive(struct reading *reading, struct contents *contents)
{
    const struct partition *partition = CONTAINER_OF(reading->replica, struct partition, replica);
    reading->local_start = ledger_of(reading) != NULL ? partition_local_start(partition)
                                                      : partition->archive.local_start;
    reading->may_be_trimmed = ledger_of(reading) != NULL || partition->archive.manifest != NULL;
    if (ledger_of(reading) != NULL)
        visit_archived_batches(reading->audit->nodes->archives, ledger_of(reading),
                               reading->local_start, take_archived_batch, contents);
}

/* What some member has trimmed need not be healed. */
static bool is_needed(const struct reading *reading, uint64_t index)
{
    VECTOR_FOR_EACH (member, &reading->group->members)
        if (index < (*member)->start_index)
            return false;
    return true;
}

static void read_entries(struct fiber *fiber, struct reading *reading)
{
    struct log *log = reading->replica->log;
    const int64_t begun = sim_now(reading->audit->nodes->model->world);
    bool is_whole = true;
    AUTO(contents_free) struct contents contents = {0};
    if (reading->is_compacted)
        take_archive(reading, &contents);
    struct error error;
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, 64 * KIB);
    reader.salvages = true;
    uint64_t next_index = log_start(log).index;
    enum status status = log_reader_seek_index(&reader, next_index, &error);
    for (; status != STATUS_NOT_FOUND && next_index <= reading->last_index;
         status = log_reader_next(&reader, &error)) {
        AUTO(chain_free) struct chain payload = {0};
        if (status == STATUS_OK)
            status = log_reader_take(&reader, &payload, &error);
        REQUIRE(reading->audit->nodes->model, status != STATUS_IO, "%s", error.message);
        next_index = reader.at.index;
        is_whole &= status == STATUS_OK;
        if (status == STATUS_OK) {
            take_entry(reading, &reader.entry, &payload, &contents);
        } else if (status != STATUS_NOT_FOUND && is_needed(reading, next_index - 1)) {
            reading->audit->met_damage = true;
            (void)FAIL(&reading->audit->damage, status, "%s on node%d: %s", reading->group->name,
                       reading->node, error.message);
        }
    }
    REQUIRE(reading->audit->nodes->model,
            next_index > reading->last_index || next_index < log_start(log).index,
            "%s on node%d ends before entry %" PRIu64, reading->group->name, reading->node,
            next_index);
    /* A slow reader may pass a value and then miss its tombstone. */
    const int64_t duration = sim_now(reading->audit->nodes->model->world) - begun;
    /* Or it may have been overtaken by a trim. */
    is_whole &= !reading->may_be_trimmed || log_start(log).offset <= reading->local_start;
    if (reading->is_compacted && is_whole && duration < TOMBSTONE_MIN_RETENTION)
        compare_contents(reading, contents.print);
}

static void read_replica(struct fiber *fiber, void *argument)
{
    struct reading reading = *(struct reading *)argument;
    memory_free(argument);
    read_entries(fiber, &reading);
    reading.audit->reader_count--;
}

static void begin_reading(struct audit *audit, const struct simulated_node *node,
                          const struct replica *seen, bool is_compacted)
{
    /* In the replica's scope, so that the replica outlives the reader. */
    struct replica *replica = (struct replica *)seen;
    USE_ALLOCATOR(sim_shard_allocator(node->machine, replica->host->shard->index));
    struct reading *reading = NEW(struct reading);
    *reading = (struct reading){audit,
                                node->number,
                                replica,
                                audit->nodes->consensus.groups.items[replica->group],
                                replica->core.commit_index,
                                is_compacted};
    audit->reader_count++;
    fiber_spawn(&replica->scope, read_replica, reading);
}

void audit_begin(struct audit *audit)
{
    audit->met_damage = false;
    while (audit->groups.count < audit->nodes->consensus.groups.count)
        VECTOR_PUSH(&audit->groups, (struct audited_group){0});
    VECTOR_FOR_EACH (node, audit->nodes) {
        begin_reading(audit, node, cluster_controller_replica(node_view(node, 0)), false);
        for (uint32_t shard = 0; node_view(node, shard) != NULL; shard++) {
            const struct cluster *cluster = node_view(node, shard);
            for (const struct partition *partition = cluster_next_partition(cluster, NULL);
                 partition != NULL; partition = cluster_next_partition(cluster, partition))
                begin_reading(audit, node, &partition->replica, partition->settings.compacts);
        }
        sim_process_wake(node->machine);
    }
}

void audit_free(struct audit *audit)
{
    VECTOR_FOR_EACH (group, &audit->groups)
        VECTOR_FREE(&group->prints);
    VECTOR_FREE(&audit->groups);
}
