/* What all kinds of store have in common. */
#include <stdarg.h>
#include <stdio.h>

#include "src/config/text.h"
#include "src/objstore/internal.h"
#include "src/reactor/probe.h"

enum {
    PAGE_SIZE_MAX = 1000,
    TROUBLES_MAX = 256,
    CREATE_ROUNDS_MAX = 3,
    COMPARED_AT_ONCE = 256 * 1024,
};

struct object_key object_key_format(const char *format, ...)
{
    struct object_key key;
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(key.text, sizeof key.text, format, arguments);
    va_end(arguments);
    CHECK(size >= 0 && (size_t)size < sizeof key.text);
    return key;
}

bool keys_share_folder(const char *a, const char *b)
{
    const char *slash = strrchr(a, '/');
    const size_t size = slash != NULL ? (size_t)(slash + 1 - a) : 0;
    return strncmp(a, b, size) == 0 && strchr(b + size, '/') == NULL;
}

struct objstore *objstore_create(struct shard *shard)
{
    struct objstore *store = NEW(struct objstore);
    store->shard = shard;
    objstore_configure(store, NULL);
    return store;
}

static void forget_trouble(struct objstore *store, size_t number)
{
    slice_free(&store->troubles.items[number].location);
    VECTOR_REMOVE(&store->troubles, number, 1);
}

static void forget_bucket(struct objstore *store)
{
    while (store->troubles.count > 0)
        forget_trouble(store, store->troubles.count - 1);
    credentials_reset(&store->credentials);
    store->findings = (struct findings){0};
}

void objstore_destroy(struct objstore *store)
{
    forget_bucket(store);
    VECTOR_FREE(&store->troubles);
    memory_free(store);
}

void objstore_configure(struct objstore *store, const struct config *config)
{
    struct connection_settings settings;
    connection_read(&settings, config);
    store->request_limit = (size_t)config_integer(config, PROPERTY_CLOUD_STORAGE_MAX_CONNECTIONS);
    if (slice_equal(SLICE_OF(settings), SLICE_OF(store->settings)))
        return;
    memcpy(&store->settings, &settings, sizeof settings);
    store->generation++;
    forget_bucket(store);
}

void objstore_set_data_directory(struct objstore *store, const char *path)
{
    store->data_directory = path;
}

enum status objstore_check_config(const struct config *config, struct error *error)
{
    struct connection_settings settings;
    connection_read(&settings, config);
    return connection_check(&settings, error);
}

/* Without the endpoint, since one bucket may be reached in several ways. */
void objstore_describe_bucket(const struct config *config, struct writer *text)
{
    struct connection_settings settings;
    connection_read(&settings, config);
    if (settings.kind == STORE_AZURE)
        write_format(text, "azure://%s/%s", settings.account, settings.name);
    else
        write_format(text, "%s://%s", settings.kind == STORE_S3 ? "s3" : "file", settings.name);
}

struct objstore_counts objstore_counts(const struct objstore *store)
{
    return store->counts;
}

const char *environment_value(const struct shard *shard, const char *name)
{
    const size_t size = strlen(name);
    for (const char *const *entry = shard->io->environment; entry != NULL && *entry != NULL;
         entry++)
        if (strncmp(*entry, name, size) == 0 && (*entry)[size] == '=' && (*entry)[size + 1] != '\0')
            return *entry + size + 1;
    return NULL;
}

/* Gives their count when there is none. */
static size_t find_trouble(const struct objstore *store, const char *location)
{
    size_t number = 0;
    while (number < store->troubles.count &&
           !slice_equal_string(store->troubles.items[number].location, location))
        number++;
    return number;
}

const char *bucket_trouble(struct bucket bucket)
{
    const struct objstore *store = bucket.store;
    const size_t number = find_trouble(store, bucket.location);
    return number < store->troubles.count ? store->troubles.items[number].cause.message : NULL;
}

static void clear_trouble(const struct bucket_call *call)
{
    const size_t number = find_trouble(call->store, call->location);
    if (number < call->store->troubles.count && call->generation == call->store->generation)
        forget_trouble(call->store, number);
}

void call_note_trouble(struct bucket_call *call)
{
    struct objstore *store = call->store;
    if (call->generation != store->generation)
        return;
    clear_trouble(call);
    if (store->troubles.count == TROUBLES_MAX)
        forget_trouble(store, slice_is_null(store->troubles.items[0].location) ? 1 : 0);
    VECTOR_PUSH(&store->troubles,
                (struct trouble){slice_clone(slice_from_string(call->location)), call->error});
}

void call_note_try(struct bucket_call *call, enum try_kind kind, enum status status, size_t bytes)
{
    struct objstore_counts *counts = &call->store->counts;
    const bool is_write = kind == TRY_PUT || kind == TRY_DELETE;
    counts->puts += kind == TRY_PUT;
    counts->gets += kind == TRY_GET;
    counts->lists += kind == TRY_LIST;
    counts->deletes += kind == TRY_DELETE;
    if (status == STATUS_OK && (kind == TRY_PUT || kind == TRY_GET))
        *(is_write ? &counts->uploaded_bytes : &counts->downloaded_bytes) += bytes;
    if (status == STATUS_IO || status == STATUS_WOULD_WAIT) {
        *(is_write ? &counts->upload_errors : &counts->download_errors) += 1;
        call_note_trouble(call);
    } else if (status != STATUS_CANCELLED && status != STATUS_UNSUPPORTED) {
        clear_trouble(call);
    }
}

/* A call with its own copy of the settings, which may change during a wait. */
struct opened_call {
    struct bucket_call call;
    struct connection_settings settings;
    const struct store_methods *methods;
};

static void choose_region(const struct shard *shard, struct connection_settings *settings)
{
    const char *region = environment_value(shard, "AWS_REGION");
    if (!text_is_plain_name(slice_from_string(region)))
        region = "us-east-1";
    if (settings->region[0] == '\0')
        (void)snprintf(settings->region, sizeof settings->region, "%s", region);
}

static enum status open_call(struct opened_call *opened, struct fiber *fiber, struct bucket bucket)
{
    static const struct store_methods *const methods[] = {
        [STORE_S3] = &s3_methods,
        [STORE_AZURE] = &azure_methods,
        [STORE_DIRECTORY] = &directory_methods,
    };
    struct bucket_call *call = &opened->call;
    *call = (struct bucket_call){fiber, bucket.store, bucket.location, &opened->settings,
                                 bucket.store->generation};
    opened->settings = bucket.store->settings;
    opened->methods = methods[opened->settings.kind];
    choose_region(bucket.store->shard, &opened->settings);
    if (fiber_is_cancelled(fiber))
        return STATUS_CANCELLED;
    if ((bucket.location == NULL ||
         connection_relocate(&opened->settings, bucket.location, &call->error) == STATUS_OK) &&
        connection_check(&opened->settings, &call->error) == STATUS_OK)
        return STATUS_OK;
    call_note_trouble(call);
    return STATUS_IO;
}

static enum status check_room(struct opened_call *opened, const char *key)
{
    return opened->settings.kind != STORE_DIRECTORY ||
                   directory_has_room(&opened->settings, strlen(key))
               ? STATUS_OK
               : FAIL(&opened->call.error, STATUS_IO, "the path of '%s' would be too long",
                      text_excerpt(slice_from_string(key)).text);
}

/* Keys come from manifests too, which another cluster may have written. */
static enum status open_for_key(struct opened_call *opened, struct fiber *fiber,
                                struct bucket bucket, const char *key)
{
    TRY(open_call(opened, fiber, bucket));
    return object_key_is_valid(slice_from_string(key))
               ? check_room(opened, key)
               : FAIL(&opened->call.error, STATUS_IO, "'%s' cannot be an object's key",
                      text_excerpt(slice_from_string(key)).text);
}

static enum status close_call(struct opened_call *opened, enum status status, struct error *error)
{
    /* No way to do it was left to fall back on. */
    if (status == STATUS_UNSUPPORTED) {
        call_note_trouble(&opened->call);
        status = STATUS_IO;
    }
    if (status == STATUS_CANCELLED)
        error_set(error, "the request to the bucket was cancelled");
    else if (status != STATUS_OK)
        error_set(error, "%s", opened->call.error.message);
    return status;
}

enum status bucket_put(struct fiber *fiber, struct bucket bucket, const char *key,
                       const struct chain *body, struct error *error)
{
    struct opened_call opened;
    enum status status = open_for_key(&opened, fiber, bucket, key);
    if (status == STATUS_OK)
        status = opened.methods->put(&opened.call, key, body);
    return close_call(&opened, status, error);
}

static bool holds_the_same(struct fiber *fiber, const struct chain *body, struct slice held)
{
    if (held.size != body->size)
        return false;
    const uint8_t *next = held.data;
    VECTOR_FOR_EACH (piece, &body->pieces) {
        for (size_t at = 0; at < piece->bytes.size; at += COMPARED_AT_ONCE) {
            const size_t size = MIN(piece->bytes.size - at, (size_t)COMPARED_AT_ONCE);
            if (memcmp(next + at, piece->bytes.data + at, size) != 0)
                return false;
            fiber_yield_if_due(fiber);
        }
        next += piece->bytes.size;
    }
    return true;
}

/* What stands in the way may be an earlier try of our own, or be gone by the time we look. */
static enum status create_once(struct opened_call *opened, const char *key,
                               const struct chain *body)
{
    struct bucket_call *call = &opened->call;
    enum status status = opened->methods->create(call, key, body);
    if (status != STATUS_EXISTS)
        return status;
    AUTO(writer_free) struct writer held = {0};
    status = opened->methods->load(call, key, body->size, &held);
    if (status != STATUS_OK && status != STATUS_TOO_LARGE)
        return status;
    const bool is_ours =
        status == STATUS_OK && holds_the_same(call->fiber, body, writer_slice(&held));
    PROBE(call->store->shard, is_ours, "conditional write meets its own object");
    return is_ours ? STATUS_OK : FAIL(&call->error, STATUS_EXISTS, "%s holds other bytes", key);
}

enum status bucket_create(struct fiber *fiber, struct bucket bucket, const char *key,
                          const struct chain *body, struct error *error)
{
    struct opened_call opened;
    enum status status = open_for_key(&opened, fiber, bucket, key);
    if (status != STATUS_OK)
        return close_call(&opened, status, error);
    for (size_t round = 0; round < CREATE_ROUNDS_MAX; round++) {
        status = create_once(&opened, key, body);
        if (status != STATUS_NOT_FOUND)
            return close_call(&opened, status, error);
    }
    return FAIL(error, STATUS_IO, "the store will not create %s, yet does not have it", key);
}

enum status bucket_expect_conditions(struct fiber *fiber, struct bucket bucket,
                                     const char *trial_key, struct error *error)
{
    struct opened_call opened;
    bool are_honoured = true;
    enum status status = open_for_key(&opened, fiber, bucket, trial_key);
    if (status == STATUS_OK && opened.settings.kind == STORE_S3)
        status = s3_try_conditions(&opened.call, trial_key, &are_honoured);
    TRY(close_call(&opened, status, error));
    return are_honoured ? STATUS_OK
                        : FAIL(error, STATUS_UNSUPPORTED, "the bucket %s lacks conditional writes",
                               opened.settings.name);
}

enum status objstore_sign(struct fiber *fiber, struct objstore *store, struct other_service service,
                          struct request_head *head, struct slice body, struct arena *arena,
                          struct error *error)
{
    const char *body_hash = sha256_hex_of(arena, body);
    struct opened_call opened;
    enum status status = open_call(&opened, fiber, (struct bucket){store});
    if (status == STATUS_OK)
        status = credentials_ensure(&opened.call);
    if (status == STATUS_CANCELLED && !fiber_is_cancelled(fiber))
        return FAIL(error, STATUS_IO, "the bucket's properties have just changed");
    TRY(close_call(&opened, status == STATUS_WOULD_WAIT ? STATUS_IO : status, error));
    if (store->credentials.held.access_key.size == 0)
        return FAIL(error, STATUS_INVALID, "the bucket's credentials are not those of AWS");
    sign_for_aws(head, &store->credentials.held, service.region ?: opened.settings.region,
                 service.name, body_hash,
                 shard_wall_time_ms(store->shard) + store->findings.clock_lead_ms, arena);
    return STATUS_OK;
}

enum status bucket_read(struct fiber *fiber, struct bucket bucket, const char *key,
                        uint64_t position, size_t size, uint8_t *target, struct error *error)
{
    CHECK(size > 0);
    struct opened_call opened;
    enum status status = open_for_key(&opened, fiber, bucket, key);
    if (status == STATUS_OK)
        status = position > (uint64_t)INT64_MAX - size
                     ? STATUS_CORRUPT
                     : opened.methods->read(&opened.call, key, position, size, target);
    if (status == STATUS_CORRUPT)
        error_set(&opened.call.error, "%s is too short for %zu bytes from position %llu", key, size,
                  (unsigned long long)position);
    return close_call(&opened, status, error);
}

enum status bucket_load(struct fiber *fiber, struct bucket bucket, const char *key, size_t max_size,
                        struct writer *contents, struct error *error)
{
    struct opened_call opened;
    enum status status = open_for_key(&opened, fiber, bucket, key);
    contents->size = 0;
    if (status == STATUS_OK)
        status = opened.methods->load(&opened.call, key, max_size, contents);
    if (status == STATUS_TOO_LARGE)
        error_set(&opened.call.error, "%s has more than %zu bytes", key, max_size);
    return close_call(&opened, status, error);
}

void listing_free(struct listing *listing)
{
    listing_clear_page(listing);
    VECTOR_FREE(&listing->page);
    writer_free(&listing->token);
}

static enum status turn_page(struct fiber *fiber, struct listing *listing, struct error *error)
{
    /* Room for a page is taken before it is asked for, and a dozen listings may run at once. */
    const size_t affordable = MAX(shard_memory_budget(fiber_shard(fiber)) / (128 * KIB), 1);
    const size_t size =
        MIN(listing->page_size > 0 ? listing->page_size : PAGE_SIZE_MAX, affordable);
    struct opened_call opened;
    enum status status = open_call(&opened, fiber, listing->bucket);
    if (status == STATUS_OK)
        status = check_room(&opened, listing->prefix.text);
    if (status == STATUS_OK)
        status = opened.methods->list(&opened.call, listing, MIN(size, (size_t)PAGE_SIZE_MAX));
    return close_call(&opened, status, error);
}

enum status listing_next(struct fiber *fiber, struct listing *listing, struct listed_object *object,
                         struct error *error)
{
    while (listing->next == listing->page.count) {
        if (listing->is_on_last_page)
            return FAIL(error, STATUS_NOT_FOUND, "no object is left under %s",
                        listing->prefix.text);
        TRY(turn_page(fiber, listing, error));
    }
    *object = listing->page.items[listing->next++];
    return STATUS_OK;
}

static enum status delete_some(struct fiber *fiber, struct bucket bucket, struct slice *keys,
                               struct error *error)
{
    const char *some[DELETE_KEYS_MAX];
    size_t count = 0;
    while (keys->size > 0 && count < DELETE_KEYS_MAX) {
        const struct slice key = text_split(keys, '\0');
        if (!object_key_is_valid(key))
            return FAIL(error, STATUS_IO, "'%s' cannot be an object's key", text_excerpt(key).text);
        some[count++] = (const char *)key.data;
        fiber_yield_if_due(fiber);
    }
    struct opened_call opened;
    enum status status = open_call(&opened, fiber, bucket);
    for (size_t number = 0; number < count && status == STATUS_OK; number++)
        status = check_room(&opened, some[number]);
    if (status == STATUS_OK)
        status = opened.methods->delete(&opened.call, some, count);
    return close_call(&opened, status, error);
}

enum status bucket_delete(struct fiber *fiber, struct bucket bucket, struct slice keys,
                          struct error *error)
{
    CHECK(keys.size == 0 || keys.data[keys.size - 1] == '\0');
    while (keys.size > 0)
        TRY(delete_some(fiber, bucket, &keys, error));
    return STATUS_OK;
}
