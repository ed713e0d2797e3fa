#include "src/parquet/pages.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "src/parquet/thrift.h"

enum {
    PAGE_SIZE_MIN = 4 << 10,
    PAGE_SIZE_MAX = 512 << 10,
    PAGE_VALUES_MAX = 32768,
    LEVEL = 1,
    /* Between two chances to pause. */
    PIECE_SIZE = 64 << 10,
    BYTES_PER_STEP = 64,
};

static void *allocate(void *unused __attribute__((unused)), size_t size)
{
    return memory_allocate(size);
}

static void release(void *unused __attribute__((unused)), void *block)
{
    memory_free(block);
}

static size_t checked(size_t result)
{
    CHECK(!ZSTD_isError(result));
    return result;
}

void pager_open(struct pager *pager, size_t column_count, size_t memory_limit)
{
    /* The compressor takes about as much as four columns. */
    const size_t share = CLAMP(memory_limit / 4 / (column_count + 4), PAGE_SIZE_MIN, PAGE_SIZE_MAX);
    const int page_log = 63 - __builtin_clzll(share);
    *pager = (struct pager){.page_size = (size_t)1 << page_log};
    pager->dictionary_size = 2 * pager->page_size;
    pager->page_value_count = (uint32_t)MIN(pager->page_size / 4, PAGE_VALUES_MAX);
    pager->context = ZSTD_createCCtx_advanced((ZSTD_customMem){allocate, release, NULL});
    checked(ZSTD_CCtx_setParameter(pager->context, ZSTD_c_compressionLevel, LEVEL));
    checked(ZSTD_CCtx_setParameter(pager->context, ZSTD_c_windowLog, page_log));
}

void pager_close(struct pager *pager)
{
    ZSTD_freeCCtx(pager->context);
    writer_free(&pager->levels);
    writer_free(&pager->indexes.numbers);
    writer_free(&pager->header);
    writer_free(&pager->compressed);
}

size_t pager_memory(const struct pager *pager)
{
    return pager->tally + pager->levels.capacity + pager->indexes.numbers.capacity +
           pager->header.capacity + pager->compressed.capacity + ZSTD_sizeof_CCtx(pager->context);
}

static struct slice compress(struct pager *pager, const struct page *page, size_t size)
{
    const size_t room = ZSTD_compressBound(size);
    if (room > pager->compressed.capacity)
        writer_free(&pager->compressed);
    pager->compressed.size = 0;
    ZSTD_outBuffer output = {writer_extend(&pager->compressed, room), room};
    checked(ZSTD_CCtx_setPledgedSrcSize(pager->context, size));
    for (size_t index = 0; index < ARRAY_COUNT(page->parts); index++) {
        const struct slice part = page->parts[index];
        for (ZSTD_inBuffer input = {part.data}; input.pos < part.size;) {
            const size_t piece_size = MIN(part.size - input.pos, PIECE_SIZE);
            input.size = input.pos + piece_size;
            checked(ZSTD_compressStream2(pager->context, &output, &input, ZSTD_e_continue));
            pager_spend(pager, 64 + piece_size / BYTES_PER_STEP);
        }
    }
    CHECK(ZSTD_compressStream2(pager->context, &output, &(ZSTD_inBuffer){0}, ZSTD_e_end) == 0);
    return slice_make(output.dst, output.pos);
}

static void write_header(struct writer *bytes, const struct page *page, size_t size,
                         size_t compressed_size)
{
    struct thrift header = {bytes};
    thrift_i32(&header, 1, page->type);
    thrift_i32(&header, 2, (int64_t)size);
    thrift_i32(&header, 3, (int64_t)compressed_size);
    struct thrift details = thrift_struct(&header, page->type == PAGE_DATA ? 5 : 7);
    thrift_i32(&details, 1, page->value_count);
    thrift_i32(&details, 2, page->encoding);
    if (page->type == PAGE_DATA) {
        thrift_i32(&details, 3, ENCODING_RLE);
        thrift_i32(&details, 4, ENCODING_RLE);
    }
    thrift_end(&details);
    thrift_end(&header);
}

size_t pager_write(struct pager *pager, const struct page *page, struct chain *output)
{
    const size_t size = page->parts[0].size + page->parts[1].size;
    const struct slice compressed = compress(pager, page, size);
    struct writer *header = &pager->header;
    header->size = 0;
    write_header(header, page, size, compressed.size);

    struct buffer *buffer = buffer_create(header->size + compressed.size);
    memcpy(buffer->data, header->data, header->size);
    memcpy(buffer->data + header->size, compressed.data, compressed.size);
    const size_t room = output->room;
    chain_append_shared(output, buffer, slice_make(buffer->data, buffer->capacity));
    /* Room that a shared piece leaves behind stays allocated. */
    const bool was_copied = !buffer_is_shared(buffer);
    pager->tally += buffer->capacity + (was_copied ? output->room - room : 0);
    pager->written_size += buffer->capacity;
    buffer_release(buffer);
    if (pager->compressed.capacity > 2 * pager->page_size)
        writer_free(&pager->compressed);
    return header->size + size;
}
