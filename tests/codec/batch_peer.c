/* Our half of CompareBatches.java: validates the batch on standard input, and writes a batch that
 * it built from the same records, with the same codec and producer, to standard output. */
#include <stdio.h>

#include "src/base/check.h"
#include "src/base/vector.h"
#include "src/record/builder.h"
#include "src/record/validate.h"

static void rebuild(struct slice batch, struct writer *output)
{
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch, NULL, NULL);
    AUTO(batch_builder_free)
    struct batch_builder builder = batch_builder_make(batch_compression(&iterator.header));
    builder.header.producer_id = iterator.header.producer_id;
    builder.header.producer_epoch = iterator.header.producer_epoch;
    builder.header.base_sequence = iterator.header.base_sequence;
    for (struct record record; record_iterator_next(&iterator, &record);) {
        VECTOR(struct record_header) headers = {0};
        for (struct record_header header; record_headers_next(&record.headers, &header);)
            VECTOR_PUSH(&headers, header);
        batch_builder_add_with_headers(&builder, record.timestamp, record.key, record.value,
                                       headers.items, headers.count);
        VECTOR_FREE(&headers);
    }
    CHECK(iterator.status == STATUS_OK);
    batch_builder_finish(&builder, output);
}

int main(void)
{
    const struct batch_rules rules = {
        .max_size = 8 * MIB, .max_before_ms = INT64_MAX, .max_after_ms = INT64_MAX};
    AUTO(writer_free) struct writer input = {0};
    writer_reserve(&input, rules.max_size);
    input.size = fread(input.data, 1, rules.max_size, stdin);
    struct batch_validation validation;
    struct error error;
    if (batch_validate(writer_slice(&input), &rules, &validation, &error) != BATCH_VALID) {
        (void)fprintf(stderr, "refused: %s\n", error.message);
        return 1;
    }
    CHECK(memcmp(validation.header_bytes, input.data, BATCH_HEADER_SIZE) == 0);
    AUTO(writer_free) struct writer output = {0};
    rebuild(writer_slice(&input), &output);
    return fwrite(output.data, 1, output.size, stdout) == output.size ? 0 : 1;
}
