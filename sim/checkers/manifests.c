/* The rules for manifests, as they are committed and as they are published. */
#include <inttypes.h>

#include "sim/checkers/archives.h"

/* Goes through the parts that a manifest reaches, and marks them. */
struct walk {
    const struct archives *archives;
    const struct ledger *ledger;
    const struct stored_manifest *manifest;
    void (*visit)(struct walk *walk, const struct listed_part *part, struct stored_object *object);
    int64_t offset;
    uint64_t size;
    uint64_t segment_count;
};

static struct stored_object *find_part(const struct walk *walk, const struct listed_part *part)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct slice key = format_part_key(&arena, walk->ledger->archive->name, part);
    struct stored_object *object = objects_find(walk->archives->objects, key);
    LEDGER_RULE(walk->ledger, object != NULL,
                "has %s in revision %" PRIu64 ", and never uploaded it", key.data,
                walk->manifest->revision);
    return object;
}

static void walk_parts(struct walk *walk, listed_parts parts)
{
    VECTOR_FOR_EACH (part, &parts) {
        if (part->end <= walk->manifest->start)
            continue;
        LEDGER_RULE(walk->ledger,
                    MAX(part->start, walk->manifest->start) == walk->offset &&
                        part->revision <= walk->manifest->revision,
                    "has a gap, an overlap or too new a part at offset %" PRId64, walk->offset);
        struct stored_object *object = find_part(walk, part);
        struct object_note *note = note_of(walk->archives, object);
        walk->visit(walk, part, object);
        if (part->level == 0) {
            walk->offset = part->end;
            walk->size += part->size;
            walk->segment_count++;
            continue;
        }
        LEDGER_RULE(walk->ledger,
                    note->parts.count > 0 || parse_page(&walk->archives->model->arena,
                                                        object->bytes, part, &note->parts),
                    "has the broken page %s", object->key.data);
        walk_parts(walk, note->parts);
    }
}

static void walk_manifest(struct walk *walk)
{
    const struct stored_manifest *manifest = walk->manifest;
    walk->offset = manifest->start;
    walk_parts(walk, manifest->parts);
    LEDGER_RULE(walk->ledger,
                walk->offset == manifest->end && walk->size == manifest->size &&
                    walk->segment_count == manifest->segment_count,
                "misstates the end, the size or the segments of revision %" PRIu64,
                manifest->revision);
}

static void require_present(const struct walk *walk, const struct stored_object *object,
                            const char *verb)
{
    LEDGER_RULE(walk->ledger, object->exists || archive_is_doomed(walk->ledger->archive),
                "%s revision %" PRIu64 " with %s, which is deleted", verb, walk->manifest->revision,
                object->key.data);
}

static void mark_committed(struct walk *walk, const struct listed_part *part,
                           struct stored_object *object)
{
    const struct ledger *ledger = walk->ledger;
    struct object_note *note = note_of(walk->archives, object);
    /* A former owner's manifests keep nothing alive. */
    if (ledger == ledger->archive->owner) {
        require_present(walk, object, "commits");
        note->committed_in = walk->manifest;
    }
    if (part->level == 0 && !note->was_checked)
        check_segment(walk->archives, ledger, part, object);
    note->was_checked = true;
    VECTOR_FOR_EACH (place, &note->records)
        ledger->records.items[*place].held_by = walk->manifest;
}

static void mark_published(struct walk *walk, const struct listed_part *part,
                           struct stored_object *object)
{
    (void)part;
    require_present(walk, object, "publishes");
    note_of(walk->archives, object)->published_in = walk->manifest;
}

static const struct known_manifest *find_known(const struct watched_archive *archive,
                                               const struct stored_manifest *manifest)
{
    VECTOR_FOR_EACH (known, &archive->manifests)
        if (known->manifest->revision == manifest->revision &&
            slice_equal(known->manifest->bytes, manifest->bytes))
            return known;
    return NULL;
}

static void check_progress(const struct ledger *ledger, const struct stored_manifest *old,
                           const struct stored_manifest *new)
{
    LEDGER_RULE(ledger,
                old == NULL || (new->revision > old->revision &&new->start >=
                                old->start &&new->end >= old->end),
                "goes from revision %" PRIu64 " with the offsets %" PRId64 " up to %" PRId64
                " back to revision %" PRIu64 " with %" PRId64 " up to %" PRId64,
                old->revision, old->start, old->end, new->revision, new->start, new->end);
}

static void inherit(struct ledger *ledger, const struct known_manifest *source)
{
    struct model_partition *partition = ledger->group->partition;
    ledger->start = MAX(ledger->start, source->manifest->start);
    ledger_inherit(ledger, source->ledger, source->manifest->end);
    partition->deletable_end = MAX(partition->deletable_end, ledger->start);
}

static bool was_published(const struct archives *archives, const struct watched_archive *archive,
                          const struct stored_manifest *manifest)
{
    AUTO(arena_free) struct arena arena = {0};
    return objects_find(archives->objects,
                        format_head_key(&arena, archive->name, manifest->revision)) != NULL;
}

static void follow_origin(const struct archives *archives, struct ledger *ledger)
{
    if (ledger->manifest->revision == 0 && ledger->manifest->end == 0)
        return;
    const struct known_manifest *source = find_known(ledger->archive, ledger->manifest);
    LEDGER_RULE(ledger,
                source != NULL && was_published(archives, ledger->archive, ledger->manifest),
                "follows to revision %" PRIu64 ", which its origin never published",
                ledger->manifest->revision);
    inherit(ledger, source);
}

static void adopt(const struct archives *archives, struct ledger *ledger)
{
    const struct stored_manifest *manifest = ledger->manifest;
    const struct known_manifest *source = NULL;
    VECTOR_FOR_EACH (known, &ledger->archive->manifests)
        if (known->manifest->revision >= ledger->least_revision &&
            known->manifest->start == manifest->start && known->manifest->end == manifest->end &&
            was_published(archives, ledger->archive, known->manifest))
            source = known;
    /* A leader may not have heard yet that its topic is deleted, and its archive with it. */
    const bool may_be_empty = ledger->least_revision == 0 || !ledger->group->exists;
    LEDGER_RULE(ledger, source != NULL || (may_be_empty && manifest->end == 0),
                "is restored with the offsets %" PRId64 " up to %" PRId64
                ", which is not what revision %" PRIu64 " or a later head has",
                manifest->start, manifest->end, ledger->least_revision);
    if (source != NULL)
        inherit(ledger, source);
}

void take_committed_manifest(struct archives *archives, struct ledger *ledger,
                             const struct stored_manifest *manifest)
{
    const struct model_topic *topic = ledger->group->partition->topic;
    sim_trace(archives->model->world,
              "%s commits revision %" PRIu64 " with the offsets %" PRId64 " up to %" PRId64,
              ledger->group->name, manifest->revision, manifest->start, manifest->end);
    check_progress(ledger, ledger->manifest, manifest);
    const bool is_adoption = topic->origin != NULL && ledger->manifest == NULL;
    ledger->manifest = manifest;
    if (topic->is_read_replica) {
        follow_origin(archives, ledger);
        return;
    }
    if (is_adoption)
        adopt(archives, ledger);
    LEDGER_RULE(ledger, manifest->end <= ledger->end,
                "archives offset %" PRId64 ", which is not committed", manifest->end - 1);
    /* Retention moves the start in this way, and the model says whether it may. */
    if (manifest->start > ledger->start)
        check_log_start(archives->model, ledger->group->partition, (struct bounds){0},
                        manifest->start);
    ledger->start = MAX(ledger->start, manifest->start);
    VECTOR_PUSH(&ledger->archive->manifests, (struct known_manifest){manifest, ledger});
    walk_manifest(&(struct walk){archives, ledger, manifest, mark_committed});
    if (topic->compacts)
        check_archived_table(ledger);
}

void take_head(struct archives *archives, struct watched_archive *archive,
               const struct stored_object *object)
{
    struct arena *arena = &archives->model->arena;
    const struct stored_manifest *head = parse_head(arena, object->bytes, archive->name);
    REQUIRE(archives->model,
            head != NULL &&
                slice_equal(object->key, format_head_key(arena, archive->name, head->revision)),
            "%s is broken, or holds another revision than it names", object->key.data);
    const struct known_manifest *known = find_known(archive, head);
    LEDGER_RULE(archive->owner, known != NULL, "publishes revision %" PRIu64 " before its commit",
                head->revision);
    /* An older one that lands late sorts behind, and harms nobody. */
    if (archive->head != NULL && head->revision <= archive->head->revision)
        return;
    if (archive->head != NULL && uuid_equal(head->owner, archive->head->owner))
        check_progress(known->ledger, archive->head, head);
    archive->head = known->manifest;
    walk_manifest(&(struct walk){archives, known->ledger, archive->head, mark_published});
}

struct batch_walk {
    struct walk walk;
    int64_t end;
    void (*visit)(void *context, struct slice batch);
    void *context;
};

static void visit_batches(struct walk *walk, const struct listed_part *part,
                          struct stored_object *object)
{
    const struct batch_walk *wanted = CONTAINER_OF(walk, struct batch_walk, walk);
    AUTO(arena_free) struct arena arena = {0};
    struct stored_segment segment;
    if (part->level > 0 || !parse_segment(&arena, object->bytes, part, &segment))
        return;
    for (struct slice batch; batch_next(&segment.batches, &batch, NULL) == STATUS_OK;) {
        const int64_t offset = batch_header_load(batch.data).base_offset;
        if (offset < wanted->end &&
            walk->ledger->batches.items[ledger_seek(walk->ledger, offset)].outcome ==
                OUTCOME_VISIBLE)
            wanted->visit(wanted->context, batch);
    }
}

void visit_archived_batches(const struct archives *archives, const struct ledger *ledger,
                            int64_t end, void (*visit)(void *context, struct slice batch),
                            void *context)
{
    struct batch_walk wanted = {
        {archives, ledger, ledger->manifest, visit_batches}, end, visit, context};
    if (ledger->manifest != NULL)
        walk_manifest(&wanted.walk);
}
