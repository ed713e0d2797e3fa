#include "src/schema/deleting.h"

#include "src/schema/parsing.h"
#include "src/schema/settings.h"

struct deletion_order {
    struct slice subject;
    int32_t number;
    bool is_permanent;
    struct numbers deleted;
};

const struct shelved_subject *expect_subject(struct registry_errand *errand,
                                             const struct schema_shelf *shelf, struct slice name,
                                             bool with_deleted)
{
    const struct shelved_subject *subject = shelf_subject(shelf, name);
    if (subject_latest(subject, with_deleted) != NULL)
        return subject;
    (void)errand_fail(errand, REGISTRY_NO_SUBJECT, "Subject '%.*s' not found.", SLICE_PRINT(name));
    return NULL;
}

const struct shelved_version *expect_version(struct registry_errand *errand,
                                             const struct schema_shelf *shelf, struct slice name,
                                             int32_t number, bool with_deleted)
{
    const struct shelved_subject *subject = expect_subject(errand, shelf, name, with_deleted);
    if (subject == NULL)
        return NULL;
    const struct shelved_version *version =
        number == VERSION_LATEST ? subject_latest(subject, false) ?: subject_latest(subject, true)
                                 : subject_version(subject, number);
    if (version != NULL && (with_deleted || !version->is_deleted))
        return version;
    (void)errand_fail(errand, REGISTRY_NO_VERSION, "Version %d not found.", number);
    return NULL;
}

bool schema_refers_to(const struct schema_shelf *shelf, const struct shelved_schema *schema,
                      const struct shelved_version *version)
{
    VECTOR_FOR_EACH (reference, &schema->content.references)
        if (reference->version == version->number &&
            reference_follow(shelf, schema->context->name, reference) == version)
            return true;
    return false;
}

static bool is_doomed(const struct deletion_order *deletion, const struct shelved_version *version)
{
    return slice_equal(version->subject->name, deletion->subject) &&
           (deletion->number == 0 || version->number == deletion->deleted.items[0]);
}

/* A schema that is deleted softly is still served by its id, so it still needs what it refers to.
 */
static bool stays(const struct deletion_order *deletion, const struct shelved_schema *schema)
{
    LIST_FOR_EACH (version, &schema->versions, struct shelved_version, link)
        if (!is_doomed(deletion, version) && (deletion->is_permanent || !version->is_deleted))
            return true;
    return false;
}

static bool check_unreferenced(struct registry_errand *errand, const struct schema_shelf *shelf,
                               const struct deletion_order *deletion)
{
    LIST_FOR_EACH (schema, &shelf->referrers, struct shelved_schema, referrer) {
        VECTOR_FOR_EACH (reference, &schema->content.references) {
            const struct shelved_version *target =
                reference_follow(shelf, schema->context->name, reference);
            if (target != NULL && is_doomed(deletion, target) && stays(deletion, schema))
                return errand_fail(errand, REGISTRY_REFERENCED,
                                   "One or more references exist to the schema "
                                   "{subject=%.*s,version=%d}, such as from the schema with id %d.",
                                   SLICE_PRINT(deletion->subject), target->number, schema->id);
            (void)!effort_spend(&errand->effort, 1);
        }
    }
    return true;
}

static bool choose_one(struct registry_errand *errand, const struct schema_shelf *shelf,
                       struct deletion_order *deletion)
{
    const struct shelved_version *version =
        expect_version(errand, shelf, deletion->subject, deletion->number, true);
    if (version == NULL)
        return false;
    if (version->is_deleted && !deletion->is_permanent)
        return errand_fail(
            errand, REGISTRY_VERSION_DELETED,
            "Subject '%.*s' Version %d was soft deleted. Set permanent=true to delete permanently",
            SLICE_PRINT(deletion->subject), version->number);
    if (!version->is_deleted && deletion->is_permanent)
        return errand_fail(
            errand, REGISTRY_VERSION_NOT_DELETED,
            "Subject '%.*s' Version %d was not deleted first before being permanently deleted",
            SLICE_PRINT(deletion->subject), version->number);
    deletion->deleted.items[deletion->deleted.count++] = version->number;
    return true;
}

static bool choose_all(struct registry_errand *errand, const struct shelved_subject *subject,
                       struct deletion_order *deletion)
{
    const bool is_live = subject_latest(subject, false) != NULL;
    if (!is_live && !deletion->is_permanent)
        return errand_fail(
            errand, REGISTRY_SUBJECT_DELETED,
            "Subject '%.*s' was soft deleted. Set permanent=true to delete permanently",
            SLICE_PRINT(subject->name));
    if (is_live && deletion->is_permanent)
        return errand_fail(errand, REGISTRY_SUBJECT_NOT_DELETED,
                           "Subject '%.*s' was not deleted first before being permanently deleted",
                           SLICE_PRINT(subject->name));
    VECTOR_FOR_EACH (version, &subject->versions)
        if ((*version)->is_deleted == deletion->is_permanent)
            deletion->deleted.items[deletion->deleted.count++] = (*version)->number;
    return true;
}

static void delete_softly(const struct shelved_subject *subject,
                          const struct deletion_order *deletion, struct changes *changes)
{
    const struct shelved_version *last = subject_version(subject, VECTOR_LAST(&deletion->deleted));
    /* It replaces the record of any earlier deletion, so it must reach as far. */
    if (deletion->number == 0)
        record_subject_deletion(changes, subject->name, VECTOR_LAST(&subject->versions)->number);
    else
        record_version(changes, subject->name, last->number, true, last->schema->id,
                       &last->schema->content);
    VECTOR_FOR_EACH (version, &subject->versions)
        if (!(*version)->is_deleted && !is_doomed(deletion, *version))
            return;
    /* A subject's settings go with its last version. */
    if (subject->config.is_set)
        record_config(changes, subject->name, &(struct subject_config){0});
    if (subject->mode != MODE_UNSET)
        record_mode(changes, subject->name, MODE_UNSET);
}

static void delete_for_good(const struct shelved_subject *subject,
                            const struct deletion_order *deletion, struct changes *changes)
{
    record_max_id(changes, subject->versions.items[0]->schema->context);
    VECTOR_FOR_EACH (number, &deletion->deleted)
        record_version(changes, subject->name, *number, true, 0, NULL);
    if (deletion->deleted.count == subject->versions.count)
        record_subject_deletion(changes, subject->name, 0);
}

static bool decide(struct registry_errand *errand, const struct schema_shelf *shelf,
                   struct changes *changes, void *context)
{
    struct deletion_order *deletion = context;
    const struct shelved_subject *subject = expect_subject(errand, shelf, deletion->subject, true);
    if (subject == NULL || !check_is_writable(errand, shelf, deletion->subject))
        return false;
    deletion->deleted =
        (struct numbers){ARENA_ARRAY(errand->arena, int32_t, subject->versions.count)};
    if (!(deletion->number == 0 ? choose_all(errand, subject, deletion)
                                : choose_one(errand, shelf, deletion)) ||
        !check_unreferenced(errand, shelf, deletion))
        return false;
    (deletion->is_permanent ? delete_for_good : delete_softly)(subject, deletion, changes);
    return true;
}

bool registry_delete(struct registry_errand *errand, struct slice subject, int32_t number,
                     bool is_permanent, struct numbers *deleted)
{
    struct deletion_order deletion = {subject, number, is_permanent};
    if (!registry_change(errand, decide, &deletion))
        return false;
    if (is_permanent)
        registry_outwait_glances(errand);
    *deleted = deletion.deleted;
    return true;
}
