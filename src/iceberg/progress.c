#include "src/iceberg/progress.h"

#include <stdio.h>

#include "src/config/text.h"

#define PROGRESS_VERSION "1"

static struct property_name name_with_id(const char *kind, struct uuid id)
{
    struct property_name name;
    (void)snprintf(name.text, sizeof name.text, "weir.%s.%s", kind, uuid_format(id).text);
    return name;
}

struct property_name progress_property(struct uuid topic)
{
    return name_with_id("progress", topic);
}

struct property_name lineage_property(struct uuid archive)
{
    return name_with_id("lineage", archive);
}

void marks_free(struct marks *marks)
{
    VECTOR_FREE(marks);
}

struct mark marks_get(const struct marks *marks, int32_t partition)
{
    return (size_t)partition < marks->count ? marks->items[partition] : (struct mark){0};
}

void marks_set(struct marks *marks, int32_t partition, struct mark mark)
{
    while (marks->count <= (size_t)partition)
        VECTOR_PUSH(marks, (struct mark){0});
    marks->items[partition] = mark;
}

static bool take_number(struct slice *rest, int64_t least, int64_t most, int64_t *number)
{
    return !slice_is_null(*rest) && text_parse_integer(text_split(rest, ':'), number) &&
           *number >= least && *number <= most;
}

static bool parse_one(struct slice text, struct marks *marks)
{
    int64_t numbers[4];
    if (!take_number(&text, (int64_t)marks->count, MARKS_MAX - 1, &numbers[0]) ||
        !take_number(&text, 0, INT64_MAX, &numbers[1]) ||
        !take_number(&text, EPOCH_INHERITED, INT32_MAX, &numbers[2]) ||
        !take_number(&text, 1, INT64_MAX, &numbers[3]) || !slice_is_null(text))
        return false;
    marks_set(marks, (int32_t)numbers[0],
              (struct mark){numbers[1], (int32_t)numbers[2], (uint64_t)numbers[3]});
    return true;
}

enum status marks_parse(struct slice text, struct marks *marks, struct error *error)
{
    marks->count = 0;
    if (slice_is_null(text))
        return STATUS_OK;
    const struct slice version = text_split(&text, ',');
    if (!slice_equal_string(version, PROGRESS_VERSION))
        return FAIL(error, STATUS_UNSUPPORTED,
                    "its weir.progress property has format '%s', and this weir reads %s",
                    text_excerpt(version).text, PROGRESS_VERSION);
    while (!slice_is_null(text)) {
        const struct slice one = text_split(&text, ',');
        if (!parse_one(one, marks))
            return FAIL(error, STATUS_CORRUPT, "its weir.progress property is malformed at '%s'",
                        text_excerpt(one).text);
    }
    return STATUS_OK;
}

void marks_format(const struct marks *marks, struct writer *text)
{
    write_format(text, PROGRESS_VERSION);
    VECTOR_FOR_EACH (mark, marks)
        if (mark->stamp != 0)
            write_format(text, ",%td:%lld:%d:%llu", mark - marks->items, (long long)mark->offset,
                         mark->epoch, (unsigned long long)mark->stamp);
}

void mark_write(struct writer *writer, struct mark mark)
{
    write_zigzag(writer, mark.offset);
    write_zigzag(writer, mark.epoch);
    write_varint(writer, mark.stamp);
}

struct mark mark_read(struct reader *reader)
{
    const int64_t offset = read_zigzag(reader);
    const int64_t epoch = read_zigzag(reader);
    const uint64_t stamp = read_varint(reader);
    if (offset < 0 || epoch < EPOCH_INHERITED || epoch > INT32_MAX || stamp > INT64_MAX)
        reader_fail(reader);
    return (struct mark){offset, (int32_t)epoch, stamp};
}
