/* The chore that imports a registry through its API. Most rounds list only each subject's latest
 * version. A full one follows any news, and comes now and then for deletions and configs. */
#include "src/config/text.h"
#include "src/schema/importing.h"
#include "src/schema/subject_name.h"
#include "src/shadow/registry_client.h"

enum {
    PAGE_SIZE = 64
};

enum selection {
    LIST_LATEST,
    LIST_ALL,
    LIST_LIVE,
};

struct seen {
    struct imported_version version; /* without its content */
    bool is_live;
    struct link link;
};

struct import {
    struct outing *outing;
    struct registry_client client;
    struct registry_errand errand;
    struct import_outcome outcome;
    /* A registry from before contexts takes the wildcard for a prefix. */
    bool knows_contexts;
    struct map seen_by_key;
    struct list seen;
};

static enum status registry_failure(struct import *import)
{
    return FAIL(&import->outing->error, STATUS_INVALID, "%.*s",
                SLICE_PRINT(import->errand.message));
}

static enum status store(struct import *import, const struct imported_version *versions,
                         size_t count, enum import_effect effect)
{
    if (fiber_is_cancelled(import->outing->fiber))
        return FAIL(&import->outing->error, STATUS_CANCELLED, "the link is stopping");
    return registry_import(&import->errand, versions, count, effect, &import->outcome)
               ? STATUS_OK
               : registry_failure(import);
}

static enum status read_version(const json_t *item, struct arena *arena,
                                struct imported_version *version, struct error *error)
{
    const struct slice subject = json_slice_at(item, "subject");
    const int64_t number = json_integer_value(json_object_get(item, "version"));
    const int64_t id = json_integer_value(json_object_get(item, "id"));
    if (subject.size == 0 || !subject_name_is_sound(subject) || MIN(number, id) < 1 ||
        MAX(number, id) > INT32_MAX)
        return FAIL(error, STATUS_INVALID, "it lacks a sound subject, version or id");
    *version = (struct imported_version){subject_name_qualify(subject, DEFAULT_CONTEXT, arena),
                                         (int32_t)number, (int32_t)id};
    TRY(content_from_json(item, arena, &version->content, error));
    return version->content.text.size <= SCHEMA_TEXT_MAX
               ? STATUS_OK
               : FAIL(error, STATUS_TOO_LARGE, "a schema has more than %d bytes", SCHEMA_TEXT_MAX);
}

static void note_seen(struct import *import, const struct imported_version *version, bool is_live)
{
    struct arena *arena = &import->outing->arena;
    const struct slice key = arena_format(arena, "%d %d %.*s", version->number, version->id,
                                          SLICE_PRINT(version->subject));
    struct seen *seen = map_get(&import->seen_by_key, key);
    if (seen == NULL) {
        seen = ARENA_NEW(arena, struct seen);
        seen->version = (struct imported_version){arena_copy(arena, version->subject),
                                                  version->number, version->id};
        map_insert(&import->seen_by_key, key, seen);
        list_push(&import->seen, &seen->link);
    }
    seen->is_live |= is_live;
}

static enum status take_page(struct import *import, const json_t *page, enum selection selection)
{
    struct outing *outing = import->outing;
    const struct name_filters filters = outing->settings->import.subjects;
    AUTO(arena_free) struct arena arena = {0};
    struct imported_version *versions =
        ARENA_ARRAY(&arena, struct imported_version, json_array_size(page));
    size_t count = 0;
    for (size_t number = 0; number < json_array_size(page); number++) {
        const json_t *item = json_array_get(page, number);
        const struct slice subject = json_slice_at(item, "subject");
        if (filters.count > 0 && !filters_admit(filters, subject))
            continue;
        const enum status status = read_version(item, &arena, &versions[count], &outing->error);
        if (selection == LIST_ALL)
            outing_note(outing, status, "subject", subject);
        if (status == STATUS_OK && selection != LIST_LATEST)
            note_seen(import, &versions[count], selection == LIST_LIVE);
        count += status == STATUS_OK;
    }
    if (outing->arena.used > shard_memory_budget(outing->cluster->shard) / 8)
        return FAIL(&outing->error, STATUS_INVALID, "it has more schemas than --memory allows");
    return store(import, versions, count,
                 selection == LIST_ALL ? IMPORT_IF_MISSING : IMPORT_AS_LIVE);
}

/* A registry may cap its pages, so only an empty one is the last. */
static enum status list_versions(struct import *import, enum selection selection, size_t *count)
{
    static const char *const conditions[] = {"&latestOnly=true", "&deleted=true", ""};
    AUTO(json_drop) json_t *previous = NULL;
    *count = 0;
    for (size_t limit = PAGE_SIZE;;) {
        AUTO(writer_free) struct writer path = {0};
        AUTO(json_drop) json_t *page = NULL;
        write_format(&path, "/schemas?offset=%zu&limit=%zu%s%s", *count, limit,
                     conditions[selection],
                     import->knows_contexts ? "&subjectPrefix=%3A%2A%3A" : "");
        const enum status status = registry_client_get(&import->client, writer_slice(&path), &page);
        if (status == STATUS_TOO_LARGE && limit > 1) {
            limit /= 2;
            continue;
        }
        TRY(status);
        if (!json_is_array(page))
            return FAIL(&import->outing->error, STATUS_INVALID, "its list of schemas is no array");
        /* One that knows nothing of pages gives all of them each time. */
        if (json_array_size(page) == 0 || json_equal(page, previous))
            return STATUS_OK;
        TRY(take_page(import, page, selection));
        *count += json_array_size(page);
        json_decref(previous);
        previous = json_incref(page);
    }
}

static enum status list_first(struct import *import, enum selection selection)
{
    size_t count = 0;
    import->knows_contexts = true;
    TRY(list_versions(import, selection, &count));
    import->knows_contexts = count > 0;
    return count > 0 ? STATUS_OK : list_versions(import, selection, &count);
}

static enum status delete_the_rest(struct import *import)
{
    struct imported_version *versions =
        ARENA_ARRAY(&import->outing->arena, struct imported_version, import->seen.count);
    size_t count = 0;
    LIST_FOR_EACH (seen, &import->seen, const struct seen, link)
        if (!seen->is_live)
            versions[count++] = seen->version;
    return store(import, versions, count, IMPORT_AS_DELETED);
}

static enum status import_config(struct import *import, struct slice subject)
{
    AUTO(writer_free) struct writer path = {0};
    AUTO(json_drop) json_t *answer = NULL;
    write_format(&path, subject.size > 0 ? "/config/" : "/config");
    for (size_t place = 0; place < subject.size; place++) {
        const uint8_t byte = subject.data[place];
        const bool is_plain = byte != '.' && text_is_plain_name(slice_make(&byte, 1));
        write_format(&path, is_plain ? "%c" : "%%%02X", byte);
    }
    const enum status status = registry_client_get(&import->client, writer_slice(&path), &answer);
    if (status != STATUS_NOT_FOUND)
        TRY(status);
    struct subject_config config;
    TRY(config_from_json(answer, &config, &import->outing->error));
    return registry_import_config(&import->errand, subject, &config) ? STATUS_OK
                                                                     : registry_failure(import);
}

static enum status import_configs(struct import *import)
{
    struct slice last = SLICE_NULL;
    TRY(import_config(import, SLICE_LITERAL("")));
    LIST_FOR_EACH (seen, &import->seen, const struct seen, link) {
        if (!seen->is_live || slice_equal(seen->version.subject, last))
            continue;
        last = seen->version.subject;
        TRY(import_config(import, last));
    }
    return STATUS_OK;
}

/* What is deleted is what the first list has and the second lacks. The other order would take a new
 * version for a deleted one. */
static enum status import_all(struct import *import, struct desk *desk)
{
    const int64_t now = desk->shadow->shard->now;
    import->outcome = (struct import_outcome){0};
    desk->next_full_import = now;
    TRY(list_first(import, LIST_ALL));
    TRY(list_versions(import, LIST_LIVE, &(size_t){0}));
    const size_t count_before = import->outcome.changed_count;
    TRY(delete_the_rest(import));
    TRY(import_configs(import));
    /* A deletion shifts the pages, so a live version may have been missed. */
    if (import->outcome.changed_count == count_before && import->outcome.conflict_count == 0 &&
        import->outing->failure_count == 0)
        desk->next_full_import = now + desk->settings.import.full_interval_ms * MILLISECOND;
    return STATUS_OK;
}

static void import_free(struct import *import)
{
    registry_errand_end(&import->errand);
    registry_client_free(&import->client);
    map_free(&import->seen_by_key);
}

enum status import_round(struct chore *chore)
{
    struct outing *outing = &chore->outing;
    struct desk *desk = chore->desk;
    struct shard *shard = desk->shadow->shard;
    AUTO(import_free)
    struct import import = {
        outing,
        {outing},
        registry_errand_make(outing->fiber, desk->shadow->registry, &outing->arena),
        .seen_by_key.seed = shard_random(shard)};
    const bool is_due = shard->now >= desk->next_full_import || outing->link->is_promoting;
    if (!is_due)
        TRY(list_first(&import, LIST_LATEST));
    if (is_due || import.outcome.changed_count > 0)
        TRY(import_all(&import, desk));
    if (import.outcome.conflict_count > 0)
        return FAIL(&outing->error, STATUS_INVALID, "%s", import.outcome.first_conflict.message);
    return outing_sum_up(outing);
}
