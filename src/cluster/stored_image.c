#include "src/cluster/stored_image.h"

#include "src/cluster/draft.h"
#include "src/cluster/plan.h"
#include "src/storage/log_reader.h"
#include "src/storage/log_repair.h"

static enum status apply_from(struct fiber *fiber, struct log *log, uint64_t index,
                              struct image *image)
{
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, MIB);
    reader.checks_disk = true;
    TRY(log_reader_seek_index(&reader, index, NULL));
    for (;;) {
        AUTO(chain_free) struct chain payload = {0};
        if (reader.entry.kind == ENTRY_COMMAND) {
            TRY(log_reader_take(&reader, &payload, NULL));
            image->index = reader.entry.index;
            TRY(command_apply_encoded(chain_flatten(&payload), image, NULL));
        }
        TRY(log_reader_next(&reader, NULL));
    }
}

const struct image *stored_image_read(struct fiber *fiber, struct log *log)
{
    struct image *image = image_draft(NULL);
    if (log == NULL)
        return image;
    struct reader state = reader_make(replica_saved_machine_state(log));
    const uint64_t applied_index = read_varint(&state);
    const enum status status = applied_index > 0 ? image_decode(&state, image, NULL) : STATUS_OK;
    if (status == STATUS_OK) {
        const enum status ending = apply_from(fiber, log, applied_index + 1, image);
        if (ending == STATUS_NOT_FOUND || log_damaged_index(log) > 0)
            return image;
    }
    /* A failure may have left it half changed. */
    image_release(image);
    return image_draft(NULL);
}
