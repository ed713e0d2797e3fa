/* Feeds the ledgers, and has the rules for placeholders and for what replicas may trim. */
#include "sim/checkers/archives.h"

#include <inttypes.h>

#include "sim/checkers/copies.h"
#include "sim/machine/machine.h"
#include "src/base/crc32c.h"

static struct archives *watchers[2];

void archives_start(struct archives *archives, struct consensus *consensus, struct objects *objects)
{
    *archives = (struct archives){object_rules, consensus->model, consensus, objects};
    if (objects != NULL)
        objects->watcher = &archives->watcher;
    watchers[archives->model->is_second] = archives;
}

void archives_free(struct archives *archives)
{
    VECTOR_FOR_EACH (ledger, &archives->ledgers)
        if (*ledger != NULL)
            ledger_free(*ledger);
    VECTOR_FOR_EACH (archive, &archives->items)
        VECTOR_FREE(&(*archive)->manifests);
    VECTOR_FREE(&archives->ledgers);
    VECTOR_FREE(&archives->items);
    watchers[0] = watchers[1] = NULL;
}

struct ledger *archives_ledger(const struct archives *archives, uint64_t group)
{
    return group < archives->ledgers.count ? archives->ledgers.items[group] : NULL;
}

struct watched_archive *archives_find(const struct archives *archives, struct archive_name name)
{
    VECTOR_FOR_EACH (archive, &archives->items)
        if (uuid_equal((*archive)->name.id, name.id) &&
            (*archive)->name.partition == name.partition)
            return *archive;
    return NULL;
}

bool archive_is_doomed(const struct watched_archive *archive)
{
    return model_archive_is_doomed(archive->owner->model, archive->owner->group->partition->topic);
}

static void attach_archive(struct archives *archives, struct ledger *ledger)
{
    const struct model_partition *partition = ledger->group->partition;
    const struct archive_name name = {model_archive_id(partition->topic), partition->index};
    ledger->archive = archives_find(archives, name);
    if (ledger->archive == NULL) {
        ledger->archive = ARENA_NEW(&archives->model->arena, struct watched_archive);
        *ledger->archive = (struct watched_archive){name, ledger};
        VECTOR_PUSH(&archives->items, ledger->archive);
    }
    if (partition->topic->is_read_replica)
        return;
    ledger->least_revision = ledger->archive->head != NULL ? ledger->archive->head->revision : 0;
    if (partition->topic->number > ledger->archive->owner->group->partition->topic->number ||
        ledger->archive->owner->group->partition->topic->is_read_replica)
        ledger->archive->owner = ledger;
}

static struct ledger *open_ledger(struct archives *archives, struct group_state *group)
{
    while (archives->ledgers.count <= group->number)
        VECTOR_PUSH(&archives->ledgers, NULL);
    struct ledger **ledger = &archives->ledgers.items[group->number];
    if (*ledger == NULL) {
        *ledger = NEW(struct ledger);
        **ledger = (struct ledger){archives->model, group};
        group->partition->ledger = *ledger;
        attach_archive(archives, *ledger);
    }
    return *ledger;
}

static struct stored_object *find_bundle(const struct archives *archives,
                                         const struct ledger *ledger,
                                         const struct proposal *placeholder,
                                         struct stored_pointer *pointer)
{
    const int64_t offset = placeholder->entry.base_offset;
    LEDGER_RULE(ledger, parse_placeholder(&archives->model->arena, placeholder->payload, pointer),
                "has a broken placeholder at offset %" PRId64, offset);
    struct stored_object *bundle = objects_find(archives->objects, pointer->bundle_key);
    LEDGER_RULE(ledger, bundle != NULL, "gives out offset %" PRId64 " before %s is in the bucket",
                offset, pointer->bundle_key.data);
    return bundle;
}

static bool is_second_running(void)
{
    if (watchers[1] == NULL)
        return false;
    const struct model *model = watchers[1]->model;
    const char *host = sim_machine_name(sim_running_machine(model->world));
    for (size_t node = 0; node < model->node_count; node++)
        if (strcmp(host, model->hosts[node]) == 0)
            return true;
    return false;
}

void real_log_append(struct log *log, struct log_entry *entry, struct slice head,
                     struct slice body) __asm__("__real_log_append");
void watched_log_append(struct log *log, struct log_entry *entry, struct slice head,
                        struct slice body) __asm__("__wrap_log_append");

/* The linker puts this in the place of log_append. A look after the turn could need the disk. */
void watched_log_append(struct log *log, struct log_entry *entry, struct slice head,
                        struct slice body)
{
    real_log_append(log, entry, head, body);
    struct archives *watching = watchers[is_second_running()];
    if (watching == NULL)
        return;
    USE_HOST_MEMORY();
    struct group_state *group = consensus_group(watching->consensus, log_group(log));
    if (group->partition == NULL)
        return;
    struct ledger *ledger = open_ledger(watching, group);
    if (ledger_propose(ledger, entry, head, body) && entry->kind == ENTRY_PLACEHOLDER)
        find_bundle(watching, ledger, &VECTOR_LAST(&ledger->proposals),
                    &(struct stored_pointer){0});
}

static void take_placeholder(struct archives *archives, struct ledger *ledger,
                             const struct proposal *placeholder)
{
    struct stored_pointer pointer;
    struct stored_object *bundle = find_bundle(archives, ledger, placeholder, &pointer);
    const struct batch_header header = batch_header_load(placeholder->payload.data);
    LEDGER_RULE(ledger,
                pointer.stamp >= ledger->fence && (bundle->exists || !ledger->group->exists),
                "commits at offset %" PRId64 " a placeholder for %s, which is %s",
                header.base_offset, bundle->key.data, bundle->exists ? "fenced off" : "gone");
    const size_t size = batch_size(&header);
    struct object_note *note = note_of(archives, bundle);
    LEDGER_RULE(ledger,
                pointer.bundle_size == bundle->bytes.size &&
                    pointer.position + size - BATCH_HEADER_SIZE <= bundle->bytes.size &&
                    (note->uses != NULL || pointer.bundle_checksum == crc32c(bundle->bytes)),
                "misdescribes %s", bundle->key.data);
    uint8_t *batch = arena_allocate(&archives->model->arena, size);
    memcpy(batch, placeholder->payload.data, BATCH_HEADER_SIZE);
    memcpy(batch + BATCH_HEADER_SIZE, bundle->bytes.data + pointer.position,
           size - BATCH_HEADER_SIZE);
    LEDGER_RULE(ledger, batch_checksum_matches(slice_make(batch, size)),
                "points at the wrong bytes for offset %" PRId64, header.base_offset);
    ledger_add_batch(ledger, slice_make(batch, size));
    struct bundle_use *use = ARENA_NEW(&archives->model->arena, struct bundle_use);
    *use = (struct bundle_use){ledger, ledger->end, note->uses};
    note->uses = use;
}

static void take_archive_entry(struct archives *archives, struct ledger *ledger,
                               const struct proposal *committed)
{
    const struct stored_manifest *manifest =
        parse_archive_entry(&archives->model->arena, committed->payload);
    LEDGER_RULE(ledger, manifest != NULL, "commits a broken manifest in entry %" PRIu64,
                committed->entry.index);
    ledger->local_start = MAX(ledger->local_start, parse_decision(committed->payload));
    if (ledger->manifest == NULL || !slice_equal(manifest->bytes, ledger->manifest->bytes))
        take_committed_manifest(archives, ledger, manifest);
    LEDGER_RULE(ledger, committed->entry.base_offset == ledger->end,
                "moves its end from %" PRId64 " to %" PRId64, ledger->end,
                committed->entry.base_offset);
}

static void take_table_entry(struct ledger *ledger, int64_t offset)
{
    const struct table_plan *plan = &ledger->group->partition->topic->table;
    const bool has_all = plan->backfills || !plan->begins_late;
    if (!ledger->has_table) {
        LEDGER_RULE(ledger,
                    plan->is_wanted &&
                        (has_all ? offset <= ledger->start : offset == ledger->end) &&
                        (plan->begins_late || offset == 0),
                    "begins its table at offset %" PRId64, offset);
        ledger->has_table = true;
        ledger->table_start = offset;
        ledger->table_duty_start = MAX(offset, ledger->start);
    }
    ledger->table_offset = MAX(ledger->table_offset, offset);
}

static void take_entry(struct archives *archives, struct ledger *ledger,
                       const struct proposal *committed)
{
    const uint8_t kind = committed->entry.kind;
    if (kind == ENTRY_BATCH)
        ledger_add_batch(ledger, committed->payload);
    else if (kind == ENTRY_PLACEHOLDER)
        take_placeholder(archives, ledger, committed);
    else if (kind == ENTRY_LOG_START)
        ledger->start = MAX(ledger->start, parse_decision(committed->payload));
    else if (kind == ENTRY_FENCE)
        ledger->fence = MAX(ledger->fence, parse_decision(committed->payload));
    else if (kind == ENTRY_COMPACTED)
        check_removable_tombstones(ledger, parse_decision(committed->payload));
    else if (kind == ENTRY_TABLE)
        take_table_entry(ledger, parse_decision(committed->payload));
    else if (kind == ENTRY_ARCHIVE)
        take_archive_entry(archives, ledger, committed);
}

static void take_next(struct archives *archives, struct ledger *ledger, uint64_t term)
{
    const struct bounds before = {ledger->start, ledger->end};
    const struct proposal committed = ledger_take_next(ledger, term);
    take_entry(archives, ledger, &committed);
    if (archives->model->peer != NULL)
        copies_check_entry(ledger, &committed, before);
}

/* What a leader commits in its last turn, a standby may copy, and no later look may find. */
static void take_last_commits(struct archives *archives, const struct partition *partition)
{
    USE_HOST_MEMORY();
    const struct raft_core *core = &partition->replica.core;
    struct ledger *ledger = archives_ledger(archives, partition->group);
    if (ledger == NULL || core->role != RAFT_LEADER ||
        topic_is_copy(ledger->group->partition->topic))
        return;
    while (ledger->index < core->commit_index &&
           ledger_is_proposed(ledger, ledger->index + 1, core->term))
        take_next(archives, ledger, core->term);
}

void real_partition_close(struct fiber *fiber,
                          struct partition *partition) __asm__("__real_partition_close");
void watched_partition_close(struct fiber *fiber,
                             struct partition *partition) __asm__("__wrap_partition_close");

void watched_partition_close(struct fiber *fiber, struct partition *partition)
{
    struct archives *watching = watchers[is_second_running()];
    if (watching != NULL && watching->model->peer != NULL)
        take_last_commits(watching, partition);
    real_partition_close(fiber, partition);
}

static void check_trimming(const struct ledger *ledger, int32_t node,
                           const struct partition *partition)
{
    const struct stored_manifest *manifest = ledger->manifest;
    const int64_t trimmed = partition_local_start(partition);
    LEDGER_RULE(ledger, trimmed <= MAX(ledger->start, manifest != NULL ? manifest->end : 0),
                "on node%d has given up the offsets from %" PRId64 " up to %" PRId64
                ", and not all are uploaded",
                node, ledger->start, trimmed);
}

void archives_observe(struct archives *archives, int32_t node, const struct cluster *cluster)
{
    const struct topic *schemas = image_find_topic(cluster->image, SLICE_LITERAL(SCHEMAS_TOPIC));
    if (schemas != NULL)
        archives->schemas_topic = schemas->id;
    for (const struct partition *partition = cluster_next_partition(cluster, NULL);
         partition != NULL; partition = cluster_next_partition(cluster, partition)) {
        struct ledger *ledger = archives_ledger(archives, partition->group);
        if (ledger == NULL)
            continue;
        while (ledger->index < ledger->group->commit_index)
            take_next(archives, ledger, group_committed_term(ledger->group, ledger->index + 1));
        check_trimming(ledger, node, partition);
    }
    copies_check_states(archives->model);
}
