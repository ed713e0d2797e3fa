/* How far each partition's table is. An answer has the four numbers as its values, and the trouble
 * and the location as sized texts. */
#include "src/iceberg/internal.h"

#define UNANSWERED_PATIENCE (10 * SECOND)

static void explain(const struct feed *feed, struct error *trouble)
{
    const struct image *image = feed->iceberg->cluster->image;
    if (!tables_are_enabled(image))
        error_set(trouble, "iceberg_enabled is false, and retention does not wait for the table");
    else if (table_awaits_drop(image, feed->partition->topic))
        error_set(trouble, "the table of a deleted topic of this name has yet to be dropped");
    else if (feed->unanswered_since != TIME_NEVER &&
             feed->iceberg->shard->now - feed->unanswered_since > UNANSWERED_PATIENCE)
        error_set(trouble, "partition 0, whose leader commits, does not answer");
    else
        error_set(
            trouble, "%.*s",
            SLICE_PRINT(feed->own_trouble.size > 0 ? feed->own_trouble : feed->keeper_trouble));
}

struct feed_status iceberg_status(const struct iceberg *iceberg, const struct partition *partition)
{
    const struct feed *feed = map_get(&iceberg->feeds_by_group, SLICE_OF(partition->group));
    if (feed == NULL || partition->table.offset < 0)
        return (struct feed_status){0};
    const int64_t since =
        feed->pending.count > 0 ? feed->pending.items[0].waiting_since : feed->waiting_since;
    struct feed_status status = {
        partition_settled_offset(partition),
        feed->chain != 0 ? feed->tip.offset : partition->table.offset,
        feed->chain != 0 ? feed->landed.offset : partition->table.offset,
        since == TIME_NEVER ? 0 : (iceberg->shard->now - since) / MILLISECOND,
        true,
    };
    const struct target *target = feed->outlet->targets[TABLE_OF_ROWS];
    if (target != NULL)
        error_set(&status.location, "%.*s", (int)strlen(target->place.uri) - 1, target->place.uri);
    explain(feed, &status.trouble);
    return status;
}

void status_serve(struct leader_service *service, struct partition *partition,
                  struct leader_request *request)
{
    const struct feed_status status =
        iceberg_status(CONTAINER_OF(service, struct iceberg, status_service), partition);
    request->answer = (struct leader_answer){
        status.is_known ? KAFKA_NONE : KAFKA_NOT_LEADER_OR_FOLLOWER,
        {status.settled_offset, status.translated_offset, status.committed_offset, status.lag_ms}};
    AUTO(writer_free) struct writer detail = {0};
    write_sized(&detail, slice_from_string(status.trouble.message));
    write_sized(&detail, slice_from_string(status.location.message));
    leader_request_answer_with(request, writer_slice(&detail));
}

static struct feed_status read_answer(const struct leader_call *call)
{
    const int64_t *values = call->answer.values;
    struct feed_status status = {values[0], values[1], values[2], values[3], true};
    struct reader reader = reader_make(writer_slice(call->detail));
    read_text(&reader, status.trouble.message, sizeof status.trouble.message);
    read_text(&reader, status.location.message, sizeof status.location.message);
    return call->answer.error == KAFKA_NONE && !reader.failed ? status : (struct feed_status){0};
}

void iceberg_ask_status(struct fiber *fiber, struct cluster *cluster,
                        const struct assignment *const *assignments, size_t count,
                        struct feed_status *statuses)
{
    struct leader_call *calls = NEW_ARRAY(struct leader_call, count);
    struct writer *details = NEW_ARRAY(struct writer, count);
    for (size_t number = 0; number < count; number++)
        calls[number] = (struct leader_call){SERVICE_TABLE_STATUS, .detail = &details[number]};
    cluster_call_all(fiber, cluster, assignments, calls, count);
    for (size_t number = 0; number < count; number++) {
        statuses[number] = read_answer(&calls[number]);
        writer_free(&details[number]);
    }
    memory_free(calls);
    memory_free(details);
}
