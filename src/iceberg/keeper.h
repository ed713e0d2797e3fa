/* The keeper of a topic's tables: one leadership of its partition 0. It holds nothing that cannot
 * be had again, and two at once do no harm. */
#pragma once

#include "src/iceberg/internal.h"

/* What it has of one partition. */
struct berth {
    int32_t epoch;
    struct slice deliveries; /* owned; null for none */
    uint64_t held_stamp;
    uint64_t refused_stamp;
};

struct keeper {
    struct iceberg *iceberg;
    uint64_t group;
    struct uuid topic;
    struct fiber_scope scope;
    struct condition changed;
    bool knows_table;
    struct marks marks;
    VECTOR(struct berth) berths;
    size_t held_count;
    int64_t held_since;
    bool is_urgent;
    int64_t last_look; /* when it loads the table once more, should it be idle */
    struct slice paid_debt;
    struct slice trouble;
};

/* keeper.c: lets go of the berth's deliveries, unless others have come since those of that stamp.
 */
void keeper_release(struct keeper *keeper, int32_t partition, uint64_t stamp);

/* committing.c: loads the table, and commits what is held and can land. */
MUST_USE enum status committing_run(struct chore *chore, struct keeper *keeper);

struct file_list {
    struct arena arena;
    VECTOR(struct data_file) files;
};

/* file_list.c */
void file_list_free(struct file_list *list);
/* It borrows from the shipment. */
MUST_USE bool file_list_add(struct file_list *list, const struct shipment *shipment);

/* dead_letters.c. No commit spans two tables, so the table of rows takes on a debt in the commit
 * that moves its marks, and the debt is paid before its next one. */
#define DEBT_PROPERTY "weir.dead-letters"

/* Stores the shipment, and gives the value of DEBT_PROPERTY that names it. */
MUST_USE enum status debt_record(struct chore *chore, const struct table *table,
                                 const struct shipment *shipment, struct writer *debt);
MUST_USE enum status debt_pay(struct chore *chore, const struct table *table, struct slice debt);
