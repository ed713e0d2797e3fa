#include "src/iceberg/keeper.h"

void file_list_free(struct file_list *list)
{
    arena_free(&list->arena);
    VECTOR_FREE(&list->files);
}

bool file_list_add(struct file_list *list, const struct shipment *shipment)
{
    struct reader reader = reader_make(shipment->files);
    const size_t count_before = list->files.count;
    for (size_t number = 0; number < shipment->count && !reader.failed; number++)
        VECTOR_PUSH(&list->files, data_file_read(&reader, &list->arena));
    if (!reader_is_done(&reader))
        list->files.count = count_before;
    return reader_is_done(&reader);
}
