/* weir iotune: measures the disk under a data directory, with blocking threads. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "src/cli/dial.h"
#include "src/cli/remote/output.h"
#include "src/config/config.h"
#include "src/storage/data_directory.h"

#define FILE_MAX_SIZE GIB
#define FILE_MIN_SIZE (16 * MIB)

enum {
    WRITERS = 4,
    READERS_MAX = 64,
    /* Writing takes four, flushing one, and each number of readers one. */
    TIME_SHARES = 12,
};

struct trial {
    int handle;
    bool writes;
    size_t block_size;
    uint64_t file_size;
    const uint8_t *contents;
    int64_t deadline;
    atomic_uint_fast64_t count;
    atomic_int failure;
};

struct worker {
    struct trial *trial;
    pthread_t thread;
    struct random random;
    uint8_t *buffer;
};

/* Writes go through the file in order, and reads anywhere. */
static void *work(void *argument)
{
    struct worker *worker = argument;
    struct trial *trial = worker->trial;
    const size_t size = trial->block_size;
    const uint64_t blocks = trial->file_size / size;
    do {
        const uint64_t number = atomic_fetch_add(&trial->count, 1);
        const uint64_t block = trial->writes ? number : random_next(&worker->random);
        const off_t position = (off_t)(block % blocks * size);
        const ssize_t moved = trial->writes ? pwrite(trial->handle, trial->contents, size, position)
                                            : pread(trial->handle, worker->buffer, size, position);
        if (moved != (ssize_t)size)
            trial->failure = moved < 0 ? errno : EIO;
    } while (trial->failure == 0 && monotonic_now() < trial->deadline);
    return NULL;
}

/* Gives operations a second. */
static double run_trial(struct trial *trial, size_t worker_count, int64_t duration)
{
    struct worker workers[READERS_MAX];
    const int64_t start = monotonic_now();
    trial->deadline = start + duration;
    trial->count = 0;
    for (size_t number = 0; number < worker_count; number++) {
        workers[number] =
            (struct worker){trial, .random = {(uint64_t)start + number},
                            .buffer = memory_allocate_aligned(IO_BLOCK_SIZE, IO_BLOCK_SIZE)};
        if (pthread_create(&workers[number].thread, NULL, work, &workers[number]) != 0)
            give_up("cannot start a thread");
    }
    for (size_t number = 0; number < worker_count; number++) {
        pthread_join(workers[number].thread, NULL);
        memory_free(workers[number].buffer);
    }
    if (trial->failure != 0)
        give_up("cannot %s the disk: %s", trial->writes ? "write to" : "read",
                errno_text(trial->failure));
    return (double)trial->count * SECOND / (double)(monotonic_now() - start);
}

/* It has no name, so nothing is left of it however the process ends. */
static struct trial open_scratch(struct invocation *invocation, const char *directory)
{
    struct statvfs space;
    if ((mkdir(directory, 0755) != 0 && errno != EEXIST) || statvfs(directory, &space) != 0)
        give_up("cannot use %s: %s", directory, errno_text(errno));
    const uint64_t size = align_down(MIN(space.f_bavail * space.f_frsize / 4, FILE_MAX_SIZE), MIB);
    if (size < FILE_MIN_SIZE)
        give_up("%s has too little room to measure", directory);
    const char *path =
        (const char *)arena_format(&invocation->arena, "%s/.iotune-%d", directory, getpid()).data;
    const int handle = open(path, O_RDWR | O_CREAT | O_EXCL | O_DIRECT | O_DSYNC, 0600);
    const int failure = handle < 0 ? errno : posix_fallocate(handle, 0, (off_t)size);
    (void)unlink(path);
    if (failure != 0)
        give_up("cannot write to %s with direct I/O: %s", directory, errno_text(failure));
    return (struct trial){handle, .file_size = size};
}

struct measures {
    int64_t write_rate;
    int64_t flush_microseconds;
    int64_t read_rate;
    int64_t concurrent_reads;
};

/* Twice the readers must be a tenth faster to be worth it. */
static void measure_reads(struct trial *trial, int64_t share, struct measures *measures)
{
    trial->writes = false;
    for (size_t count = 1; count <= READERS_MAX; count *= 2) {
        output_progress("reading %zu at once", count);
        const int64_t rate = (int64_t)run_trial(trial, count, share);
        if (rate > measures->read_rate / 10 * 11) {
            measures->read_rate = rate;
            measures->concurrent_reads = (int64_t)count;
        }
    }
}

static struct measures measure(struct trial *trial, int64_t duration)
{
    struct measures measures = {.concurrent_reads = 1};
    /* Some disks compress, and would seem faster with zeros. */
    uint64_t *contents = memory_allocate_aligned(MIB, IO_BLOCK_SIZE);
    struct random random = {1};
    for (size_t number = 0; number < MIB / sizeof *contents; number++)
        contents[number] = random_next(&random);
    trial->contents = (const uint8_t *)contents;
    trial->writes = true;
    trial->block_size = MIB;
    output_progress("writing");
    measures.write_rate = (int64_t)(run_trial(trial, WRITERS, 4 * duration / TIME_SHARES) * MIB);
    /* What was never written is read without the disk. */
    trial->file_size = MIN(trial->file_size, trial->count * MIB);
    trial->block_size = IO_BLOCK_SIZE;
    output_progress("flushing");
    measures.flush_microseconds = (int64_t)(1e6 / run_trial(trial, 1, duration / TIME_SHARES));
    measure_reads(trial, duration / TIME_SHARES, &measures);
    memory_free(contents);
    return measures;
}

static void save(const char *path, struct measures measures)
{
    const struct property *rate = property_get(PROPERTY_WEIR_DISK_WRITE_BYTES_PER_SECOND);
    FILE *file = fopen(path, "we");
    if (file == NULL ||
        fprintf(file, "# By weir iotune.\n%s: %lld\n%s: %lld\n", rate->name,
                (long long)CLAMP(measures.write_rate, rate->minimum, rate->maximum),
                property_get(PROPERTY_WEIR_DISK_CONCURRENT_READS)->name,
                (long long)measures.concurrent_reads) < 0 ||
        fclose(file) != 0)
        give_up("cannot write %s: %s", path, errno_text(errno));
}

static void tune(struct invocation *invocation)
{
    const char *directory = (const char *)invocation->operands.items[0].data;
    const int64_t duration = flag_number(invocation, "duration", 30, 1, 3600) * SECOND;
    struct trial trial = open_scratch(invocation, directory);
    const struct measures measures = measure(&trial, duration);
    (void)close(trial.handle);
    const struct slice path = arena_format(&invocation->arena, "%s/" IO_CONFIG_FILE, directory);
    save((const char *)path.data, measures);
    output(invocation,
           json_pack("{sI sI sI sI so}", "write_bytes_per_second", (json_int_t)measures.write_rate,
                     "flush_microseconds", (json_int_t)measures.flush_microseconds,
                     "reads_per_second", (json_int_t)measures.read_rate, "concurrent_reads",
                     (json_int_t)measures.concurrent_reads, "saved_in", json_text(path)));
}

const struct verb iotune_verbs[] = {
    {"iotune", "DATA_DIRECTORY", "Measures an idle disk, for the broker's next start.",
     "/var/lib/weir", tune, FLAGS({"duration", 0, "SECONDS", "30 otherwise"})},
    {0},
};
