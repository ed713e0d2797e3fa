#include "sim/files.h"

#include <stdlib.h>

#include "sim/machine/disk.h"
#include "src/base/crc32c.h"
#include "src/base/endian.h"

enum {
    ENTRY_MARKER = 0xe1,
    ENTRY_KIND_REMOVED = 0xff,
    ENTRY_HEADER_SIZE = 50,
    ENTRY_CHECKSUM_POSITION = 46,
    ROUND_HEADER_SIZE = 28,
};

void find_files(struct sim_machine *machine, const char *directory, const char *prefix,
                const char *suffix, file_names *found)
{
    AUTO(writer_free) struct writer names = {0};
    sim_disk_list(machine, directory, &names);
    for (size_t place = 0; place < names.size;) {
        const char *name = (const char *)names.data + place;
        const size_t size = strlen(name);
        place += size + 1;
        if (strncmp(name, prefix, strlen(prefix)) != 0 || size < strlen(suffix) ||
            strcmp(name + size - strlen(suffix), suffix) != 0)
            continue;
        struct file_name file;
        (void)snprintf(file.path, sizeof file.path, "%s/%s", directory, name);
        VECTOR_PUSH(found, file);
    }
}

static bool is_entry(const uint8_t *header, uint64_t segment_id, uint64_t position)
{
    if (header[0] != ENTRY_MARKER)
        return false;
    uint8_t place[16];
    store_le64(place, segment_id);
    store_le64(place + 8, position);
    return crc32c_extend(crc32c(SLICE_OF(place)), slice_make(header, ENTRY_CHECKSUM_POSITION)) ==
           load_le32(header + ENTRY_CHECKSUM_POSITION);
}

struct segment_file segment_file_load(struct sim_machine *machine, struct file_name name)
{
    struct segment_file file = {name};
    const uint64_t id = strtoull(strrchr(name.path, '-') + 1, NULL, 16);
    struct file_name index;
    (void)snprintf(index.path, sizeof index.path, "%.*s.index",
                   (int)(strrchr(name.path, '.') - name.path), name.path);
    file.is_closed = sim_disk_size(machine, index.path) >= 0;
    sim_disk_read(machine, name.path, &file.bytes);
    for (uint64_t position = 0; position + ENTRY_HEADER_SIZE <= file.bytes.size;) {
        const uint8_t *header = file.bytes.data + position;
        if (!is_entry(header, id, position)) {
            const uint8_t *next = memchr(header + 1, ENTRY_MARKER, file.bytes.size - position - 1);
            position = next != NULL ? (uint64_t)(next - file.bytes.data) : file.bytes.size;
            continue;
        }
        const uint64_t end = position + ENTRY_HEADER_SIZE + load_le32(header + 2);
        const uint64_t first = load_le64(header + 14);
        const uint64_t span = header[1] == ENTRY_KIND_REMOVED ? load_le64(header + 38) : 1;
        VECTOR_PUSH(&file.entries, (struct stored_entry){first, first + span - 1, position, end});
        position = end;
    }
    return file;
}

void segment_file_free(struct segment_file *file)
{
    writer_free(&file->bytes);
    VECTOR_FREE(&file->entries);
}

void find_rounds(struct sim_machine *machine, struct file_name name, stored_rounds *found)
{
    AUTO(writer_free) struct writer bytes = {0};
    sim_disk_read(machine, name.path, &bytes);
    for (uint64_t start = 0; start + IO_BLOCK_SIZE <= bytes.size; start += IO_BLOCK_SIZE) {
        const uint8_t *header = bytes.data + start;
        if (memcmp(header, "WRND", 4) != 0 || header[5] != 0)
            continue;
        const uint64_t contents_size = load_le32(header + 8);
        VECTOR_PUSH(found, (struct stored_round){
                               name, load_le64(header + 16), start,
                               start + align_up(ROUND_HEADER_SIZE + contents_size, IO_BLOCK_SIZE),
                               load_le32(header + 12), contents_size});
    }
}
