#include "src/cli/remote/input.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

void input_append_file(const char *path, size_t most, const char *what, struct writer *bytes)
{
    const bool is_input = strcmp(path, "-") == 0;
    FILE *file = is_input ? stdin : fopen(path, "re");
    if (file == NULL)
        give_up("cannot read %s: %s", path, errno_text(errno));
    for (const size_t start = bytes->size; !feof(file);) {
        char piece[4096];
        write_bytes(bytes, slice_make(piece, fread(piece, 1, sizeof piece, file)));
        if (ferror(file))
            give_up("cannot read %s: %s", path, errno_text(errno));
        if (bytes->size - start > most)
            give_up("%s is too large for %s", path, what);
    }
    if (!is_input)
        (void)fclose(file);
}

json_t *input_file(const struct invocation *invocation, const char *path, size_t most,
                   const char *what)
{
    AUTO(writer_free) struct writer text = {0};
    input_append_file(path, most, what, &text);
    return exact_text(invocation, writer_slice(&text), path);
}

/* Unseen on a terminal. */
static struct slice read_password(struct invocation *invocation, const char *name)
{
    struct arena *arena = &invocation->arena;
    if (isatty(STDIN_FILENO))
        return slice_from_string(getpass((const char *)arena_format(arena, "%s: ", name).data));
    AUTO(writer_free) struct writer line = {0};
    for (int byte; (byte = getchar()) != EOF && byte != '\n' && line.size < 64 * KIB;)
        write_u8(&line, (uint8_t)byte);
    struct slice password = writer_slice(&line);
    (void)text_remove_prefix(&password, "\xef\xbb\xbf");
    password.size -= password.size > 0 && password.data[password.size - 1] == '\r';
    return arena_copy(arena, password);
}

static bool wants_input(struct invocation *invocation, const char *name)
{
    return flag_is_given(invocation,
                         (const char *)arena_format(&invocation->arena, "%s-stdin", name).data);
}

bool input_has_password(struct invocation *invocation, const char *name)
{
    return flag_is_given(invocation, name) || wants_input(invocation, name);
}

json_t *input_password(struct invocation *invocation, const char *name)
{
    const bool is_flag = flag_is_given(invocation, name);
    if (is_flag == wants_input(invocation, name))
        refuse_usage(invocation, "this needs either --%s or --%s-stdin", name, name);
    const struct slice password =
        is_flag ? flag_text(invocation, name) : read_password(invocation, name);
    if (password.size == 0)
        refuse_usage(invocation, "the password is empty");
    return exact_text(invocation, password, "the password");
}
