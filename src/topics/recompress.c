/* Stores a batch in its topic's codec, where compression.type names one. */
#include "src/record/builder.h"
#include "src/record/validate.h"
#include "src/topics/internal.h"
#include "src/topics/produce.h"

enum {
    /* Higher levels take many times the batch's size in memory. */
    ZSTD_LEVEL_MAX = 12
};

enum compression recompress_codec(const struct image *image, const struct topic *topic)
{
    static const enum compression codecs[] = {COMPRESSION_COUNT, COMPRESSION_NONE,
                                              COMPRESSION_GZIP,  COMPRESSION_SNAPPY,
                                              COMPRESSION_LZ4,   COMPRESSION_ZSTD};
    return codecs[topic_integer(image, topic, TOPIC_COMPRESSION_TYPE)];
}

static int level_of(const struct image *image, const struct topic *topic, enum compression codec)
{
    if (codec == COMPRESSION_GZIP)
        return (int)topic_integer(image, topic, TOPIC_COMPRESSION_GZIP_LEVEL);
    if (codec == COMPRESSION_LZ4)
        return (int)topic_integer(image, topic, TOPIC_COMPRESSION_LZ4_LEVEL);
    const int64_t level = topic_integer(image, topic, TOPIC_COMPRESSION_ZSTD_LEVEL);
    return (int)MIN(level, ZSTD_LEVEL_MAX);
}

bool recompress(struct produce *produce, struct produce_item *item, const struct batch_rules *rules,
                size_t max_total_size)
{
    const enum compression codec = recompress_codec(produce->image, item->address.topic);
    const struct batch_header header = batch_header_load(item->header);
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make_from(&header);
    builder.header.attributes = (header.attributes & ~BATCH_COMPRESSION_MASK) | codec;
    builder.level = level_of(produce->image, item->address.topic, codec);
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, item->records, &rules->limits, NULL);
    iterator.header.attributes &= ~BATCH_LOG_APPEND_TIME;
    for (struct record record; record_iterator_next(&iterator, &record);)
        batch_builder_keep(&builder, &record);
    builder.header.max_timestamp = header.max_timestamp;
    AUTO(writer_free) struct writer batch = {0};
    batch_builder_finish(&builder, &batch);
    if (iterator.status != STATUS_OK || batch.size > rules->max_size ||
        produce->added_size + batch.size > max_total_size)
        return false;
    produce->added_size += batch.size;
    item->records = arena_copy(produce->arena, writer_slice(&batch));
    memcpy(item->header, batch.data, sizeof item->header);
    return true;
}
