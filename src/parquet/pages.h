/* Compresses pages, for all the files of one writer. */
#pragma once

#include "src/base/buffer.h"
#include "src/model/model.h"
#include "src/parquet/runs.h"

/* With Parquet's numbers. */
enum page_type {
    PAGE_DATA = 0,
    PAGE_DICTIONARY = 2,
};

enum encoding {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DICTIONARY = 8,
};

struct page {
    enum page_type type;
    enum encoding encoding;
    uint32_t value_count;
    struct slice parts[2];
};

struct pager {
    size_t page_size; /* a power of two */
    size_t dictionary_size;
    uint32_t page_value_count;

    /* Of the call in progress. */
    struct effort *effort;
    /* All that the files hold, and all the bytes of pages so far. */
    size_t tally;
    uint64_t written_size;

    /* For whoever puts a page together. */
    struct writer levels;
    struct runs indexes;

    struct writer header;
    struct writer compressed;
    struct ZSTD_CCtx_s *context;
};

void pager_open(struct pager *pager, size_t column_count, size_t memory_limit);
void pager_close(struct pager *pager);
size_t pager_memory(const struct pager *pager);
/* Appends the page with its header, and gives the size that the two would have uncompressed. */
size_t pager_write(struct pager *pager, const struct page *page, struct chain *output);

static inline void pager_spend(struct pager *pager, size_t steps)
{
    const bool is_within_limit __attribute__((unused)) = effort_spend(pager->effort, steps);
}
