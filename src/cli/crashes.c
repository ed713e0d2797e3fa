/* Each crash is a line "crashed at SECONDS with SIGNAL", and then its backtrace. */
#include "src/cli/crashes.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "src/cli/process.h"
#include "src/config/text.h"
#include "src/storage/data_directory.h"

#define HEADING "crashed at "

enum {
    LOOP_SECONDS = 3600
};

struct crash_path {
    char text[PATH_MAX];
};

static struct crash_path recording;

static struct crash_path path_in(const char *directory, const char *name)
{
    struct crash_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", directory, name);
    return path;
}

/* Those that each came within an hour of the next, up to now. */
static int64_t count_recent(const char *path)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return 0;
    int64_t count = 0;
    int64_t last = 0;
    for (char line[256]; fgets(line, sizeof line, file) != NULL;) {
        struct slice rest = slice_from_string(line);
        int64_t seconds = 0;
        if (!text_remove_prefix(&rest, HEADING) ||
            !text_parse_integer(text_split(&rest, ' '), &seconds) || seconds < 0)
            continue;
        count = seconds - last < LOOP_SECONDS ? count + 1 : 1;
        last = seconds;
    }
    (void)fclose(file);
    return time(NULL) - last < LOOP_SECONDS ? count : 0;
}

enum status crashes_check(const struct config *config, struct error *error)
{
    const int64_t limit = config_integer(config, PROPERTY_CRASH_LOOP_LIMIT);
    if (limit == PROPERTY_UNLIMITED || config_boolean(config, PROPERTY_DEVELOPER_MODE) ||
        config_boolean(config, PROPERTY_RECOVERY_MODE_ENABLED))
        return STATUS_OK;
    const struct crash_path path =
        path_in(config_string(config, PROPERTY_DATA_DIRECTORY), CRASHES_FILE);
    const int64_t count = count_recent(path.text);
    if (count < limit)
        return STATUS_OK;
    return FAIL(error, STATUS_INVALID,
                "this node has crashed %lld times in a row (crash_loop_limit); start it with --set "
                "recovery_mode_enabled=true, or read and then remove %s",
                (long long)count, path.text);
}

/* The next three run in a signal handler, which may not format. */
static void write_text(int handle, const char *text)
{
    (void)!write(handle, text, strlen(text));
}

static void write_report(int handle, int signal_number)
{
    char digits[24] = {0};
    char *first = digits + sizeof digits - 1;
    for (time_t rest = time(NULL); rest > 0; rest /= 10)
        *--first = (char)('0' + rest % 10);
    write_text(handle, HEADING);
    write_text(handle, first);
    write_text(handle, " with SIG");
    write_text(handle, sigabbrev_np(signal_number));
    write_text(handle, "; llvm-symbolizer turns these offsets into lines:\n");
    process_write_backtrace(handle);
}

static void on_crash(int number)
{
    write_text(STDERR_FILENO, "weir: ");
    write_report(STDERR_FILENO, number);
    const int handle = open(recording.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (handle >= 0)
        write_report(handle, number);
    /* It may have come through the Wasm runtime's handler, which stays in place. */
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

void crashes_begin_recording(const char *data_directory)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    recording = path_in(data_directory, CRASHES_FILE);
    process_prepare_backtraces();
    const struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    for (size_t index = 0; index < ARRAY_COUNT(fatal) && !PROCESS_IS_SANITIZED; index++)
        sigaction(fatal[index], &action, NULL);
}

void crashes_forgive(void)
{
    char older[sizeof recording.text + sizeof ".old"];
    (void)snprintf(older, sizeof older, "%s.old", recording.text);
    (void)rename(recording.text, older);
}
