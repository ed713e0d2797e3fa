#include "src/storage/data_directory.h"

#include <errno.h>

#include "src/base/crc32c.h"
#include "src/storage/file.h"

#define IDENTITY_TITLE "weir data directory\n"

enum {
    DIRECTORY_FORMAT = 1,
    IDENTITY_MAX_SIZE = 4096,
};

static const char *const folders[] = {"journals", "segments"};

static void format_identity(struct writer *text, const struct directory_identity *identity)
{
    write_format(text, IDENTITY_TITLE "format %d\ndirectory %s\ncluster %s\n", DIRECTORY_FORMAT,
                 uuid_format(identity->directory).text, uuid_format(identity->cluster).text);
    for (uint32_t rank = 0; rank < identity->founder_count; rank++)
        write_format(text, "founder %s\n", uuid_format(identity->founders[rank]).text);
    if (identity->node_id >= 0)
        write_format(text, "node %d\n", identity->node_id);
    write_format(text, "stores %u\n", identity->store_count);
    write_format(text, "checksum %08x\n", crc32c(writer_slice(text)));
}

enum status data_directory_save(struct fiber *fiber, const struct data_directory *directory,
                                struct error *error)
{
    AUTO(writer_free) struct writer text = {0};
    format_identity(&text, &directory->identity);
    return file_replace(fiber, directory->path, "identity", writer_slice(&text), error);
}

static const char *field(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line != NULL ? line + strlen(label) : "";
}

static uint64_t number_field(const char *text, const char *label)
{
    const char *digits = field(text, label);
    uint64_t number = 0;
    return name_take_number(&digits, 10, '\n', &number) ? number : 0;
}

static struct uuid uuid_field(const char *text, const char *label)
{
    const char *value = field(text, label);
    struct uuid uuid;
    return uuid_parse(slice_make(value, strcspn(value, "\n")), &uuid) ? uuid : (struct uuid){0};
}

static void parse_founders(const char *text, struct directory_identity *identity)
{
    static const char label[] = "\nfounder ";
    for (; identity->founder_count < DIRECTORY_FOUNDERS_MAX && *field(text, label) != '\0';
         text = field(text, label))
        identity->founders[identity->founder_count++] = uuid_field(text, label);
}

/* Whatever is misread here makes the text differ when it is formatted again. */
static enum status parse_identity(const char *text, struct data_directory *directory,
                                  struct error *error)
{
    const uint64_t format = number_field(text, "\nformat ");
    if (strncmp(text, IDENTITY_TITLE, strlen(IDENTITY_TITLE)) == 0 && format > DIRECTORY_FORMAT)
        return FAIL(error, STATUS_UNSUPPORTED,
                    "the data directory %s has format %llu and this weir reads format %d; run the "
                    "newer weir that wrote it",
                    directory->path, (unsigned long long)format, DIRECTORY_FORMAT);
    directory->identity = (struct directory_identity){
        .directory = uuid_field(text, "\ndirectory "),
        .cluster = uuid_field(text, "\ncluster "),
        .node_id = *field(text, "\nnode ") != '\0' ? (int32_t)number_field(text, "\nnode ") : -1,
        .store_count = (uint32_t)number_field(text, "\nstores "),
    };
    parse_founders(text, &directory->identity);
    AUTO(writer_free) struct writer expected = {0};
    format_identity(&expected, &directory->identity);
    if (!slice_equal_string(writer_slice(&expected), text))
        return FAIL(error, STATUS_CORRUPT,
                    "%s/identity is damaged or not weir's; restore it, or choose another "
                    "directory with --data-dir",
                    directory->path);
    return STATUS_OK;
}

/* Creates the missing parents too. */
static enum status make_directories(struct fiber *fiber, const char *path, struct error *error)
{
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        const struct path part = path_format("%.*s", (int)end, path);
        const int64_t result = file_on_path(fiber, IO_MAKE_DIRECTORY, part.text);
        if (result != -EEXIST)
            TRY(file_status(result, "create", part.text, error));
    }
    return STATUS_OK;
}

/* One that we may not read or flush is not our making, so only a disk's failure counts. */
static enum status sync_parent(struct fiber *fiber, const char *path, struct error *error)
{
    const int64_t handle = file_open(fiber, path, IO_OPEN_DIRECTORY);
    if (handle < 0)
        return STATUS_OK;
    const int64_t result = file_on_handle(fiber, IO_SYNC, (int)handle, 0);
    file_close(fiber, (int)handle);
    return result == -EIO ? file_status(result, "flush", path, error) : STATUS_OK;
}

/* An earlier process may have made any of them and died. */
static enum status sync_parents(struct fiber *fiber, const char *path, struct error *error)
{
    if (path[0] != '/')
        TRY(sync_parent(fiber, ".", error));
    for (size_t end = 0; path[end] != '\0'; end++)
        if (path[end] == '/')
            TRY(sync_parent(fiber, path_format("%.*s", (int)MAX(end, 1), path).text, error));
    return STATUS_OK;
}

static bool is_harmless(const char *name)
{
    return name[0] == '.' || strcmp(name, "lost+found") == 0 || strcmp(name, "lock") == 0 ||
           strcmp(name, "identity.new") == 0 || strcmp(name, IO_CONFIG_FILE) == 0 ||
           strncmp(name, CRASHES_FILE, strlen(CRASHES_FILE)) == 0;
}

static enum status check_is_ours(struct fiber *fiber, const char *path, struct error *error)
{
    AUTO(writer_free) struct writer names = {0};
    enum status status = directory_list(fiber, path, &names, error);
    if (status == STATUS_NOT_FOUND)
        status = make_directories(fiber, path, error);
    if (status != STATUS_OK) {
        const struct error cause = *error;
        return FAIL(error, status, "%s; choose a directory that weir may write with --data-dir",
                    cause.message);
    }
    const char *foreign = NULL;
    for (const char *name = NULL; (name = directory_next_name(&names, name)) != NULL;) {
        if (strcmp(name, "identity") == 0)
            return STATUS_OK;
        if (foreign == NULL && !is_harmless(name))
            foreign = name;
    }
    if (foreign != NULL)
        return FAIL(error, STATUS_INVALID,
                    "%s is not a weir data directory: it holds \"%s\" and no identity file; choose "
                    "an empty directory with --data-dir",
                    path, foreign);
    return STATUS_OK;
}

/* Gives 0, or an error that says nothing about the file system, such as -EMFILE. */
static int64_t probe_direct_io(struct fiber *fiber, struct data_directory *directory,
                               const char *path)
{
    const int64_t result = file_open(fiber, path, IO_OPEN_DIRECT);
    directory->direct_io = result >= 0;
    if (result >= 0)
        file_close(fiber, (int)result);
    return result >= 0 || result == -EINVAL ? 0 : result;
}

static enum status lock(struct fiber *fiber, struct data_directory *directory, struct error *error)
{
    const struct path path = path_format("%s/lock", directory->path);
    int64_t result = file_open(fiber, path.text, IO_OPEN_CREATE);
    if (result >= 0) {
        directory->lock_handle = (int)result;
        result = file_on_handle(fiber, IO_LOCK, directory->lock_handle, 0);
    }
    if (result == -EWOULDBLOCK)
        return FAIL(error, STATUS_EXISTS,
                    "the data directory %s is locked by another weir; stop that one first. To "
                    "start a second, give it another --data-dir",
                    directory->path);
    if (result >= 0)
        result = probe_direct_io(fiber, directory, path.text);
    if (result < 0)
        return FAIL(error, STATUS_IO, "cannot lock %s: %s; %s", path.text, errno_text(result),
                    result == -EMFILE ? "raise the limit (ulimit -n)"
                                      : "choose a directory that weir may write with --data-dir");
    return STATUS_OK;
}

static enum status identify(struct fiber *fiber, struct data_directory *directory, int32_t node_id,
                            struct error *error)
{
    AUTO(writer_free) struct writer text = {0};
    const struct path path = path_format("%s/identity", directory->path);
    const enum status status = file_load(fiber, path.text, IDENTITY_MAX_SIZE, &text, error);
    if (status == STATUS_NOT_FOUND) {
        TRY(sync_parents(fiber, directory->path, error));
        directory->identity.directory = uuid_generate(&fiber_shard(fiber)->random);
        directory->identity.node_id = -1;
        return data_directory_save(fiber, directory, error);
    }
    TRY(status);
    write_u8(&text, 0);
    TRY(parse_identity((const char *)text.data, directory, error));
    if (node_id >= 0 && directory->identity.node_id >= 0 && node_id != directory->identity.node_id)
        return FAIL(error, STATUS_INVALID,
                    "the data directory %s belongs to node %d, not node %d; use --node-id %d, or "
                    "choose another directory with --data-dir",
                    directory->path, directory->identity.node_id, node_id,
                    directory->identity.node_id);
    return STATUS_OK;
}

static enum status make_folders(struct fiber *fiber, const struct data_directory *directory,
                                struct error *error)
{
    for (size_t number = 0; number < ARRAY_COUNT(folders); number++) {
        const struct path path = path_format("%s/%s", directory->path, folders[number]);
        const int64_t result = file_on_path(fiber, IO_MAKE_DIRECTORY, path.text);
        if (result != -EEXIST)
            TRY(file_status(result, "create", path.text, error));
    }
    return STATUS_OK;
}

static enum status prepare(struct fiber *fiber, struct data_directory *directory, int32_t node_id,
                           struct error *error)
{
    if (strlen(directory->path) > DIRECTORY_PATH_MAX || directory->path[0] == '\0')
        return FAIL(error, STATUS_INVALID, "--data-dir needs a path of 1 to %d characters",
                    DIRECTORY_PATH_MAX);
    TRY(check_is_ours(fiber, directory->path, error));
    TRY(lock(fiber, directory, error));
    TRY(identify(fiber, directory, node_id, error));
    /* Once there are stores, a missing folder is damage and must not pass for an empty one. */
    if (directory->identity.store_count == 0) {
        TRY(directory_sync(fiber, directory->path, error));
        TRY(make_folders(fiber, directory, error));
    }
    return directory_sync(fiber, directory->path, error);
}

enum status data_directory_open(struct fiber *fiber, struct data_directory *directory,
                                const char *path, int32_t node_id, struct error *error)
{
    *directory = (struct data_directory){.path = path, .lock_handle = -1};
    const enum status status = prepare(fiber, directory, node_id, error);
    if (status != STATUS_OK)
        data_directory_close(fiber, directory);
    return status;
}

enum status data_directory_open_to_read(struct fiber *fiber, struct data_directory *directory,
                                        const char *path, struct error *error)
{
    *directory = (struct data_directory){.path = path, .lock_handle = -1};
    AUTO(writer_free) struct writer text = {0};
    if (strlen(path) > DIRECTORY_PATH_MAX)
        return FAIL(error, STATUS_INVALID, "a data directory's path has at most %d characters",
                    DIRECTORY_PATH_MAX);
    TRY(file_load(fiber, path_format("%s/identity", path).text, IDENTITY_MAX_SIZE, &text, error));
    write_u8(&text, 0);
    TRY(parse_identity((const char *)text.data, directory, error));
    const enum status status = lock(fiber, directory, error);
    if (status != STATUS_OK)
        data_directory_close(fiber, directory);
    return status;
}

/* After a crash at any step the stores are still unusable, so the next start comes here again. */
enum status data_directory_set_aside(struct fiber *fiber, struct data_directory *directory,
                                     struct error *error)
{
    struct data_directory aside = *directory;
    const struct path path = path_format("%s/damaged-%s", directory->path,
                                         uuid_format(directory->identity.directory).text);
    aside.path = path.text;
    TRY(make_directories(fiber, aside.path, error));
    TRY(directory_sync(fiber, directory->path, error));
    TRY(data_directory_save(fiber, &aside, error));
    for (size_t number = 0; number < ARRAY_COUNT(folders); number++) {
        const struct path from = path_format("%s/%s", directory->path, folders[number]);
        const struct path to = path_format("%s/%s", aside.path, folders[number]);
        const int64_t result = fiber_io(
            fiber,
            (struct io_operation){.kind = IO_RENAME, .path = from.text, .new_path = to.text});
        if (result != -ENOENT)
            TRY(file_status(result, "move", from.text, error));
    }
    TRY(directory_sync(fiber, aside.path, error));
    TRY(directory_sync(fiber, directory->path, error));
    directory->identity.directory = uuid_generate(&fiber_shard(fiber)->random);
    directory->identity.store_count = 0;
    TRY(data_directory_save(fiber, directory, error));
    TRY(make_folders(fiber, directory, error));
    return directory_sync(fiber, directory->path, error);
}

void data_directory_close(struct fiber *fiber, struct data_directory *directory)
{
    if (directory->lock_handle >= 0)
        file_close(fiber, directory->lock_handle);
    directory->lock_handle = -1;
}
