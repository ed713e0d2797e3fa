/* Where a cluster is. Profiles are kept as {"current": NAME, "profiles": {NAME: {KEY: VALUE}}}. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/cli/remote/output.h"

static const struct place {
    const char *key;
    const char *variable;
    enum property_id property; /* for its usual port */
    const char *fallback;
} places[] = {
    {"brokers", "WEIR_BROKERS", PROPERTY_KAFKA_API, "127.0.0.1"},
    {"admin.hosts", "WEIR_ADMIN_HOSTS", PROPERTY_ADMIN, "127.0.0.1"},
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
    if (contents == NULL)
        give_up("%s is not JSON: %s, at line %d", path, error.text, error.line);
    if (!json_is_object(json_object_get(contents, "profiles")))
        give_up("%s has no object \"profiles\"", path);
    return contents;
}

/* Through a rename, so that a failure leaves the old file. */
static void save(struct invocation *invocation, json_t *contents)
{
    const char *path = file_path(invocation);
    char *draft = (char *)arena_format(&invocation->arena, "%s.%d", path, getpid()).data;
    for (char *slash = strchr(draft + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(draft, 0700);
        *slash = '/';
    }
    if (json_dump_file(contents, draft, JSON_INDENT(2)) != 0 || rename(draft, path) != 0)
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

static const struct place *find_place(struct invocation *invocation, struct slice key)
{
    struct suggestion suggestion = {key};
    for (const struct place *place = places; place < places + ARRAY_COUNT(places); place++) {
        if (slice_equal_string(key, place->key))
            return place;
        suggestion_consider(&suggestion, place->key);
    }
    refuse_usage(invocation, "'%s' is neither brokers nor admin.hosts%s", text_excerpt(key).text,
                 advice(invocation, suggestion));
}

static struct endpoint_vector parse_addresses(const struct invocation *invocation,
                                              const struct place *place, struct slice text)
{
    struct endpoint_vector endpoints = {0};
    /* One at a time, since the addresses of a list of listeners need names. */
    while (!slice_is_null(text)) {
        struct endpoint_vector one = {0};
        struct error error = {"an address is empty"};
        if (endpoints_parse(property_get(place->property), text_split(&text, ','), &one, &error) !=
                STATUS_OK ||
            one.count == 0)
            refuse_usage(invocation, "%s: %s", place->key, error.message);
        if (strcmp(one.items->name, "https") == 0)
            refuse_usage(invocation, "%s: this version has no TLS", place->key);
        VECTOR_PUSH(&endpoints, *one.items);
        VECTOR_FREE(&one);
    }
    return endpoints;
}

static struct endpoint_vector find(struct invocation *invocation, const struct place *place)
{
    struct slice text = SLICE_NULL;
    const struct slices options = flag_texts(invocation, "config-opt", 0);
    VECTOR_FOR_EACH (option, &options) {
        const struct pair pair = parse_pair(invocation, *option, '=');
        text = find_place(invocation, pair.key) == place ? pair.value : text;
    }
    struct slice name = flag_text(invocation, "profile");
    const char *variable = getenv(place->variable);
    if (slice_is_null(text) && slice_is_null(name) && variable != NULL && variable[0] != '\0')
        text = slice_from_string(variable);
    if (slice_is_null(text)) {
        json_t *contents = load(invocation);
        name = slice_is_null(name) ? json_slice(json_object_get(contents, "current")) : name;
        if (!slice_is_null(name))
            text =
                json_slice(json_object_get(find_profile(invocation, contents, name), place->key));
        /* This machine's cluster may be another than the profile's. */
        if (!slice_is_null(name) && slice_is_null(text))
            give_up("the profile '%s' has no %s; see weir profile set", text_excerpt(name).text,
                    place->key);
    }
    return parse_addresses(invocation, place,
                           slice_is_null(text) ? slice_from_string(place->fallback) : text);
}

struct endpoint_vector find_brokers(struct invocation *invocation)
{
    return find(invocation, &places[0]);
}

struct endpoint_vector find_admin_hosts(struct invocation *invocation)
{
    return find(invocation, &places[1]);
}

static void set_values(struct invocation *invocation, json_t *profile, struct slices pairs)
{
    VECTOR_FOR_EACH (text, &pairs) {
        const struct pair pair = parse_pair(invocation, *text, '=');
        const struct place *place = find_place(invocation, pair.key);
        (void)parse_addresses(invocation, place, pair.value);
        json_object_set_new(profile, place->key, json_text(pair.value));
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
                                  : json_slice(json_object_get(contents, "current"));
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
    if (slice_equal(name, json_slice(json_object_get(contents, "current"))))
        json_object_del(contents, "current");
    save(invocation, contents);
}

static void list(struct invocation *invocation)
{
    json_t *contents = load(invocation);
    const struct slice current = json_slice(json_object_get(contents, "current"));
    json_t *rows = json_array();
    const char *name = NULL;
    json_t *profile = NULL;
    json_object_foreach (json_object_get(contents, "profiles"), name, profile)
        json_array_append_new(rows,
                              json_pack("{ss sb sO? sO?}", "name", name, "current",
                                        slice_equal_string(current, name), places[0].key,
                                        json_object_get(profile, places[0].key), places[1].key,
                                        json_object_get(profile, places[1].key)));
    output(invocation, output_sorted(rows));
}

const struct verb profile_verbs[] = {
    {"profile create", "NAME", "Adds a profile, and makes it the current one.",
     "staging --set brokers=a:9092,b:9092 --set admin.hosts=a:9644", create,
     FLAGS({"set", 's', "KEY=VALUE", "brokers or admin.hosts"})},
    {"profile use", "NAME", "Makes a profile the current one.", "staging", use},
    {"profile set", "KEY=VALUE...", "Changes the current profile.", "brokers=c:9092", set},
    {"profile list", "", "Lists the profiles.", "", list},
    {"profile delete", "NAME", "Removes a profile.", "staging", delete},
    {0},
};
