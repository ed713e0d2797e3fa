/* How query engines name buckets and objects. Nothing in such a URI is escaped. */
#include "src/config/text.h"
#include "src/objstore/internal.h"

static struct slice without_final_slashes(struct slice path)
{
    while (path.size > 0 && path.data[path.size - 1] == '/')
        path.size--;
    return path;
}

void objstore_write_uri(const struct objstore *store, struct writer *uri)
{
    const struct connection_settings *settings = &store->settings;
    const char *blob = strstr(settings->host, "blob.");
    if (settings->kind == STORE_DIRECTORY)
        write_format(uri, "file://%.*s/",
                     SLICE_PRINT(without_final_slashes(slice_from_string(settings->name))));
    else if (settings->kind == STORE_AZURE)
        write_format(uri, "abfss://%s@%s.dfs.%s/", settings->name, settings->account,
                     blob != NULL ? blob + strlen("blob.") : "core.windows.net");
    else
        write_format(uri, "%s://%s/", settings->backend == BACKEND_GOOGLE ? "gs" : "s3",
                     settings->name);
}

/* No other directory counts as a bucket, so that a catalog cannot have us write just anywhere. */
static bool take_directory(const struct connection_settings *settings, struct slice *rest)
{
    const struct slice root = without_final_slashes(slice_from_string(settings->name));
    if (!text_remove_prefix(rest, "file://"))
        text_remove_prefix(rest, "file:");
    if (rest->size <= root.size || !slice_has_prefix(*rest, root))
        return false;
    *rest = slice_make(rest->data + root.size, rest->size - root.size);
    return text_remove_prefix(rest, "/");
}

static bool take_bucket(const struct connection_settings *settings, struct slice *rest,
                        struct slice *name)
{
    static const char *const azure_schemes[] = {"abfss", "abfs", "wasbs", "wasb", NULL};
    static const char *const google_schemes[] = {"gs", "s3", "s3a", NULL};
    static const char *const s3_schemes[] = {"s3", "s3a", "s3n", NULL};
    const bool is_azure = settings->kind == STORE_AZURE;
    const char *const *schemes = settings->backend == BACKEND_GOOGLE ? google_schemes : s3_schemes;
    if (text_find_any_case(text_split(rest, ':'), is_azure ? azure_schemes : schemes) < 0 ||
        !text_remove_prefix(rest, "//"))
        return false;
    struct slice authority = text_split(rest, '/');
    *name = is_azure ? text_split(&authority, '@') : authority;
    return text_is_plain_name(*name) &&
           (!is_azure || slice_equal_string(text_split(&authority, '.'), settings->account));
}

enum status objstore_locate(const struct objstore *store, struct slice uri,
                            struct slice *bucket_name, struct slice *key, struct error *error)
{
    const struct connection_settings *settings = &store->settings;
    *bucket_name = SLICE_NULL;
    *key = uri;
    if (settings->kind == STORE_DIRECTORY ? !take_directory(settings, key)
                                          : !take_bucket(settings, key, bucket_name))
        return FAIL(error, STATUS_UNSUPPORTED, "'%s' lies outside the cluster's object store",
                    text_excerpt(uri).text);
    if (slice_equal_string(*bucket_name, settings->name))
        *bucket_name = SLICE_NULL;
    return object_key_is_valid(*key)
               ? STATUS_OK
               : FAIL(error, STATUS_UNSUPPORTED, "'%s' names no object", text_excerpt(uri).text);
}
