/* Each coordinator backs up its own groups' offsets, one page at a time. Commits go on meanwhile,
 * so an edition has each offset as of its beginning, or later. */
#include "src/catalog/internal.h"
#include "src/cluster/storage_mode.h"
#include "src/groups/groups.h"
#include "src/reactor/probe.h"

#define PAGE_SIZE_MAX (256 * KIB)
#define SMALL_PAGE_SIZE 40

enum {
    PAGE_SHARE = 256 /* one part in so many of the shard's memory */
};

struct saving {
    const struct errand *errand;
    const struct catalog *catalog;
    uint64_t raft_group;
    struct object_key folder;
    struct edition edition; /* whose major is the term */
    struct writer page;
    size_t page_size;
    bool has_left_out; /* offsets of a topic that is newer than the image */
};

/* The first of a group's offsets that is not yet in a page. */
struct cursor {
    char topic[TOPIC_NAME_MAX + 1];
    int32_t partition;
};

static struct saved_coordinator *state_of(struct catalog *catalog, int32_t partition)
{
    while (catalog->coordinators.count <= (size_t)partition)
        VECTOR_PUSH(&catalog->coordinators, (struct saved_coordinator){0});
    return &catalog->coordinators.items[partition];
}

void offsets_save_soon(struct catalog *catalog, const struct partition *partition)
{
    state_of(catalog, partition->index)->urgent_end = partition_end_offset(partition);
}

static bool still_leads(const struct saving *saving)
{
    const struct partition *partition =
        cluster_partition(saving->catalog->cluster, saving->raft_group);
    return partition != NULL && partition_is_leader(partition) &&
           replica_term(&partition->replica) == saving->edition.major &&
           !saving->catalog->cluster->stopping;
}

/* Without its coordinator a group would seem to have no offsets. */
static enum status store_page(struct saving *saving, bool is_last)
{
    if (!still_leads(saving))
        return STATUS_NOT_LEADER;
    saving->edition.is_last = is_last;
    TRY(object_store(saving->errand, edition_key(saving->folder, saving->edition), &saving->page));
    saving->edition.page++;
    object_begin(&saving->page, OBJECT_OFFSETS);
    return STATUS_OK;
}

/* False when the page is full, with the cursor's partition set. */
static bool add_run(struct saving *saving, struct slice group, const struct offset_topic *offsets,
                    struct cursor *cursor)
{
    const struct image *image = saving->catalog->cluster->image;
    const struct topic *topic = image_find_topic(image, offsets->name);
    VECTOR_FOR_EACH (entry, &offsets->entries)
        saving->has_left_out |= entry->has_value && entry->value.topic_group >= image->next_group;
    if (topic == NULL)
        return true;
    if (saving->page.size >= saving->page_size)
        return false;
    offset_run_begin(&saving->page,
                     &(struct offset_run){group, topic->name, topic_archive_id(topic)});
    size_t place = VECTOR_COUNT_WHILE(&offsets->entries, item, item->partition < cursor->partition);
    while (place < offsets->entries.count) {
        const struct offset_entry *entry = &offsets->entries.items[place++];
        if (entry->has_value && entry->value.topic_group == topic->assignments[0]->group)
            offset_run_add(&saving->page,
                           (struct saved_offset){entry->partition, entry->value.offset,
                                                 entry->value.metadata});
        cursor->partition = entry->partition + 1;
        if (saving->page.size >= saving->page_size)
            break;
    }
    offset_run_end(&saving->page);
    return place == offsets->entries.count;
}

/* False when the page is full. */
static bool add_group(struct saving *saving, struct slice group, struct cursor *cursor)
{
    const struct offsets *offsets =
        groups_find_offsets(saving->catalog->groups, saving->raft_group, group);
    if (offsets == NULL)
        return true;
    const struct slice first = slice_from_string(cursor->topic);
    for (size_t place =
             VECTOR_COUNT_WHILE(&offsets->topics, item, slice_compare(item->name, first) < 0);
         place < offsets->topics.count; place++) {
        const struct offset_topic *topic = &offsets->topics.items[place];
        if (!slice_equal_string(topic->name, cursor->topic)) {
            *cursor = (struct cursor){0};
            memcpy(cursor->topic, topic->name.data, MIN(topic->name.size, TOPIC_NAME_MAX));
        }
        if (!add_run(saving, group, topic, cursor))
            return false;
    }
    return true;
}

static enum status add_groups(struct saving *saving, struct slice ids)
{
    object_begin(&saving->page, OBJECT_OFFSETS);
    for (struct reader rest = reader_make(ids); rest.left > 0;) {
        const struct slice group = read_sized(&rest);
        for (struct cursor cursor = {0}; !add_group(saving, group, &cursor);) {
            PROBE(saving->catalog->cluster->shard, true, "offsets saved in several pages");
            TRY(store_page(saving, false));
        }
        fiber_yield_if_due(saving->errand->fiber);
    }
    return store_page(saving, true);
}

/* STATUS_NOT_LEADER also while the coordinator loads. */
static enum status save(const struct errand *errand, struct catalog *catalog,
                        const struct partition *partition)
{
    const struct cluster *cluster = catalog->cluster;
    const int32_t index = partition->index;
    AUTO(writer_free) struct writer ids = {0};
    if (!groups_list_ids(catalog->groups, partition->group, &ids))
        return STATUS_NOT_LEADER;
    const int64_t began = cluster->shard->now;
    const uint64_t next_group = cluster->image->next_group;
    struct saving saving = {
        errand,
        catalog,
        partition->group,
        offsets_folder(cluster->image->cluster, index),
        {replica_term(&partition->replica), (uint64_t)partition_high_watermark(partition),
         errand_time_ms(errand)},
        .page_size = MIN(shard_memory_budget(cluster->shard) / PAGE_SHARE, PAGE_SIZE_MAX),
    };
    if (FAULT_SITE(cluster->shard, "small page of offsets"))
        saving.page_size = SMALL_PAGE_SIZE;
    const enum status status = add_groups(&saving, writer_slice(&ids));
    writer_free(&saving.page);
    TRY(status);
    struct saved_coordinator *state = state_of(catalog, index);
    state->saved_end = (int64_t)saving.edition.minor;
    state->saved_at = began;
    state->saved_term = saving.edition.major;
    state->missed_group = saving.has_left_out ? next_group : 0;
    if (state->collect_at == 0)
        state->collect_at = cluster->shard->now + image_grace_ms(cluster->image) * MILLISECOND;
    return STATUS_OK;
}

static enum status collect_if_due(const struct errand *errand, struct catalog *catalog,
                                  int32_t index)
{
    const struct cluster *cluster = catalog->cluster;
    const int64_t now = cluster->shard->now;
    const int64_t grace_ms = image_grace_ms(cluster->image);
    if (state_of(catalog, index)->collect_at == 0 || now < state_of(catalog, index)->collect_at)
        return STATUS_OK;
    TRY(editions_collect(errand, offsets_folder(cluster->image->cluster, index), grace_ms));
    struct saved_coordinator *state = state_of(catalog, index);
    const int64_t last_due = state->saved_at + grace_ms * MILLISECOND;
    state->collect_at = last_due > now ? last_due : 0;
    return STATUS_OK;
}

static enum status save_if_due(const struct errand *errand, struct catalog *catalog,
                               const struct partition *partition)
{
    const struct cluster *cluster = catalog->cluster;
    const struct saved_coordinator *state = state_of(catalog, partition->index);
    const int64_t interval =
        image_duration(cluster->image, PROPERTY_CLOUD_STORAGE_CLUSTER_METADATA_UPLOAD_INTERVAL_MS);
    const bool is_urgent = state->saved_end == 0 || state->saved_end < state->urgent_end;
    const bool has_news = partition_high_watermark(partition) != state->saved_end &&
                          (is_urgent || cluster->shard->now >= state->saved_at + interval);
    /* Than the last edition did, which in a term between may have been another node's. */
    const bool knows_more =
        (state->missed_group != 0 && state->missed_group < cluster->image->next_group) ||
        (state->saved_end != 0 && state->saved_term != replica_term(&partition->replica));
    if (!has_news && !knows_more)
        return STATUS_OK;
    const enum status status = save(errand, catalog, partition);
    return status == STATUS_NOT_LEADER ? STATUS_OK : status;
}

enum status offsets_save_due(const struct errand *errand, struct catalog *catalog)
{
    const struct cluster *cluster = catalog->cluster;
    for (int32_t index = 0;; index++) {
        const struct topic *topic = image_find_topic(cluster->image, SLICE_LITERAL(OFFSETS_TOPIC));
        if (!topic_has_partition(topic, index) || !bucket_is_enabled(cluster) ||
            !config_boolean(cluster->image->config, PROPERTY_ENABLE_CLUSTER_METADATA_UPLOAD_LOOP))
            return STATUS_OK;
        const struct partition *partition =
            cluster_partition(cluster, topic->assignments[index]->group);
        if (partition != NULL && partition_is_leader(partition))
            TRY(save_if_due(errand, catalog, partition));
        TRY(collect_if_due(errand, catalog, index));
    }
}
