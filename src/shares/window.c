#include "src/shares/window.h"

#include "src/base/reader.h"

enum slot_state {
    SLOT_AVAILABLE,
    SLOT_ACQUIRED,
    SLOT_FINISHED,
};

enum {
    SAVED_AS_FINISHED = 255
};

static int64_t end_of(const struct window *window)
{
    return window->start + (int64_t)window->slots.count;
}

/* NULL outside the window. */
static struct window_slot *slot_at(const struct window *window, int64_t offset)
{
    return offset >= window->start && offset < end_of(window)
               ? &window->slots.items[offset - window->start]
               : NULL;
}

static bool is_held_by(const struct window_slot *slot, uint32_t holder)
{
    return slot != NULL && slot->state == SLOT_ACQUIRED && slot->holder == holder;
}

void window_free(struct window *window)
{
    VECTOR_FREE(&window->slots);
}

void window_trim(struct window *window, int64_t start)
{
    size_t count = (size_t)CLAMP(start - window->start, 0, (int64_t)window->slots.count);
    while (count < window->slots.count && window->slots.items[count].state == SLOT_FINISHED)
        count++;
    window->start = MAX(start, window->start + (int64_t)count);
    if (count == window->slots.count)
        VECTOR_FREE(&window->slots);
    else if (count > 0)
        VECTOR_REMOVE(&window->slots, 0, count);
}

bool window_cut(struct window *window, int64_t end)
{
    if (end >= end_of(window))
        return false;
    window->start = MIN(window->start, end);
    window->slots.count = (size_t)(end - window->start);
    return true;
}

static void drop_finished(struct window *window)
{
    window_trim(window, window->start);
}

int64_t window_next(const struct window *window, const struct window_rules *rules, int64_t from)
{
    int64_t offset = MAX(from, window->start);
    for (; offset < end_of(window); offset++)
        if (slot_at(window, offset)->state == SLOT_AVAILABLE)
            return offset;
    return offset == end_of(window) && window->slots.count < rules->lock_limit ? offset : INT64_MAX;
}

void window_skip(struct window *window, const struct window_rules *rules, int64_t first,
                 int64_t end)
{
    if (first >= end || first > end_of(window))
        return;
    for (int64_t offset = MAX(first, window->start); offset < MIN(end, end_of(window)); offset++)
        if (slot_at(window, offset)->state == SLOT_AVAILABLE)
            slot_at(window, offset)->state = SLOT_FINISHED;
    drop_finished(window);
    if (window->slots.count == 0)
        window->start = MAX(window->start, end);
    while (end_of(window) < end && window->slots.count < rules->lock_limit)
        VECTOR_PUSH(&window->slots, (struct window_slot){.state = SLOT_FINISHED});
}

/* A record that keeps failing goes alone on its last try, and takes no other down with it. */
static bool goes_alone(const struct window_slot *slot, const struct window_rules *rules)
{
    return slot->delivery_count >= 2 && slot->delivery_count + 1 >= rules->delivery_limit;
}

static void note_delivery(struct deliveries *deliveries, int64_t offset, int16_t count,
                          int64_t size_limit)
{
    struct delivery *last = deliveries->count > 0 ? &VECTOR_LAST(deliveries) : NULL;
    if (last != NULL && last->last_offset + 1 == offset && last->count == count &&
        offset - last->first_offset < size_limit)
        last->last_offset = offset;
    else
        VECTOR_PUSH(deliveries, (struct delivery){offset, offset, count});
}

bool window_acquire(struct window *window, const struct window_rules *rules, struct claim *claim,
                    int64_t first, int64_t end, struct deliveries *deliveries)
{
    const int64_t taken_before = claim->taken_count;
    const int64_t from = claim_wants_more(claim) ? window_next(window, rules, first) : INT64_MAX;
    const size_t span_limit = claim->is_strict ? rules->lock_limit : rules->span_limit;
    for (int64_t offset = from; offset < end && !claim->is_closed; offset++) {
        if (offset == end_of(window) && window->slots.count < span_limit)
            VECTOR_PUSH(&window->slots, (struct window_slot){.state = SLOT_AVAILABLE});
        struct window_slot *slot = slot_at(window, offset);
        if (slot == NULL || (claim->is_strict && !claim_wants_more(claim)))
            break;
        if (slot->state != SLOT_AVAILABLE)
            continue;
        claim->is_closed = goes_alone(slot, rules);
        if (claim->is_closed && claim->taken_count > 0)
            break;
        *slot = (struct window_slot){INT64_MAX, claim->holder, SLOT_ACQUIRED,
                                     (uint8_t)(slot->delivery_count + 1)};
        note_delivery(deliveries, offset, slot->delivery_count,
                      offset == first && !claim->is_strict ? claim->range_size : INT64_MAX);
        claim->taken_count++;
    }
    return claim->taken_count > taken_before;
}

void window_deliver(struct window *window, const struct window_rules *rules, uint32_t holder,
                    const struct deliveries *deliveries, int64_t lock_end)
{
    VECTOR_FOR_EACH (delivery, deliveries) {
        rules->counts->delivered += (uint64_t)(delivery->last_offset - delivery->first_offset + 1);
        for (int64_t offset = delivery->first_offset; offset <= delivery->last_offset; offset++)
            if (is_held_by(slot_at(window, offset), holder))
                slot_at(window, offset)->lock_end = lock_end;
    }
}

void window_take_back(struct window *window, uint32_t holder, const struct deliveries *deliveries)
{
    VECTOR_FOR_EACH (delivery, deliveries) {
        for (int64_t offset = delivery->first_offset; offset <= delivery->last_offset; offset++) {
            struct window_slot *slot = slot_at(window, offset);
            if (is_held_by(slot, holder))
                *slot = (struct window_slot){.delivery_count = (uint8_t)(slot->delivery_count - 1)};
        }
    }
}

const char *acknowledgements_fault(struct acknowledgements acknowledgements, bool may_renew)
{
    int64_t previous = -1;
    VECTOR_FOR_EACH (each, &acknowledgements) {
        if (each->first_offset <= previous || each->last_offset < each->first_offset)
            return "Acknowledged offsets must rise from 0, and not overlap.";
        previous = each->last_offset;
        if (each->types.size == 0 ||
            (each->types.size > 1 &&
             each->types.size - 1 != (uint64_t)(each->last_offset - each->first_offset)))
            return "An acknowledgement has one type, or one for each offset.";
        for (size_t place = 0; place < each->types.size; place++)
            if (each->types.data[place] > (may_renew ? ACKNOWLEDGE_RENEW : ACKNOWLEDGE_REJECT))
                return "An acknowledgement's type is unknown, or renews without IsRenewAck.";
    }
    return NULL;
}

static void give_up(struct window_slot *slot, const struct window_rules *rules)
{
    const bool is_exhausted = slot->delivery_count >= rules->delivery_limit;
    slot->state = is_exhausted ? SLOT_FINISHED : SLOT_AVAILABLE;
    rules->counts->exhausted += is_exhausted;
}

static void apply(struct window_slot *slot, const struct window_rules *rules, uint8_t type,
                  int64_t lock_end)
{
    rules->counts->accepted += type == ACKNOWLEDGE_ACCEPT;
    rules->counts->released += type == ACKNOWLEDGE_RELEASE;
    rules->counts->rejected += type == ACKNOWLEDGE_REJECT;
    if (type == ACKNOWLEDGE_RENEW)
        slot->lock_end = lock_end;
    else if (type == ACKNOWLEDGE_RELEASE)
        give_up(slot, rules);
    else
        slot->state = SLOT_FINISHED;
}

bool window_acknowledge(struct window *window, const struct window_rules *rules, uint32_t holder,
                        struct acknowledgements acknowledgements, int64_t lock_end)
{
    VECTOR_FOR_EACH (each, &acknowledgements)
        for (int64_t offset = MAX(each->first_offset, window->start); offset <= each->last_offset;
             offset++)
            if (!is_held_by(slot_at(window, offset), holder))
                return false;
    VECTOR_FOR_EACH (each, &acknowledgements)
        for (int64_t offset = MAX(each->first_offset, window->start); offset <= each->last_offset;
             offset++)
            apply(slot_at(window, offset), rules,
                  each->types.data[each->types.size > 1 ? offset - each->first_offset : 0],
                  lock_end);
    drop_finished(window);
    return true;
}

size_t window_release(struct window *window, const struct window_rules *rules, uint32_t holder)
{
    size_t count = 0;
    VECTOR_FOR_EACH (slot, &window->slots) {
        if (!is_held_by(slot, holder))
            continue;
        give_up(slot, rules);
        count++;
    }
    rules->counts->released += count;
    drop_finished(window);
    return count;
}

size_t window_expire(struct window *window, const struct window_rules *rules, int64_t now)
{
    size_t count = 0;
    VECTOR_FOR_EACH (slot, &window->slots) {
        if (slot->state != SLOT_ACQUIRED || slot->lock_end > now)
            continue;
        give_up(slot, rules);
        count++;
    }
    rules->counts->expired += count;
    drop_finished(window);
    return count;
}

int64_t window_first_lock_end(const struct window *window)
{
    int64_t first = INT64_MAX;
    VECTOR_FOR_EACH (slot, &window->slots)
        if (slot->state == SLOT_ACQUIRED)
            first = MIN(first, slot->lock_end);
    return first;
}

bool window_has_locks(const struct window *window)
{
    VECTOR_FOR_EACH (slot, &window->slots)
        if (slot->state == SLOT_ACQUIRED)
            return true;
    return false;
}

static uint8_t saved_form(const struct window_slot *slot)
{
    if (slot->state == SLOT_FINISHED)
        return SAVED_AS_FINISHED;
    return (uint8_t)(slot->delivery_count - (slot->state == SLOT_ACQUIRED));
}

uint64_t window_save(const struct window *window, struct writer *ranges)
{
    uint64_t finished_count = 0;
    for (size_t first = 0, end = 0; first < window->slots.count; first = end) {
        const uint8_t form = saved_form(&window->slots.items[first]);
        while (end < window->slots.count && saved_form(&window->slots.items[end]) == form)
            end++;
        if (form == 0 && end == window->slots.count)
            break;
        write_varint(ranges, end - first);
        write_u8(ranges, form);
        finished_count += form == SAVED_AS_FINISHED ? end - first : 0;
    }
    return finished_count;
}

bool window_restore(struct window *window, int64_t start, struct slice ranges)
{
    window->start = start;
    for (struct reader reader = reader_make(ranges); reader.left > 0;) {
        uint64_t count = read_varint(&reader);
        const uint8_t form = read_u8(&reader);
        if (reader.failed || count > WINDOW_SPAN_MAX - window->slots.count ||
            start > INT64_MAX - WINDOW_SPAN_MAX)
            return false;
        const struct window_slot slot = {.state = form == SAVED_AS_FINISHED ? SLOT_FINISHED
                                                                            : SLOT_AVAILABLE,
                                         .delivery_count = form};
        for (; count > 0; count--)
            VECTOR_PUSH(&window->slots, slot);
    }
    return start >= 0;
}
