#include "fuzz/scene/disk_image.h"

#include "sim/machine/disk.h"
#include "src/base/check.h"

struct disk_image disk_image_take(struct sim_machine *machine, const char *directory)
{
    struct disk_image image = {0};
    AUTO(writer_free) struct writer paths = {0};
    CHECK(sim_disk_list_files(machine, directory, &paths));
    for (size_t place = 0; place < paths.size;) {
        const char *path = (const char *)paths.data + place;
        struct disk_file file = {slice_clone(slice_from_string(path))};
        CHECK(sim_disk_read(machine, path, &file.bytes));
        VECTOR_PUSH(&image.files, file);
        place += file.path.size + 1;
    }
    return image;
}

struct disk_image disk_image_clone(const struct disk_image *image)
{
    struct disk_image clone = {0};
    VECTOR_FOR_EACH (file, &image->files) {
        VECTOR_PUSH(&clone.files, (struct disk_file){slice_clone(file->path)});
        write_bytes(&VECTOR_LAST(&clone.files).bytes, writer_slice(&file->bytes));
    }
    return clone;
}

void disk_image_free(struct disk_image *image)
{
    VECTOR_FOR_EACH (file, &image->files) {
        slice_free(&file->path);
        writer_free(&file->bytes);
    }
    VECTOR_FREE(&image->files);
}

static void make_parents(struct sim_machine *machine, struct slice path)
{
    for (size_t size = 1; size < path.size; size++) {
        if (path.data[size] != '/')
            continue;
        AUTO(slice_free) struct slice parent = slice_clone(slice_make(path.data, size));
        sim_disk_make_directory(machine, (const char *)parent.data);
    }
}

void disk_image_put(const struct disk_image *image, struct sim_machine *machine)
{
    VECTOR_FOR_EACH (file, &image->files) {
        make_parents(machine, file->path);
        if (!file->is_lost)
            CHECK(sim_disk_overwrite(machine, (const char *)file->path.data, 0,
                                     writer_slice(&file->bytes)));
    }
}
