/* What a partition's leader and its table's keeper tell each other. Numbers are varints. */
#pragma once

#include "src/iceberg/progress.h"
#include "src/layout/data_file.h"

enum {
    DELIVERY_VERSION = 1
};

/* Files in the bucket, for one table. */
struct shipment {
    struct uuid table;
    size_t count;
    struct slice files; /* one after another, as data_file_write has them */
};

/* The records of one partition from where a mark says up to a new mark. It can land only while the
 * table has that very mark, so it lands at most once, and with no gap before it. */
struct delivery {
    uint64_t previous_stamp;
    struct mark mark;
    struct shipment rows;
    struct shipment dead_letters;
};

/* All that is read borrows from the reader's bytes, and from the arena. */
void data_file_write(struct writer *writer, const struct data_file *file);
struct data_file data_file_read(struct reader *reader, struct arena *arena);
void shipment_write(struct writer *writer, const struct shipment *shipment);
struct shipment shipment_read(struct reader *reader);
void delivery_write(struct writer *writer, const struct delivery *delivery);
struct delivery delivery_read(struct reader *reader);

struct report {
    int32_t partition;
    int32_t epoch;
    bool is_urgent;
    /* All that the leader has not seen land, in order; empty where the keeper holds just those. */
    struct slice deliveries;
};

struct receipt {
    bool knows_table; /* else only the trouble counts */
    struct mark mark;
    uint64_t held_stamp;    /* of the last delivery that it holds for the next commit */
    uint64_t refused_stamp; /* of the last one of some that cannot land */
    struct error trouble;
};

void report_write(struct writer *writer, const struct report *report);
/* Gives the stamp of its last delivery, or 0. */
MUST_USE bool report_read(struct slice bytes, struct report *report, uint64_t *last_stamp);
void receipt_write(struct writer *writer, const struct receipt *receipt);
MUST_USE bool receipt_read(struct slice bytes, struct receipt *receipt);
