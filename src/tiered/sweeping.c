/* Deletes what the archive no longer holds, and what never entered it.
 *
 * A part can enter only in the revision that its name bears. So one that a manifest of that
 * revision, or of a later one, lacks is dead for good, whoever leads and whatever the clocks say.
 * The grace is only for those who still read an older manifest. */
#include "src/reactor/probe.h"
#include "src/tiered/steward.h"

struct sweep {
    struct steward *steward;
    struct archive_view view;
    struct deletion deletion;
    bool has_met_unborn; /* a part of a revision that was never committed */
};

void sweeping_mark(struct steward *steward)
{
    const int64_t now = steward->tiered->shard->now;
    const int64_t interval =
        steward_setting(steward, PROPERTY_CLOUD_STORAGE_FULL_SCRUB_INTERVAL_MS) * MILLISECOND;
    const bool scrubs = now >= steward->next_scrub;
    steward->may_have_orphans |= scrubs;
    /* The interval may have been lowered. */
    steward->next_scrub = MIN(scrubs ? TIME_NEVER : steward->next_scrub, now + interval);
    if (steward->marked != NULL ||
        (!steward->may_have_orphans && revision_of(steward->published) <= steward->swept_revision))
        return;
    steward->marked =
        steward->published != NULL ? manifest_retain(steward->published) : manifest_clone(NULL);
    steward->marked_at = now;
    steward->is_marked_in_full = steward->may_have_orphans;
    steward->may_have_orphans &= steward->marked->revision < revision_of(steward_manifest(steward));
}

bool sweeping_is_due(const struct steward *steward)
{
    return steward->marked != NULL &&
           steward->tiered->shard->now - steward->marked_at >=
               steward_setting(steward, PROPERTY_WEIR_CLOUD_STORAGE_DELETION_GRACE_MS) *
                   MILLISECOND;
}

/* The newest comes first, so nothing goes from an archive that another has taken over. */
static enum status sweep_heads(struct sweep *sweep)
{
    const struct archive_view *view = &sweep->view;
    AUTO(listing_free)
    struct listing listing = {archive_bucket(view->archive), archive_heads_prefix(view->archive)};
    struct listed_object object;
    enum status status = STATUS_OK;
    while ((status = listing_next(view->patience.fiber, &listing, &object, view->error)) ==
           STATUS_OK) {
        uint64_t revision = 0;
        if (!head_parse_key(object.key, &revision))
            continue;
        TRY(publishing_check_head(sweep->steward, revision, view->error));
        if (revision < view->manifest->revision)
            TRY(deletion_add(&sweep->deletion, object.key));
    }
    return status == STATUS_NOT_FOUND ? deletion_finish(&sweep->deletion) : status;
}

static enum status find_out_if_held(const struct archive_view *view, const struct part *part,
                                    bool *is_held)
{
    const int64_t offset = MAX(part->start_offset, view->manifest->start_offset);
    struct part found;
    *is_held = false;
    if (offset >= MIN(part->end_offset, view->manifest->end_offset))
        return STATUS_OK;
    TRY(archive_find_part(view, offset, part->level, &found));
    *is_held = found.nonce == part->nonce && found.revision == part->revision;
    return STATUS_OK;
}

static enum status judge(struct sweep *sweep, const struct part *part, struct slice key)
{
    if (part->revision > sweep->view.manifest->revision) {
        sweep->has_met_unborn |=
            part->revision == revision_of(steward_manifest(sweep->steward)) + 1;
        return STATUS_OK;
    }
    bool is_held = false;
    TRY(find_out_if_held(&sweep->view, part, &is_held));
    PROBE(sweep->steward->tiered->shard,
          !is_held && part->end_offset > sweep->view.manifest->start_offset,
          "replaced or orphaned part deleted");
    return is_held ? STATUS_OK : deletion_add(&sweep->deletion, key);
}

static enum status sweep_parts(struct sweep *sweep)
{
    const struct archive_view *view = &sweep->view;
    AUTO(listing_free)
    struct listing listing = {archive_bucket(view->archive), archive_parts_prefix(view->archive)};
    struct listed_object object;
    enum status status = STATUS_OK;
    while ((status = listing_next(view->patience.fiber, &listing, &object, view->error)) ==
           STATUS_OK) {
        struct part part;
        if (!part_parse_key(object.key, &part))
            continue;
        if (!sweep->steward->is_marked_in_full && part.start_offset >= view->manifest->start_offset)
            return deletion_finish(&sweep->deletion);
        TRY(judge(sweep, &part, object.key));
        fiber_yield_if_due(view->patience.fiber);
    }
    return status == STATUS_NOT_FOUND ? deletion_finish(&sweep->deletion) : status;
}

enum status sweeping_run(struct fiber *fiber, struct steward *steward, struct error *error)
{
    struct sweep sweep = {steward, steward_view(fiber, steward, steward->marked, error)};
    sweep.deletion = (struct deletion){fiber, archive_bucket(sweep.view.archive), error};
    enum status status = sweep_heads(&sweep);
    if (status == STATUS_OK)
        status = sweep_parts(&sweep);
    deletion_free(&sweep.deletion);
    /* A sweep of an earlier leader's may have taken a page of the marked manifest. */
    if (status != STATUS_NOT_FOUND)
        TRY(status);
    steward->swept_revision = steward->marked->revision;
    steward->may_have_orphans |= sweep.has_met_unborn || status != STATUS_OK;
    manifest_drop(&steward->marked);
    if (!sweep.has_met_unborn)
        return status;
    AUTO(manifest_drop) struct manifest *draft = steward_draft(steward);
    PROBE(steward->tiered->shard, true, "revision spent to free orphans");
    return steward_commit(fiber, steward, draft);
}
