/* DescribeTopicPartitions: topics in the order of their names, a page of partitions at a time. */
#include <stdlib.h>

#include "src/kafka/admin_apis.h"
#include "src/kafka/leaders.h"

enum {
    PAGE_PARTITIONS_MAX = 2000
};

struct page {
    struct request *request;
    struct describe_topic_partitions_request_cursor start;
    int32_t room; /* for partitions */
};

static int compare_names(const void *a, const void *b)
{
    const struct describe_topic_partitions_request_topic *first = a;
    const struct describe_topic_partitions_request_topic *second = b;
    return slice_compare(first->name, second->name);
}

static struct describe_topic_partitions_response_topic *add_answer(struct request *request,
                                                                   struct slice name)
{
    struct describe_topic_partitions_response *response = request->response;
    struct describe_topic_partitions_response_topic *answer =
        &response->topics.items[response->topics.count++];
    answer->name = name;
    answer->is_internal = topic_name_is_internal(name);
    return answer;
}

/* Gives false, as add_topic then does. */
static bool end_page(struct request *request, struct slice name, int32_t index)
{
    struct describe_topic_partitions_response *response = request->response;
    response->next_cursor =
        (struct describe_topic_partitions_response_cursor){PROTOCOL_PRESENT, name, index};
    return false;
}

static bool describe_partitions(struct request *request, const struct topic *topic, int32_t index,
                                struct describe_topic_partitions_response_topic *answer)
{
    VECTOR_FOR_EACH (partition, &answer->partitions) {
        const struct assignment *assignment = topic->assignments[index];
        if (!request_may_use(request, sizeof *partition + partition_view_size(assignment)))
            return false;
        const struct partition_view view = partition_view_make(request, assignment);
        *partition = (struct describe_topic_partitions_response_partition){
            .partition_index = index++,
            .leader_id = broker_address_find(request, view.leader).node,
            .leader_epoch = view.epoch,
            .replica_nodes = view.replicas,
            .isr_nodes = view.in_sync,
            .offline_replicas = view.offline,
        };
    }
    return true;
}

/* Whether the page goes on. */
static bool add_topic(struct page *page, struct slice name)
{
    struct request *request = page->request;
    const int order = slice_compare(name, page->start.topic_name);
    if (order < 0)
        return true;
    if (page->room == 0)
        return end_page(request, name, 0);
    struct describe_topic_partitions_response_topic *answer = add_answer(request, name);
    answer->error_code = request_authorize(request, ACL_DESCRIBE, RESOURCE_TOPIC, name);
    if (answer->error_code != KAFKA_NONE) {
        answer->is_internal = false;
        /* The audit log may refuse each topic of a full list, which only the room bounds. */
        page->room -= answer->error_code != KAFKA_TOPIC_AUTHORIZATION_FAILED;
        return true;
    }
    answer->topic_authorized_operations = request_operations(request, RESOURCE_TOPIC, name);
    const struct topic *topic = image_find_topic(request->image, name);
    if (topic == NULL) {
        answer->error_code = topic_name_check(name, NULL) == STATUS_OK
                                 ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION
                                 : KAFKA_INVALID_TOPIC_EXCEPTION;
        return true;
    }
    const int32_t first = order == 0 ? MIN(page->start.partition_index, topic->partition_count) : 0;
    const int32_t count = MIN(topic->partition_count - first, page->room);
    page->room -= count;
    answer->topic_id = topic->id;
    PROTOCOL_ARRAY(&request->arena, &answer->partitions, (size_t)count);
    return describe_partitions(request, topic, first, answer) &&
           (first + count == topic->partition_count || end_page(request, name, first + count));
}

static bool is_cursor_valid(const struct describe_topic_partitions_request *body)
{
    if (body->cursor.presence == PROTOCOL_ABSENT)
        return true;
    bool is_asked_for = body->topics.count == 0;
    VECTOR_FOR_EACH (asked, &body->topics)
        is_asked_for |= slice_equal(asked->name, body->cursor.topic_name);
    return is_asked_for && body->cursor.partition_index >= 0;
}

void serve_describe_topic_partitions(struct fiber *fiber, struct request *request)
{
    struct describe_topic_partitions_request *body = request->body;
    struct describe_topic_partitions_response *response = request->response;
    /* Each topic of a page, but for the cursor's, takes some of its room. */
    const size_t count = body->topics.count > 0
                             ? body->topics.count
                             : MIN(request->image->topics.count, PAGE_PARTITIONS_MAX + 1);
    if (!request_may_use(request, count * (sizeof *response->topics.items + REPEAT_CHECK_SIZE)))
        return;
    PROTOCOL_ARRAY(&request->arena, &response->topics, count);
    response->topics.count = 0;
    if (!is_cursor_valid(body)) {
        VECTOR_FOR_EACH (asked, &body->topics)
            add_answer(request, asked->name)->error_code = KAFKA_INVALID_REQUEST;
        return;
    }
    struct page page = {request, body->cursor,
                        CLAMP(body->response_partition_limit, 1, PAGE_PARTITIONS_MAX)};
    if (body->topics.count == 0) {
        VECTOR_FOR_EACH (topic, &request->image->topics)
            if (request_holds(request, ACL_DESCRIBE, RESOURCE_TOPIC, (*topic)->name) &&
                !add_topic(&page, (*topic)->name))
                break;
        return;
    }
    qsort(body->topics.items, count, sizeof *body->topics.items, compare_names);
    VECTOR_FOR_EACH (asked, &body->topics) {
        const bool is_repeated = asked > body->topics.items && compare_names(asked - 1, asked) == 0;
        if (!is_repeated && !add_topic(&page, asked->name))
            break;
        fiber_yield_if_due(fiber);
    }
}
