/* A chunk begins with a dictionary, and turns plain for good once that is full or useless. */
#include "src/parquet/chunk.h"

enum {
    /* A dictionary that reaches this count with so few repeats would never hold all the values. */
    TRIAL_COUNT = 4096,
    TRIAL_REPEATS_MIN = 64,
    /* A page ends within a row only at this many times its usual size. */
    LONG_ROW_FACTOR = 4,
    BYTES_PER_STEP = 512,
};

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
    if (values != NULL && !values->is_plain && values->dictionary.count > 0) {
        const unsigned width = bit_width(values->dictionary.count - 1);
        write_u8(&pager->levels, (uint8_t)width);
        runs_encode(&values->indexes, width, &pager->levels);
        page.encoding = ENCODING_DICTIONARY;
        values->indexed_page_count++;
    }
    page.parts[0] = writer_slice(&pager->levels);
    page.parts[1] = values != NULL ? writer_slice(&values->plain) : SLICE_NULL;
    pager_spend(pager, chunk->level_count / 16);
    chunk->uncompressed_size += pager_write(pager, &page, &chunk->pages);
    chunk->page_count++;
    chunk->value_count += chunk->level_count;
    chunk->level_count = 0;
    if (values == NULL)
        return;
    values->plain.size = values->plain_size = 0;
    if (values->plain.capacity > pager->page_size)
        tallied_free(&pager->tally, &values->plain);
}

static bool dictionary_is_needed(const struct chunk_values *values)
{
    const size_t index_size = values->indexes.count * bit_width(values->dictionary.count) / 8;
    return values->indexed_page_count > 0 ||
           values->dictionary.plain.size + index_size < values->plain_size / 8 * 7;
}

static void end_dictionary(struct chunk *chunk, struct pager *pager)
{
    struct chunk_values *values = chunk->values;
    struct dictionary *dictionary = &values->dictionary;
    if (dictionary_is_needed(values)) {
        end_page(chunk, pager);
        const struct page page = {PAGE_DICTIONARY, ENCODING_PLAIN, dictionary->count,
                                  .parts = {writer_slice(&dictionary->plain)}};
        chunk->uncompressed_size += pager_write(pager, &page, &values->dictionary_page);
    }
    for (size_t index = 0; index < values->indexes.count; index++) {
        const struct slice value = dictionary_value(dictionary, runs_get(&values->indexes, index));
        tallied_write_plain(&pager->tally, &values->plain, value, dictionary->value_size);
        pager_spend(pager, 1 + value.size / BYTES_PER_STEP);
    }
    tallied_free(&pager->tally, &values->indexes.numbers);
    dictionary_free(dictionary, &pager->tally);
    values->is_plain = true;
}

static void begin_values(struct chunk *chunk, struct pager *pager)
{
    chunk->values = NEW(struct chunk_values);
    chunk->values->is_plain = chunk->node->physical == PHYSICAL_BOOLEAN;
    chunk->values->dictionary.value_size = chunk->node->value_size;
    pager->tally += sizeof *chunk->values;
}

/* False where the dictionary has ended instead. */
static bool add_index(struct chunk *chunk, struct pager *pager, struct slice plain, bool *is_repeat)
{
    struct chunk_values *values = chunk->values;
    const uint32_t count = values->dictionary.count;
    const bool fails_trial = count == TRIAL_COUNT && values->count < count + TRIAL_REPEATS_MIN;
    const int32_t index = fails_trial ? -1
                                      : dictionary_index(&values->dictionary, &pager->tally, plain,
                                                         pager->dictionary_size);
    if (index < 0) {
        end_dictionary(chunk, pager);
        return false;
    }
    runs_add(&values->indexes, &pager->tally, (uint16_t)index);
    *is_repeat = (uint32_t)index < count;
    return true;
}

/* `plain_size` counts the booleans here. */
static void add_boolean(struct chunk_values *values, struct pager *pager, bool value)
{
    const size_t bit = values->plain_size % 8;
    if (bit == 0)
        *tallied_extend(&pager->tally, &values->plain, 1) = 0;
    values->plain.data[values->plain.size - 1] |= (uint8_t)(value << bit);
}

static void add_value(struct chunk *chunk, struct pager *pager, const struct datum *value,
                      struct slice plain)
{
    const struct schema_node *node = chunk->node;
    const enum column_kind kind = node->column->type.kind;
    if (chunk->values == NULL)
        begin_values(chunk, pager);
    struct chunk_values *values = chunk->values;
    bool is_repeat = false;
    if (kind == COLUMN_BOOLEAN)
        add_boolean(values, pager, value->integer != 0);
    else if (values->is_plain || !add_index(chunk, pager, plain, &is_repeat))
        tallied_write_plain(&pager->tally, &values->plain, plain, node->value_size);
    /* Each NaN is counted. */
    if (!is_repeat || kind == COLUMN_FLOAT || kind == COLUMN_DOUBLE)
        bounds_add(&values->bounds, kind, value);
    values->plain_size += node->value_size > 0 ? plain.size : 4 + plain.size;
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
    /* This may end the page too, so the levels come after it. */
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
        tallied_free(&pager->tally, &values->indexes.numbers);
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
    bounds_merge(chunk->total.bounds, chunk->node->column->type.kind, &values->bounds);
}

uint64_t chunk_finish(struct chunk *chunk, struct pager *pager, struct chain *contents,
                      struct writer *footer)
{
    if (chunk->values != NULL && !chunk->values->is_plain)
        end_dictionary(chunk, pager);
    end_page(chunk, pager);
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
