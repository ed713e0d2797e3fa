/* What the files of this package need of one another. */
#pragma once

#include "src/partition/partition.h"

static inline struct partition *partition_of(struct replica *replica)
{
    return CONTAINER_OF(replica, struct partition, replica);
}

/* state.c: the replica's methods */
void partition_save_state(struct replica *replica, struct writer *state);
MUST_USE enum status partition_restore(struct replica *replica, struct slice state,
                                       uint64_t last_index, struct error *error);
void partition_note_entry(struct replica *replica, const struct log_entry *entry,
                          struct slice front);
void partition_roll_back(struct replica *replica, uint64_t last_index);
/* For the leader too, which has the header at hand. */
void partition_note_batch(struct partition *partition, const struct batch_header *header,
                          uint64_t index);
void partition_note_marker(struct partition *partition, const struct marker *marker, int64_t offset,
                           uint64_t index);

/* writing.c: for a leader. Gives the index. */
uint64_t partition_store_marker(struct partition *partition, struct marker marker);

/* copy.c: what the log says of copying. */
void copy_note_batch(struct partition *partition, const struct batch_header *header,
                     const struct log_entry *entry);
void copy_note_entry(struct partition *partition, const struct log_entry *entry,
                     struct slice front);
/* Gives a marker from Apache Kafka what weir's own have. */
void copy_complete_marker(const struct partition *partition, struct marker *marker, uint64_t index);
void copy_roll_back(struct partition *partition, uint64_t last_index);
void copy_save(const struct partition *partition, struct writer *state);
/* Starts over, from nothing for NULL. */
void copy_restore(struct partition *partition, struct reader *state);

/* producer_pool.c. The first is for after a producer may have been added. */
void partition_bound_producers(struct partition *partition);
void partition_expire_producers(struct partition *partition, int64_t now_ms);

enum {
    DECISION_VERSION = 1
};

/* decisions.c. The first passes over an entry that is none. */
void decisions_note(struct partition *partition, uint8_t kind, uint64_t index, struct slice front);
/* For a leader. Gives the index. */
uint64_t decisions_append(struct partition *partition, enum entry_kind kind, int64_t offset);
uint64_t decisions_append_payload(struct partition *partition, enum entry_kind kind,
                                  struct slice payload);
void decisions_roll_back(struct partition *partition, uint64_t last_index);
/* More is committed. */
void decisions_commit(struct partition *partition);
/* Whether later ones make the entry needless, even to a replica that has yet to see it. */
bool decisions_is_outdated(const struct partition *partition, uint8_t kind, struct slice payload);

/* Below this no replica holds an aborted record that a consumer could be given. */
static inline int64_t partition_aborted_floor(const struct partition *partition)
{
    const int64_t read_offset = MAX(partition->start_offset, partition->archive.local_start);
    return MAX(read_offset, partition->compacted_offset);
}

/* aborted.c: appends those that overlap the offsets, which are stable. STATUS_NOT_FOUND means that
 * the floor has moved meanwhile. */
MUST_USE enum status partition_list_aborted(struct fiber *fiber, struct partition *partition,
                                            int64_t start, int64_t end, struct aborted_list *found,
                                            struct error *error);

#define ERROR_REPORT_INTERVAL (10 * SECOND)

/* absence.c: for an object that the partition names and the bucket lacks. STATUS_IO when it is
 * lost, and STATUS_NOT_LEADER when it may have been deleted with reason. It may wait. */
MUST_USE enum status absence_judge(struct fiber *fiber, struct partition *partition,
                                   const struct error *absence);

/* reading.c: logs the failure now and then, and has damage healed. */
void partition_report(struct partition *partition, enum status status, struct error *error);
/* What a client is told of a read's outcome. */
MUST_USE enum status partition_reported(struct partition *partition, enum status status,
                                        struct error *error);
/* log_reader_take, for one who looks into the batch. */
struct log_reader;
MUST_USE enum status partition_take_batch(struct log_reader *reader, struct chain *batch,
                                          struct error *error);

/* retention.c: frees the segments that lie wholly before what is read from the log. */
void partition_trim(struct partition *partition);
/* For a leader. Gives the index. */
uint64_t partition_append_start(struct partition *partition, int64_t offset);

/* archived.c. The first gives false for a payload that it cannot read. */
bool archive_decision_read(struct reader *payload, struct decision *decision);
void archive_decision_write(const struct decision *decision, struct writer *payload);
bool archive_decision_is_outdated(const struct partition *partition, struct slice payload);
void archive_decision_carry_out(struct partition *partition, const struct decision *decision);
/* For a leader, with no decision pending. */
void partition_raise_local_start(struct partition *partition, int64_t offset);
void partition_save_archive(const struct partition *partition, struct writer *state);
/* Starts over, from nothing for NULL. */
void partition_restore_archive(struct partition *partition, struct reader *state);

/* table.c: hurries the table to the offset. False when it does not get there in time. */
MUST_USE bool table_await(struct fiber *fiber, struct partition *partition, int64_t offset);

/* placeholders.c */
void placeholders_note(struct partition *partition, struct slice placeholder);
/* Call when the log has been cut, or what is read from it starts later. */
void placeholders_review(struct partition *partition);
/* Appends its batch. STATUS_NOT_FOUND means that the batch is now elsewhere, or deleted. */
MUST_USE enum status placeholders_load(struct patience patience, struct partition *partition,
                                       struct slice placeholder, struct chain *batch,
                                       struct error *error);

/* compaction.c: tells the leader how far this replica is, and as the leader, tells all. */
void compaction_tidy(struct partition *partition);
