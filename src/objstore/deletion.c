#include "src/objstore/objstore.h"

enum {
    KEYS_PER_DELETION = 1000
};

void deletion_free(struct deletion *deletion)
{
    writer_free(&deletion->keys);
}

enum status deletion_add(struct deletion *deletion, struct slice key)
{
    write_bytes(&deletion->keys, key);
    write_u8(&deletion->keys, 0);
    return ++deletion->count < KEYS_PER_DELETION ? STATUS_OK : deletion_finish(deletion);
}

enum status deletion_finish(struct deletion *deletion)
{
    if (deletion->count > 0)
        TRY(bucket_delete(deletion->fiber, deletion->bucket, writer_slice(&deletion->keys),
                          deletion->error));
    deletion->keys.size = deletion->count = 0;
    return STATUS_OK;
}
