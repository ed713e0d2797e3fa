#include "src/raft/wire.h"

#include "src/storage/log_reader.h"

void envelope_encode(struct writer *writer, const struct envelope *envelope)
{
    const struct raft_message *message = &envelope->message;
    const uint64_t fields[] = {
        envelope->group, message->kind,         envelope->own_tag,      message->peer.tag,
        message->term,   message->index,        message->index_term,    message->entry_term,
        message->count,  message->commit_index, message->flushed_index, message->hint_index,
    };
    for (size_t number = 0; number < ARRAY_COUNT(fields); number++)
        write_varint(writer, fields[number]);
}

struct envelope envelope_decode(struct reader *reader, struct uuid sender)
{
    struct envelope envelope = {.group = read_varint(reader), .message.peer.directory = sender};
    struct raft_message *message = &envelope.message;
    message->kind = (enum raft_message_kind)(uint8_t)read_varint(reader);
    message->peer.tag = read_varint(reader);
    envelope.own_tag = read_varint(reader);
    uint64_t *const fields[] = {
        &message->term,  &message->index,        &message->index_term,    &message->entry_term,
        &message->count, &message->commit_index, &message->flushed_index, &message->hint_index,
    };
    for (size_t number = 0; number < ARRAY_COUNT(fields); number++) {
        *fields[number] = read_varint(reader);
        if (*fields[number] > INT64_MAX / 2)
            reader_fail(reader);
    }
    return envelope;
}

void parcel_free(struct parcel *parcel)
{
    writer_free(&parcel->headers);
    chain_free(&parcel->payloads);
}

static enum status add_entry(struct log_reader *reader, uint64_t max_count, struct parcel *parcel,
                             struct error *error)
{
    TRY(log_reader_take(reader, &parcel->payloads, error));
    const struct log_entry *entry = &reader->entry;
    write_u8(&parcel->headers, entry->kind);
    write_zigzag(&parcel->headers, entry->base_offset);
    write_varint(&parcel->headers, entry->offset_count);
    write_zigzag(&parcel->headers, entry->max_timestamp);
    write_varint(&parcel->headers, entry->size);
    const uint64_t span = MIN(log_entry_span(entry), max_count - parcel->count);
    if (entry->kind == LOG_ENTRY_REMOVED)
        write_varint(&parcel->headers, span);
    parcel->count += span;
    return STATUS_OK;
}

enum status parcel_fill(struct fiber *fiber, struct log *log, uint64_t index, uint64_t max_count,
                        size_t max_size, struct parcel *parcel, struct error *error)
{
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, max_size);
    reader.salvages = true;
    TRY(log_reader_seek_index(&reader, index, error));
    if (reader.entry.index != index)
        return FAIL(error, STATUS_NOT_FOUND, "the entry was trimmed");
    TRY(add_entry(&reader, max_count, parcel, error));
    const uint64_t term = reader.entry.term;
    while (parcel->count < max_count && parcel->headers.size + parcel->payloads.size < max_size)
        if (log_reader_next(&reader, NULL) != STATUS_OK || reader.entry.term != term ||
            add_entry(&reader, max_count, parcel, NULL) != STATUS_OK)
            break;
    return STATUS_OK;
}

static struct log_entry read_header(struct reader *headers)
{
    struct log_entry entry = {.kind = read_u8(headers)};
    entry.base_offset = read_zigzag(headers);
    entry.offset_count = (uint32_t)read_varint(headers);
    entry.max_timestamp = read_zigzag(headers);
    entry.size = (uint32_t)read_varint(headers);
    if (entry.kind == LOG_ENTRY_REMOVED)
        entry.removed_count = read_varint(headers);
    return entry;
}

bool arrivals_open(struct arrivals *arrivals, struct reader rest, uint64_t first_index,
                   uint64_t term, uint64_t count)
{
    *arrivals = (struct arrivals){.headers = rest, .next_index = first_index, .term = term};
    uint64_t size = 0;
    int64_t offset = 0;
    while (count > 0 && !rest.failed) {
        const struct log_entry entry = read_header(&rest);
        const uint64_t span = log_entry_span(&entry);
        if (span == 0 || span > count || entry.base_offset < offset ||
            __builtin_add_overflow(entry.base_offset, entry.offset_count, &offset))
            return false;
        size += entry.size;
        count -= span;
        arrivals->entry_count++;
    }
    arrivals->payloads = rest;
    return !rest.failed && size == rest.left;
}

struct log_entry arrivals_next(struct arrivals *arrivals, struct slice *payload)
{
    struct log_entry entry = read_header(&arrivals->headers);
    entry.index = arrivals->next_index;
    arrivals->next_index += log_entry_span(&entry);
    entry.term = arrivals->term;
    *payload = read_bytes(&arrivals->payloads, entry.size);
    return entry;
}
