#include "src/cli/remote/invocation.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const struct flag common_flags[] = {
    {"config-opt", 'X', "KEY=VALUE",
     "brokers=HOST:PORT,..., user=NAME, tls.ca=FILE; see weir profile keys"},
    {"profile", 0, "NAME", "instead of the current one"},
    {"format", 0, "FORMAT", "text or json"},
    {"timeout", 0, "SECONDS", "for each request, with its retries (20)"},
    {"help", 'h', NULL, "shows this"},
    {0},
};

/* A command may have a --format of its own. */
#define FORMAT_FLAG (&common_flags[2])

void give_up(const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fflush(stdout);
    _Exit(command_fail(EXIT_FAILED, "%s", message));
}

void refuse_usage(const struct invocation *invocation, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    _Exit(command_fail(EXIT_USAGE, "%s (see weir %s --help)", message, invocation->verb->words));
}

const char *advice(struct invocation *invocation, struct suggestion suggestion)
{
    return suggestion.best == NULL
               ? ""
               : (const char *)arena_format(&invocation->arena, "; did you mean '%s'?",
                                            suggestion.best)
                     .data;
}

static const struct flag *find_flag(struct invocation *invocation, struct slice name, bool is_long)
{
    struct suggestion suggestion = {name};
    const struct flag *const tables[] = {invocation->verb->flags, common_flags};
    for (size_t table = 0; table < ARRAY_COUNT(tables); table++) {
        for (const struct flag *flag = tables[table]; flag != NULL && flag->name != NULL; flag++) {
            if (is_long ? slice_equal_string(name, flag->name)
                        : name.data[0] == (uint8_t)flag->letter)
                return flag;
            if (is_long)
                suggestion_consider(&suggestion, flag->name);
        }
    }
    refuse_usage(invocation, "unknown flag %s%s%s", is_long ? "--" : "-", text_excerpt(name).text,
                 advice(invocation, suggestion));
}

/* Takes --name=VALUE, --name VALUE, -nVALUE and -n VALUE. Gives the number of arguments used. */
static int parse_flag(struct invocation *invocation, int count, char **arguments)
{
    struct slice value = slice_from_string(arguments[0] + 1);
    const bool is_long = text_remove_prefix(&value, "-");
    const struct slice name = is_long ? text_split(&value, '=') : slice_make(value.data, 1);
    if (!is_long)
        value = value.size > 1 ? slice_from_string(arguments[0] + 2) : SLICE_NULL;
    const struct flag *flag = find_flag(invocation, name, is_long);
    if (flag->value == NULL && !slice_is_null(value))
        refuse_usage(invocation, "--%s takes no value", flag->name);
    const bool takes_next = flag->value != NULL && flag->value[0] != '[' && slice_is_null(value);
    if (takes_next && count < 2)
        refuse_usage(invocation, "--%s needs %s", flag->name, flag->value);
    VECTOR_PUSH(&invocation->flags,
                (struct given_flag){flag, takes_next ? slice_from_string(arguments[1]) : value});
    return 1 + takes_next;
}

static void check_operands(const struct invocation *invocation)
{
    const char *operands = invocation->verb->operands;
    size_t least = 0;
    size_t most = 0;
    for (struct slice rest = slice_from_string(operands); rest.size > 0; most++)
        least += text_split(&rest, ' ').data[0] != '[';
    if (invocation->operands.count < least)
        refuse_usage(invocation, "this needs %s", operands);
    if (invocation->operands.count > most && strstr(operands, "...") == NULL)
        refuse_usage(invocation, "'%s' is one argument too many",
                     text_excerpt(invocation->operands.items[most]).text);
}

void invocation_parse(struct invocation *invocation, int count, char **arguments)
{
    bool takes_flags = true;
    for (int at = 0; at < count;) {
        const char *word = arguments[at];
        const bool is_flag = word[0] == '-' && word[1] != '\0' && (word[1] < '0' || word[1] > '9');
        if (takes_flags && strcmp(word, "--") == 0) {
            takes_flags = false;
            at++;
        } else if (takes_flags && is_flag) {
            at += parse_flag(invocation, count - at, arguments + at);
        } else {
            VECTOR_PUSH(&invocation->operands, slice_from_string(arguments[at++]));
            takes_flags &= !invocation->verb->passes_flags_on;
        }
    }
    if (!flag_is_given(invocation, "help"))
        check_operands(invocation);
    invocation->timeout = SECOND * flag_number(invocation, "timeout", 20, 1, 86400);
    VECTOR_FOR_EACH (given, &invocation->flags) {
        if (given->flag != FORMAT_FLAG)
            continue;
        invocation->wants_json = slice_equal_string(given->value, "json");
        if (!invocation->wants_json && !slice_equal_string(given->value, "text"))
            refuse_usage(invocation, "--format is text or json");
    }
}

static const struct given_flag *find_given(const struct invocation *invocation, const char *name)
{
    const struct given_flag *last = NULL;
    VECTOR_FOR_EACH (given, &invocation->flags)
        last = strcmp(given->flag->name, name) == 0 ? given : last;
    return last;
}

struct slice flag_text(const struct invocation *invocation, const char *name)
{
    const struct given_flag *given = find_given(invocation, name);
    return given != NULL ? given->value : SLICE_NULL;
}

bool flag_is_given(const struct invocation *invocation, const char *name)
{
    return find_given(invocation, name) != NULL;
}

int64_t parse_number(const struct invocation *invocation, struct slice text, const char *what,
                     int64_t minimum, int64_t maximum)
{
    int64_t number = 0;
    if (!text_parse_integer(text, &number) || number < minimum || number > maximum)
        refuse_usage(invocation, "%s is a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                     what, minimum, maximum, text_excerpt(text).text);
    return number;
}

int64_t flag_number(const struct invocation *invocation, const char *name, int64_t fallback,
                    int64_t minimum, int64_t maximum)
{
    char what[40];
    (void)snprintf(what, sizeof what, "--%s", name);
    return flag_is_given(invocation, name)
               ? parse_number(invocation, flag_text(invocation, name), what, minimum, maximum)
               : fallback;
}

struct slices flag_texts(struct invocation *invocation, const char *name, char separator)
{
    size_t most = 0;
    VECTOR_FOR_EACH (given, &invocation->flags)
        most += given->value.size + 1;
    struct slices found = {ARENA_ARRAY(&invocation->arena, struct slice, most)};
    VECTOR_FOR_EACH (given, &invocation->flags)
        for (struct slice rest = given->value;
             !slice_is_null(rest) && strcmp(given->flag->name, name) == 0;)
            found.items[found.count++] = text_split(&rest, separator);
    return found;
}

json_t *exact_text(const struct invocation *invocation, struct slice text, const char *what)
{
    json_t *string = json_text(text);
    if (!slice_equal(json_slice(string), text))
        refuse_usage(invocation, "%s is not UTF-8", what);
    return string;
}

struct pair parse_pair(const struct invocation *invocation, struct slice text, char separator)
{
    struct slice value = text;
    const struct slice key = text_split(&value, separator);
    if (slice_is_null(value) || key.size == 0)
        refuse_usage(invocation, "'%s' is not KEY%cVALUE", text_excerpt(text).text, separator);
    return (struct pair){key, value};
}
