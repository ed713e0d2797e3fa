/* A page's values gather in the plain encoding, and meet the dictionary only when it ends, so that
 * one column's dictionary at a time is in the processor's cache. A chunk turns plain for good once
 * a page does not fit its dictionary, or finds too little in it. */
#include "src/parquet/chunk.h"

#include "src/base/reader.h"

enum {
    /* At least one in so many of a page's values must be a repeat. */
    REPEAT_ODDS = 16,
    /* A page ends within a row only at this many times its usual size. */
    LONG_ROW_FACTOR = 4,
    BYTES_PER_STEP = 512,
};

static struct slice read_plain(struct reader *reader, const struct schema_node *node)
{
    return read_bytes(reader, node->value_size > 0 ? node->value_size : read_le32(reader));
}

/* Other kinds are bounded as they come. These cost more, and a dictionary has each only once. */
static void bound_bytes(struct chunk *chunk, struct pager *pager, struct slice plain)
{
    if (chunk->node->kind < COLUMN_STRING)
        return;
    for (struct reader reader = reader_make(plain); reader.left > 0; pager_spend(pager, 1)) {
        const struct datum value = datum_bytes(read_plain(&reader, chunk->node));
        bounds_add(&chunk->values->bounds, chunk->node->kind, &value);
    }
}

/* Leaves out what a page that stayed plain has added. */
static void end_dictionary(struct chunk *chunk, struct pager *pager)
{
    struct chunk_values *values = chunk->values;
    const struct slice used = slice_make(values->dictionary.plain.data, values->used.size);
    const struct page page = {PAGE_DICTIONARY, ENCODING_PLAIN, values->used.count, {used}};
    if (values->indexed_page_count > 0)
        chunk->uncompressed_size += pager_write(pager, &page, &values->dictionary_page);
    bound_bytes(chunk, pager, used);
    dictionary_free(&values->dictionary, &pager->tally);
    values->is_plain = true;
}

static bool find_indexes(struct chunk *chunk, struct pager *pager)
{
    struct chunk_values *values = chunk->values;
    runs_clear(&pager->indexes);
    for (struct reader reader = reader_make(writer_slice(&values->plain)); reader.left > 0;) {
        const struct slice value = read_plain(&reader, chunk->node);
        const int32_t index =
            dictionary_index(&values->dictionary, &pager->tally, value, pager->dictionary_size);
        if (index < 0)
            return false;
        runs_add(&pager->indexes, &(size_t){0}, (uint16_t)index);
        pager_spend(pager, 1 + value.size / BYTES_PER_STEP);
    }
    const uint32_t repeats = pager->indexes.count - (values->dictionary.count - values->used.count);
    return repeats * REPEAT_ODDS >= pager->indexes.count;
}

/* Whether the open page can be written as the pager's indexes. */
static bool try_dictionary(struct chunk *chunk, struct pager *pager)
{
    struct chunk_values *values = chunk->values;
    if (values->is_plain)
        return false;
    if (!find_indexes(chunk, pager)) {
        end_dictionary(chunk, pager);
        return false;
    }
    values->used.count = values->dictionary.count;
    values->used.size = values->dictionary.plain.size;
    return true;
}

static void write_levels(struct runs *levels, uint8_t highest, struct writer *output)
{
    if (highest == 0)
        return;
    const size_t start = output->size;
    writer_extend(output, 4);
    runs_encode(levels, bit_width(highest), output);
    store_le32(output->data + start, (uint32_t)(output->size - start - 4));
}

static void end_page(struct chunk *chunk, struct pager *pager)
{
    if (chunk->level_count == 0)
        return;
    struct chunk_values *values = chunk->values;
    struct page page = {PAGE_DATA, ENCODING_PLAIN, chunk->level_count};
    pager->levels.size = 0;
    write_levels(&chunk->repetitions, chunk->node->repetition, &pager->levels);
    write_levels(&chunk->definitions, chunk->node->definition, &pager->levels);
    pager_spend(pager, chunk->level_count / 16);
    if (values != NULL && try_dictionary(chunk, pager)) {
        const unsigned width = bit_width(values->used.count - 1);
        write_u8(&pager->levels, (uint8_t)width);
        runs_encode(&pager->indexes, width, &pager->levels);
        page.encoding = ENCODING_DICTIONARY;
        values->indexed_page_count++;
    } else if (values != NULL) {
        page.parts[1] = writer_slice(&values->plain);
        bound_bytes(chunk, pager, page.parts[1]);
    }
    page.parts[0] = writer_slice(&pager->levels);
    chunk->uncompressed_size += pager_write(pager, &page, &chunk->pages);
    chunk->page_count++;
    chunk->value_count += chunk->level_count;
    chunk->level_count = 0;
    if (values == NULL)
        return;
    values->plain.size = values->bit_count = 0;
    if (values->plain.capacity > pager->page_size)
        tallied_free(&pager->tally, &values->plain);
}

static void begin_values(struct chunk *chunk, struct pager *pager)
{
    chunk->values = NEW(struct chunk_values);
    chunk->values->is_plain = chunk->node->kind == COLUMN_BOOLEAN;
    chunk->values->dictionary.value_size = chunk->node->value_size;
    pager->tally += sizeof *chunk->values;
}

static void add_boolean(struct chunk_values *values, struct pager *pager, bool value)
{
    const size_t bit = values->bit_count++ % 8;
    if (bit == 0)
        *tallied_extend(&pager->tally, &values->plain, 1) = 0;
    values->plain.data[values->plain.size - 1] |= (uint8_t)(value << bit);
}

static void add_value(struct chunk *chunk, struct pager *pager, const struct datum *value,
                      struct slice plain)
{
    const struct schema_node *node = chunk->node;
    if (chunk->values == NULL)
        begin_values(chunk, pager);
    struct chunk_values *values = chunk->values;
    if (node->kind == COLUMN_BOOLEAN)
        add_boolean(values, pager, value->integer != 0);
    else
        tallied_write_plain(&pager->tally, &values->plain, plain, node->value_size);
    if (node->kind < COLUMN_STRING)
        bounds_add(&values->bounds, node->kind, value);
    values->count++;
}

void chunk_add(struct chunk *chunk, struct pager *pager, uint8_t repetition, uint8_t definition,
               const struct datum *value)
{
    struct value_room room;
    const struct slice plain = value != NULL ? plain_value(chunk->node, value, &room) : SLICE_NULL;
    const size_t factor = repetition > 0 ? LONG_ROW_FACTOR : 1;
    const size_t held_size = chunk->values != NULL ? chunk->values->plain.size : 0;
    if (chunk->level_count >= factor * pager->page_value_count ||
        (held_size > 0 && held_size + 4 + plain.size > factor * pager->page_size))
        end_page(chunk, pager);
    if (value != NULL)
        add_value(chunk, pager, value, plain);
    if (chunk->node->repetition > 0)
        runs_add(&chunk->repetitions, &pager->tally, repetition);
    if (chunk->node->definition > 0)
        runs_add(&chunk->definitions, &pager->tally, definition);
    chunk->level_count++;
    pager_spend(pager, 1 + plain.size / BYTES_PER_STEP);
}

/* The pages stay in the tally, since the file has them now. */
static void clear(struct chunk *chunk, struct pager *pager)
{
    struct chunk_values *values = chunk->values;
    if (values != NULL) {
        tallied_free(&pager->tally, &values->plain);
        dictionary_free(&values->dictionary, &pager->tally);
        chain_free(&values->dictionary_page);
        pager->tally -= sizeof *values;
        memory_free(values);
    }
    tallied_free(&pager->tally, &chunk->repetitions.numbers);
    tallied_free(&pager->tally, &chunk->definitions.numbers);
    chain_free(&chunk->pages);
    *chunk = (struct chunk){chunk->node, .total = chunk->total};
}

static void add_to_total(struct chunk *chunk, struct pager *pager)
{
    const struct chunk_values *values = chunk->values;
    chunk->total.size += chunk->pages.size;
    chunk->total.value_count += chunk->value_count;
    chunk->total.null_count += chunk->value_count - (values != NULL ? values->count : 0);
    if (values == NULL)
        return;
    chunk->total.size += values->dictionary_page.size;
    if (chunk->total.bounds == NULL) {
        chunk->total.bounds = NEW(struct bounds);
        pager->tally += sizeof(struct bounds);
    }
    bounds_merge(chunk->total.bounds, chunk->node->kind, &values->bounds);
}

uint64_t chunk_finish(struct chunk *chunk, struct pager *pager, struct chain *contents,
                      struct writer *footer)
{
    end_page(chunk, pager);
    if (chunk->values != NULL && !chunk->values->is_plain)
        end_dictionary(chunk, pager);
    chunk_write_metadata(chunk, contents->size, footer);
    if (chunk->values != NULL)
        chain_append_chain(contents, &chunk->values->dictionary_page);
    chain_append_chain(contents, &chunk->pages);
    add_to_total(chunk, pager);
    const uint64_t size = chunk->uncompressed_size;
    clear(chunk, pager);
    return size;
}

void chunk_free(struct chunk *chunk, struct pager *pager)
{
    clear(chunk, pager);
    memory_free(chunk->total.bounds);
}
