/* Where a cluster is, and how to reach it. Profiles are kept as
 * {"current": NAME, "profiles": {NAME: {KEY: VALUE}}}. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/cli/remote/login.h"
#include "src/cli/remote/output.h"

enum option_form {
    FORM_BROKERS,
    FORM_ADMIN_HOSTS,
    FORM_REGISTRY_HOSTS,
    FORM_SWITCH,
    FORM_FILE,
    FORM_TEXT,
    FORM_MECHANISM,
};

#define TLS_OPTIONS(prefix)                                                                        \
    {prefix "tls.enabled", FORM_SWITCH, "use TLS; any other " prefix "tls key implies it"},        \
        {prefix "tls.ca", FORM_FILE, "the authorities to trust, in place of the system's"},        \
        {prefix "tls.cert", FORM_FILE, "a client certificate"},                                    \
        {prefix "tls.key", FORM_FILE, "that certificate's key"},                                   \
        {prefix "tls.insecure_skip_verify", FORM_SWITCH, "accept any server, even an impostor"}

static const struct option {
    const char *key;
    enum option_form form;
    const char *help;
} options[] = {
    {"brokers", FORM_BROKERS, "HOST:PORT,... of Kafka listeners"},
    {"admin.hosts", FORM_ADMIN_HOSTS, "HOST:PORT,... of admin listeners"},
    {"registry.hosts", FORM_REGISTRY_HOSTS, "HOST:PORT,... of schema registry listeners"},
    {"user", FORM_TEXT, "who logs in, to the brokers, the admin API and the registry"},
    {"pass", FORM_TEXT, "that user's password, or token:TOKEN"},
    {"sasl.mechanism", FORM_MECHANISM, "SCRAM-SHA-256, SCRAM-SHA-512, PLAIN or OAUTHBEARER"},
    TLS_OPTIONS(""),
    TLS_OPTIONS("admin."),
    TLS_OPTIONS("registry."),
};

static const char *file_path(struct invocation *invocation)
{
    const char *directory = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    const bool has_directory = directory != NULL && directory[0] != '\0';
    return (const char *)arena_format(&invocation->arena, "%s%s/weir/profiles.json",
                                      has_directory  ? directory
                                      : home != NULL ? home
                                                     : "",
                                      has_directory ? "" : "/.config")
        .data;
}

static json_t *load(struct invocation *invocation)
{
    const char *path = file_path(invocation);
    FILE *file = fopen(path, "re");
    if (file == NULL && (errno == ENOENT || errno == ENOTDIR))
        return json_pack("{s{}}", "profiles");
    if (file == NULL)
        give_up("cannot read %s: %s", path, errno_text(errno));
    char mark[3] = {0};
    if (fread(mark, 1, sizeof mark, file) != sizeof mark || memcmp(mark, "\xef\xbb\xbf", 3) != 0)
        (void)fseek(file, 0, SEEK_SET);
    json_error_t error;
    json_t *contents = json_loadf(file, 0, &error);
    (void)fclose(file);
    if (contents == NULL) {
        /* What jansson quotes may be a password. */
        const char *end = strstr(error.text, " near ") ?: strchr(error.text, '\0');
        give_up("%s is not JSON: %.*s, at line %d", path, (int)(end - error.text), error.text,
                error.line);
    }
    if (!json_is_object(json_object_get(contents, "profiles")))
        give_up("%s has no object \"profiles\"", path);
    return contents;
}

/* Through a rename, so that a failure leaves the old file. It may hold passwords. */
static void save(struct invocation *invocation, json_t *contents)
{
    const char *path = file_path(invocation);
    char *draft = (char *)arena_format(&invocation->arena, "%s.%d", path, getpid()).data;
    for (char *slash = strchr(draft + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(draft, 0700);
        *slash = '/';
    }
    (void)unlink(draft);
    const int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 || json_dumpfd(contents, file, JSON_INDENT(2)) != 0 || close(file) != 0 ||
        rename(draft, path) != 0)
        give_up("cannot write %s: %s", path, errno_text(errno));
}

static json_t *find_profile(struct invocation *invocation, json_t *contents, struct slice name)
{
    json_t *profiles = json_object_get(contents, "profiles");
    struct suggestion suggestion = {name};
    for (void *each = json_object_iter(profiles); each != NULL;
         each = json_object_iter_next(profiles, each)) {
        if (slice_equal_string(name, json_object_iter_key(each)))
            return json_object_iter_value(each);
        suggestion_consider(&suggestion, json_object_iter_key(each));
    }
    give_up("there is no profile '%s'%s", text_excerpt(name).text, advice(invocation, suggestion));
}

static const struct option *option_named(struct invocation *invocation, struct slice key)
{
    struct suggestion suggestion = {key};
    for (const struct option *option = options; option < options + ARRAY_COUNT(options); option++) {
        if (slice_equal_string(key, option->key))
            return option;
        suggestion_consider(&suggestion, option->key);
    }
    refuse_usage(invocation, "'%s' is none of weir profile keys%s", text_excerpt(key).text,
                 advice(invocation, suggestion));
}

/* Unlike parse_pair, it does not repeat what may be a password. */
static struct pair parse_option(const struct invocation *invocation, struct slice text)
{
    if (text.size == 0 || text.data[0] == '=' || memchr(text.data, '=', text.size) == NULL)
        refuse_usage(invocation, "an option is not KEY=VALUE");
    return parse_pair(invocation, text, '=');
}

/* WEIR_ADMIN_HOSTS for admin.hosts. */
static const char *variable_of(struct invocation *invocation, const struct option *option)
{
    char *name = (char *)arena_format(&invocation->arena, "WEIR_%s", option->key).data;
    for (char *letter = name; *letter != '\0'; letter++)
        *letter = (char)(*letter == '.' ? '_' : toupper(*letter));
    return name;
}

static struct endpoint_vector parse_addresses(const struct invocation *invocation,
                                              const struct option *option, struct slice text)
{
    /* For its usual port. */
    const struct property *property =
        property_get(option->form == FORM_BROKERS       ? PROPERTY_KAFKA_API
                     : option->form == FORM_ADMIN_HOSTS ? PROPERTY_ADMIN
                                                        : PROPERTY_SCHEMA_REGISTRY_API);
    struct endpoint_vector endpoints = {0};
    /* One at a time, since the addresses of a list of listeners need names. */
    while (!slice_is_null(text)) {
        struct endpoint_vector one = {0};
        struct error error = {"an address is empty"};
        if (endpoints_parse(property, text_split(&text, ','), &one, &error) != STATUS_OK ||
            one.count == 0)
            refuse_usage(invocation, "%s: %s", option->key, error.message);
        VECTOR_PUSH(&endpoints, *one.items);
        VECTOR_FREE(&one);
    }
    return endpoints;
}

static bool parse_switch(const struct invocation *invocation, const char *key, struct slice text)
{
    bool value = false;
    if (!text_parse_boolean(text, &value))
        refuse_usage(invocation, "%s is true or false, not '%s'", key, text_excerpt(text).text);
    return value;
}

/* Null when none is in use. */
static struct slice profile_in_use(struct invocation *invocation)
{
    if (invocation->profiles == NULL)
        invocation->profiles = load(invocation);
    const struct slice name = flag_text(invocation, "profile");
    return slice_is_null(name) ? json_slice_at(invocation->profiles, "current") : name;
}

static struct slice find_in_profile(struct invocation *invocation, const struct option *option)
{
    const struct slice name = profile_in_use(invocation);
    if (slice_is_null(name))
        return SLICE_NULL;
    const json_t *value =
        json_object_get(find_profile(invocation, invocation->profiles, name), option->key);
    if (json_is_boolean(value))
        return slice_from_string(json_is_true(value) ? "true" : "false");
    return json_slice(value);
}

static struct slice find(struct invocation *invocation, const struct option *option)
{
    struct slice text = SLICE_NULL;
    const struct slices given = flag_texts(invocation, "config-opt", 0);
    VECTOR_FOR_EACH (each, &given) {
        const struct pair pair = parse_option(invocation, *each);
        text = option_named(invocation, pair.key) == option ? pair.value : text;
    }
    const char *variable = getenv(variable_of(invocation, option));
    if (slice_is_null(text) && !flag_is_given(invocation, "profile") && variable != NULL &&
        variable[0] != '\0')
        text = slice_from_string(variable);
    return slice_is_null(text) ? find_in_profile(invocation, option) : text;
}

struct slice find_option(struct invocation *invocation, const char *key)
{
    const struct slice text = find(invocation, option_named(invocation, slice_from_string(key)));
    return text.size > 0 ? text : SLICE_NULL;
}

bool find_switch(struct invocation *invocation, const char *key, bool fallback)
{
    const struct slice text = find_option(invocation, key);
    return slice_is_null(text) ? fallback : parse_switch(invocation, key, text);
}

/* This machine's cluster may be another than the profile's. */
bool knows_addresses(struct invocation *invocation, const char *key)
{
    return !slice_is_null(find(invocation, option_named(invocation, slice_from_string(key)))) ||
           slice_is_null(profile_in_use(invocation));
}

static struct endpoint_vector find_addresses(struct invocation *invocation,
                                             const struct option *option)
{
    if (!knows_addresses(invocation, option->key))
        give_up("the profile '%s' has no %s; see weir profile set",
                text_excerpt(profile_in_use(invocation)).text, option->key);
    const struct slice text = find(invocation, option);
    return parse_addresses(invocation, option,
                           slice_is_null(text) ? SLICE_LITERAL("127.0.0.1") : text);
}

struct endpoint_vector find_brokers(struct invocation *invocation)
{
    return find_addresses(invocation, &options[0]);
}

struct endpoint_vector find_hosts(struct invocation *invocation, enum service service)
{
    return find_addresses(invocation, &options[service == SERVICE_ADMIN ? 1 : 2]);
}

/* A profile is used from any directory. */
static struct slice absolute(struct invocation *invocation, struct slice path)
{
    char directory[4096];
    if (path.data[0] == '/' || getcwd(directory, sizeof directory) == NULL)
        return path;
    return arena_format(&invocation->arena, "%s/%.*s", directory, SLICE_PRINT(path));
}

static void set_values(struct invocation *invocation, json_t *profile, struct slices pairs)
{
    VECTOR_FOR_EACH (text, &pairs) {
        struct pair pair = parse_option(invocation, *text);
        const struct option *option = option_named(invocation, pair.key);
        if (option->form <= FORM_REGISTRY_HOSTS)
            (void)parse_addresses(invocation, option, pair.value);
        else if (option->form == FORM_SWITCH && pair.value.size > 0)
            (void)parse_switch(invocation, option->key, pair.value);
        else if (option->form == FORM_FILE && pair.value.size > 0)
            pair.value = absolute(invocation, pair.value);
        else if (option->form == FORM_MECHANISM && pair.value.size > 0)
            (void)parse_mechanism(invocation, pair.value);
        if (pair.value.size > 0)
            json_object_set_new(profile, option->key,
                                exact_text(invocation, pair.value, option->key));
        else
            json_object_del(profile, option->key);
    }
}

static void create(struct invocation *invocation)
{
    json_t *contents = load(invocation);
    json_t *profiles = json_object_get(contents, "profiles");
    json_t *name = json_text(invocation->operands.items[0]);
    if (json_object_get(profiles, json_string_value(name)) != NULL)
        give_up("the profile '%s' exists", text_excerpt(json_slice(name)).text);
    json_t *profile = json_object();
    set_values(invocation, profile, flag_texts(invocation, "set", 0));
    json_object_set_new(profiles, json_string_value(name), profile);
    json_object_set_new(contents, "current", name);
    save(invocation, contents);
}

static void use(struct invocation *invocation)
{
    json_t *contents = load(invocation);
    (void)find_profile(invocation, contents, invocation->operands.items[0]);
    json_object_set_new(contents, "current", json_text(invocation->operands.items[0]));
    save(invocation, contents);
}

static void set(struct invocation *invocation)
{
    json_t *contents = load(invocation);
    const struct slice name = flag_is_given(invocation, "profile")
                                  ? flag_text(invocation, "profile")
                                  : json_slice_at(contents, "current");
    if (slice_is_null(name))
        give_up("no profile is in use; see weir profile create");
    set_values(invocation, find_profile(invocation, contents, name),
               (struct slices){invocation->operands.items, invocation->operands.count});
    save(invocation, contents);
}

static void delete(struct invocation *invocation)
{
    json_t *contents = load(invocation);
    const struct slice name = invocation->operands.items[0];
    (void)find_profile(invocation, contents, name);
    json_object_del(json_object_get(contents, "profiles"), (const char *)name.data);
    if (slice_equal(name, json_slice_at(contents, "current")))
        json_object_del(contents, "current");
    save(invocation, contents);
}

static void list(struct invocation *invocation)
{
    json_t *contents = load(invocation);
    const struct slice current = json_slice_at(contents, "current");
    json_t *rows = json_array();
    const char *name = NULL;
    json_t *profile = NULL;
    json_object_foreach (json_object_get(contents, "profiles"), name, profile)
        json_array_append_new(rows,
                              json_pack("{ss sb sO? sO?}", "name", name, "current",
                                        slice_equal_string(current, name), options[0].key,
                                        json_object_get(profile, options[0].key), options[1].key,
                                        json_object_get(profile, options[1].key)));
    output(invocation, output_sorted(rows));
}

static void list_keys(struct invocation *invocation)
{
    json_t *rows = json_array();
    for (const struct option *option = options; option < options + ARRAY_COUNT(options); option++)
        json_array_append_new(rows,
                              json_pack("{ss ss ss}", "key", option->key, "variable",
                                        variable_of(invocation, option), "meaning", option->help));
    output(invocation, rows);
}

const struct verb profile_verbs[] = {
    {"profile create", "NAME", "Adds a profile, and makes it the current one.",
     "staging --set brokers=a:9092,b:9092 --set admin.hosts=a:9644", create,
     FLAGS({"set", 's', "KEY=VALUE", "see weir profile keys"})},
    {"profile use", "NAME", "Makes a profile the current one.", "staging", use},
    {"profile set", "KEY=VALUE...", "Changes the current profile.", "brokers=c:9092", set},
    {"profile list", "", "Lists the profiles.", "", list},
    {"profile keys", "", "Lists what -X and a profile can set.", "", list_keys},
    {"profile delete", "NAME", "Removes a profile.", "staging", delete},
    {0},
};
