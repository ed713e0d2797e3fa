/* Builds record batches, on the current allocator.
 *
 *     struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
 *     batch_builder_add(&builder, now_ms, key, value);
 *     batch_builder_finish(&builder, &output);
 *     batch_builder_free(&builder);
 */
#pragma once

#include "src/record/records.h"

struct batch_builder {
    /* The caller may set the base offset, the leader epoch, attributes and the producer's id, epoch
     * and base sequence. They stay for the next batch. */
    struct batch_header header;
    struct writer records; /* not yet compressed */
    int level;             /* for compression_apply_level */
};

/* Base offset 0, no leader epoch and no producer. */
struct batch_builder batch_builder_make(enum compression compression);
void batch_builder_free(struct batch_builder *builder);

/* Both copy the bytes. A key or a value may be null; a header's key is never. */
void batch_builder_add(struct batch_builder *builder, int64_t timestamp, struct slice key,
                       struct slice value);
void batch_builder_add_with_headers(struct batch_builder *builder, int64_t timestamp,
                                    struct slice key, struct slice value,
                                    const struct record_header *headers, size_t header_count);

/* A builder for what is left of a batch: it keeps the batch's offsets, sequences and producer. */
struct batch_builder batch_builder_make_from(const struct batch_header *header);
/* Adds a record of that batch as it was. */
void batch_builder_keep(struct batch_builder *builder, const struct record *record);

/* Appends the batch to `output`, and leaves the builder with no records. */
void batch_builder_finish(struct batch_builder *builder, struct writer *output);
