/* What the files of this package share. All of it is used on one shard. */
#pragma once

#include "src/cluster/calls.h"
#include "src/groups/share_state.h"
#include "src/shares/shares.h"

struct shares {
    struct shard *shard;
    struct cluster *cluster;
    struct shares *const *shards;
    struct list queues; /* the one that was used last is last */
    struct map queues_by_key;
    size_t held_size;
    struct list seeking; /* queues that wait for a look-up by time */
    bool has_seeker;
    struct fiber_scope fibers;
    uint32_t holder_count;
    int64_t next_warning;
    struct share_counts counts;
};

/* One group's window on one partition, for one term of its leader. It may go at any wait, so keep
 * its key and its state epoch, and look it up again. */
struct queue {
    struct shares *shares;
    struct partition *partition; /* NULL once it is dropped */
    struct slice key;
    struct slice group; /* within the key */
    uint64_t topic_group;
    int32_t leader_epoch;
    bool is_loaded;
    struct window window;
    int64_t first_start; /* for a group that is new to the partition, or NO_START_OFFSET */
    int64_t first_time_ms;

    int64_t state_epoch;
    uint64_t sent_sequence;
    uint64_t durable_sequence;
    uint64_t wanted_sequence;
    bool wants_check;
    bool is_busy; /* with a question or a look-up, whose end frees it if it was dropped */
    enum share_step step;
    struct leader_call call;
    struct writer question;
    struct writer answer;
    struct task ask;

    int64_t confirmed_at;
    int64_t used_at;
    int64_t next_expiry; /* no lock ends before it */
    int64_t next_try;
    struct timer timer;
    struct list waiting; /* items */
    struct partition_watcher watcher;
    size_t charged_size;
    struct link link;
    struct link seeking;
};

/* The items of one call that lie on one shard. */
struct share_part {
    struct share_call *call;
    struct shares *shares; /* that shard's; NULL when it has no items */
    struct share_item *first;
    struct share_item *last;
    struct message message;
    struct message recall;
    bool is_away;  /* the origin's */
    bool may_park; /* set by the origin before the survey leaves */
    bool is_parked;
    bool has_news;
    bool is_ready;
    struct share_item *unread;
    int64_t read_deadline;
    size_t unsettled_count;
    struct timer patience;
};

/* queues.c */
/* NULL when there is none. */
struct queue *queue_find(const struct share_item *item);
/* The same for a loaded one that has that state epoch. */
struct queue *queue_find_promised(const struct share_item *item, struct promise promise);
/* Finds it, or has it loaded. NULL when the shard has no room for it. */
struct queue *queue_open(const struct share_item *item, struct partition *partition);
/* Its waiting items are told, and those that fetch get the error. */
void queue_drop(struct queue *queue, enum kafka_error error);
void queue_free(struct queue *queue);
struct window_rules queue_rules(const struct queue *queue, const struct share_terms *terms);
/* Of what may be delivered. */
int64_t queue_end(const struct queue *queue, const struct share_terms *terms);
/* For a loaded one: the first offset from `from` on that can be acquired now, or INT64_MAX. */
int64_t queue_next(struct queue *queue, const struct share_terms *terms, int64_t from);
void queue_charge(struct queue *queue);
/* After a change of the window. Nothing is sent before queue_flush. */
struct promise queue_changed(struct queue *queue);
void queue_expire_by(struct queue *queue, int64_t time);
void queue_release(struct queue *queue, uint32_t holder);
void queue_set_timer(struct queue *queue);

static inline void queue_wait(struct queue *queue, struct share_item *item)
{
    list_push(&queue->waiting, &item->waiting);
}

/* Has each waiting item look again. */
void queue_wake(struct queue *queue);

/* storing.c */
/* Has the queue send, at the end of this turn, whatever question it has for the coordinator. */
void queue_flush(struct queue *queue);
void queue_ask(struct task *ask);
/* For a queue that has nothing to deliver, which may be because an operator has moved the group. */
void queue_doubt(struct queue *queue, bool is_urgent);

/* call.c */
/* For a waiting item, which has been unlinked. `queue` is NULL when it was dropped. */
void item_wake(struct share_item *item, struct queue *queue, enum kafka_error error);
/* Each sends the part back to the call's own shard, at the end of that step. */
void part_return_acquired(struct share_part *part);
void part_return_settled(struct share_part *part);

/* acquiring.c: goes from each ready part to the next. */
void acquiring_receive(struct shard *shard, struct message *message);

/* settling.c: waits for the items' promises. */
void settling_receive(struct shard *shard, struct message *message);
void settling_review(struct share_item *item);
