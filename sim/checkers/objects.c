/* The rules for objects: none changes, none goes while it is live, and none stays for no reason. */
#include <inttypes.h>

#include "sim/catalog/catalog.h"
#include "sim/checkers/archives.h"

static struct archives *archives_of(struct object_watcher *watcher)
{
    return CONTAINER_OF(watcher, struct archives, watcher);
}

struct object_note *note_of(const struct archives *archives, struct stored_object *object)
{
    if (object->note == NULL)
        object->note = ARENA_NEW(&archives->model->arena, struct object_note);
    return object->note;
}

/* The registry's topic uploads too, but is no client's and has no ledger. */
static struct parsed_key watched_key(const struct archives *archives,
                                     const struct stored_object *object)
{
    const struct parsed_key key = parse_key(object->key);
    return key.kind != KEY_BUNDLE && uuid_equal(key.archive.id, archives->schemas_topic)
               ? (struct parsed_key){KEY_OTHER}
               : key;
}

static struct watched_archive *archive_of(const struct archives *archives,
                                          const struct stored_object *object)
{
    struct watched_archive *archive =
        archives_find(archives, watched_key(archives, object).archive);
    REQUIRE(archives->model, archive != NULL, "%s belongs to no partition", object->key.data);
    return archive;
}

static void check_unchanged(struct object_watcher *watcher, struct stored_object *object,
                            struct slice bytes)
{
    /* sim/catalog has the rules for a table's versions and its hint. */
    const bool is_version = slice_has_prefix(object->key, SLICE_LITERAL(TABLES_PREFIX)) &&
                            (strstr((const char *)object->key.data, "/metadata/v") != NULL);
    REQUIRE(archives_of(watcher)->model,
            is_version || slice_is_null(object->bytes) || slice_equal(object->bytes, bytes),
            "%s is written again with other bytes", object->key.data);
}

static void note_stored(struct object_watcher *watcher, struct stored_object *object)
{
    struct archives *archives = archives_of(watcher);
    if (watched_key(archives, object).kind == KEY_HEAD)
        take_head(archives, archive_of(archives, object), object);
}

/* NULL when no partition needs the bundle. */
static const struct ledger *find_user(const struct object_note *note)
{
    for (const struct bundle_use *use = note->uses; use != NULL; use = use->next)
        if (use->ledger->group->exists &&
            use->end > MAX(use->ledger->start, use->ledger->local_start))
            return use->ledger;
    return NULL;
}

static bool is_newest_head(const struct watched_archive *archive, struct slice key)
{
    AUTO(arena_free) struct arena arena = {0};
    return archive->head != NULL &&
           slice_equal(key, format_head_key(&arena, archive->name, archive->head->revision));
}

/* Who needs the object, or NULL. */
static const char *find_need(const struct archives *archives, struct stored_object *object)
{
    const struct object_note *note = note_of(archives, object);
    const struct parsed_key key = watched_key(archives, object);
    if (key.kind <= KEY_DESCRIPTOR)
        return NULL;
    if (key.kind == KEY_BUNDLE)
        return find_user(note) != NULL ? find_user(note)->group->name : NULL;
    const struct watched_archive *archive = archive_of(archives, object);
    if (archive_is_doomed(archive))
        return NULL;
    if (key.kind == KEY_HEAD)
        return is_newest_head(archive, object->key) ? "a restore" : NULL;
    if (note->committed_in != NULL && note->committed_in == archive->owner->manifest &&
        archive->owner->group->exists)
        return archive->owner->group->name;
    return archive->head != NULL && note->published_in == archive->head ? "the newest head" : NULL;
}

static void check_not_live(struct object_watcher *watcher, struct stored_object *object)
{
    const struct archives *archives = archives_of(watcher);
    sim_trace(archives->model->world, "bucket: %s is deleted", object->key.data);
    const char *need = find_need(archives, object);
    REQUIRE(archives->model, need == NULL, "%s is deleted while %s needs it", object->key.data,
            need);
}

const struct object_watcher object_rules = {check_unchanged, note_stored, check_not_live};

static bool must_upload(const struct model *model, const struct model_topic *topic)
{
    const int64_t now = sim_now(model->world);
    return !history_allows(&topic->modes, MODE_LOCAL, now) &&
           !history_allows(&topic->modes, MODE_UNSET, now);
}

static uint64_t revision_of(const struct stored_manifest *manifest)
{
    return manifest != NULL ? manifest->revision : 0;
}

static enum status check_ledger_at_rest(const struct ledger *ledger, struct error *error)
{
    const struct stored_manifest *manifest = ledger->manifest;
    const char *name = ledger->group->name;
    const int64_t uploaded = MAX(manifest != NULL ? manifest->end : 0, ledger->start);
    if (must_upload(ledger->model, ledger->group->partition->topic) && uploaded < ledger->end)
        return FAIL(error, STATUS_INVALID, "%s does not upload offset %" PRId64, name, uploaded);
    if (manifest != NULL && manifest->parts.count > 0 && manifest->start < ledger->start)
        return FAIL(error, STATUS_INVALID, "%s keeps offset %" PRId64 " in its archive", name,
                    manifest->start);
    if (revision_of(manifest) != revision_of(ledger->archive->head))
        return FAIL(error, STATUS_INVALID,
                    "%s has revision %" PRIu64 ", and the newest head is %" PRIu64, name,
                    revision_of(manifest), revision_of(ledger->archive->head));
    return STATUS_OK;
}

/* Nobody looks after the archive of a topic that was deleted without its objects. */
static bool is_abandoned(const struct archives *archives, const struct stored_object *object)
{
    const struct watched_archive *archive = archive_of(archives, object);
    return !archive->owner->group->exists && !archive_is_doomed(archive);
}

static bool is_purged(const struct model *model, struct uuid archive)
{
    for (size_t number = 0; number < model->topic_count; number++)
        if (uuid_equal(model->topics[number].placed_id, archive))
            return model_archive_is_doomed(model, &model->topics[number]);
    return false;
}

int64_t archives_count_dropped(const struct archives *archives)
{
    int64_t count = 0;
    VECTOR_FOR_EACH (ledger, &archives->ledgers)
        count += *ledger != NULL ? (*ledger)->start : 0;
    return count;
}

enum status check_archives_at_rest(const struct archives *archives, struct error *error)
{
    VECTOR_FOR_EACH (ledger, &archives->ledgers)
        if (*ledger != NULL && (*ledger)->group->exists)
            TRY(check_ledger_at_rest(*ledger, error));
    VECTOR_FOR_EACH (object, &archives->objects->present) {
        const struct parsed_key key = watched_key(archives, *object);
        if (key.kind == KEY_DESCRIPTOR && is_purged(archives->model, key.archive.id))
            return FAIL(error, STATUS_INVALID, "%s outlasts its topic", (*object)->key.data);
        if (key.kind <= KEY_DESCRIPTOR)
            continue;
        const char *need = find_need(archives, *object);
        if (key.kind == KEY_BUNDLE || (need == NULL && !is_abandoned(archives, *object)))
            return FAIL(error, STATUS_INVALID, "%s stays, and %s needs it", (*object)->key.data,
                        need != NULL ? need : "nobody");
    }
    return STATUS_OK;
}
