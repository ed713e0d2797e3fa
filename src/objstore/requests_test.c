/* Each way in which a store may answer, over libcurl. */
#include <errno.h>

#include "src/objstore/test_rig.h"

static enum status read_range(struct rig *rig, uint64_t position, size_t size, char *text)
{
    return bucket_read(rig->fiber, rig->bucket, "k", position, size, (uint8_t *)text, &rig->error);
}

static enum status delete_keys(struct rig *rig, struct slice keys)
{
    return bucket_delete(rig->fiber, rig->bucket, keys, &rig->error);
}

FIBER_TEST(an_upload_carries_its_checksum_and_outlasts_passing_failures, 1)
{
    OPEN_RIG(rig);
    rig_refuse(&rig, 503, "SlowDown");
    rig_refuse(&rig, 400, "BadDigest");
    rig_refuse(&rig, 200, "InternalError");
    rig_reply(&rig, 200, "ETag: \"no-md5-under-kms\"\r\n", "");
    assert_int_equal(rig_put(&rig, "a/k", "123456789"), STATUS_OK);
    RIG_EXPECT(&rig, "PUT /b/a/k ", "x-amz-checksum-crc32c: 4waSgw==", "\r\n\r\n123456789");
    assert_int_equal(rig.connection_count, 1);
    rig_break(&rig, "");
    rig_reply(&rig, 200, "", "");
    assert_int_equal(rig_put(&rig, "a/k", "again"), STATUS_OK);
    assert_holds((const char *)VECTOR_LAST(&rig.requests).data, "\r\n\r\nagain");
    assert_int_equal(objstore_counts(rig.bucket.store).uploaded_bytes, 14);
    assert_null(bucket_trouble(rig.bucket));
    rig_close(&rig);
}

FIBER_TEST(a_large_body_in_many_pieces_comes_whole, 1)
{
    OPEN_RIG(rig);
    AUTO(chain_free) struct chain body = {0};
    struct buffer *buffer = buffer_create(4096);
    memset(buffer->data, 'x', buffer->capacity);
    for (size_t number = 0; number < 1500; number++)
        chain_append_shared(&body, buffer, slice_make(buffer->data, 4000));
    buffer_release(buffer);
    rig_use_azure(&rig);
    rig_reply(&rig, 201, "", "");
    assert_int_equal(bucket_put(fiber, rig.bucket, "k", &body, NULL), STATUS_OK);
    RIG_EXPECT(&rig, "PUT /account/b/k ", "Content-Length: 6000000",
               "content-md5: Hhd1AZKrth5Xsq23BiBFzg==");
    assert_int_equal(strspn(strstr((const char *)rig.requests.items[0].data, "xxx"), "x"), 6000000);
    rig_close(&rig);
}

FIBER_TEST(a_refusal_names_its_cause_until_a_try_succeeds, 1)
{
    OPEN_RIG(rig);
    char text[4];
    rig_refuse(&rig, 404, "NoSuchBucket");
    assert_int_equal(read_range(&rig, 0, 4, text), STATUS_IO);
    assert_holds(bucket_trouble(rig.bucket), "HTTP 404 NoSuchBucket: No.");
    assert_null(bucket_trouble((struct bucket){rig.bucket.store, "other"}));
    rig_reply(&rig, 404, "", "<html>a proxy's page</html>");
    assert_int_equal(read_range(&rig, 0, 4, text), STATUS_IO);
    rig_reply(&rig, 301, "Location: /elsewhere\r\nx-amz-bucket-region: eu-west-1\r\n", "");
    assert_int_equal(read_range(&rig, 0, 4, text), STATUS_IO);
    assert_holds(rig.error.message, "in the region eu-west-1, not us-east-1");
    rig_refuse(&rig, 404, "NoSuchKey");
    assert_int_equal(read_range(&rig, 0, 4, text), STATUS_NOT_FOUND);
    assert_null(bucket_trouble(rig.bucket));
    assert_int_equal(objstore_counts(rig.bucket.store).download_errors, 3);
    rig_close(&rig);
}

FIBER_TEST(a_read_tells_a_cut_body_from_a_short_object, 1)
{
    OPEN_RIG(rig);
    char text[5] = "";
    rig_break(&rig, "HTTP/1.1 206 P\r\nContent-Range: bytes 2-5/9\r\nContent-Length: 4\r\n\r\ncd");
    rig_break(&rig, "HTTP/1.1 206 P\r\nContent-Range: bytes 2-5/9\r\n\r\ncd");
    rig_reply(&rig, 206, "Content-Range: bytes 0-3/9\r\n", "abcd");
    rig_reply(&rig, 206, "Content-Range: bytes 2-5/9\r\n", "cdef");
    assert_int_equal(read_range(&rig, 2, 4, text), STATUS_OK);
    assert_string_equal(text, "cdef");
    RIG_EXPECT(&rig, "GET /b/k ", "range: bytes=2-5");
    rig_reply(&rig, 206, "Content-Range: bytes 7-8/9\r\n", "hi");
    assert_int_equal(read_range(&rig, 7, 4, text), STATUS_CORRUPT);
    rig_refuse(&rig, 416, "InvalidRange");
    assert_int_equal(read_range(&rig, 9, 4, text), STATUS_CORRUPT);
    rig_close(&rig);
}

FIBER_TEST(a_load_grows_up_to_its_bound, 1)
{
    OPEN_RIG(rig);
    AUTO(writer_free) struct writer large = {0};
    AUTO(writer_free) struct writer contents = {0};
    write_format(&large, "%300000d", 7);
    for (size_t number = 0; number < 3; number++)
        rig_reply(&rig, 200, "", (const char *)large.data);
    assert_int_equal(bucket_load(fiber, rig.bucket, "k", 300000, &contents, NULL), STATUS_OK);
    assert_true(slice_equal(writer_slice(&contents), writer_slice(&large)));
    assert_int_equal(bucket_load(fiber, rig.bucket, "k", 299999, &contents, NULL),
                     STATUS_TOO_LARGE);
    rig_close(&rig);
}

FIBER_TEST(a_skewed_clock_is_corrected_from_the_stores, 1)
{
    OPEN_RIG(rig);
    rig_reply(&rig, 403, "Date: Tue, 29 Feb 2000 23:59:00 GMT\r\n",
              "<Error><Code>RequestTimeTooSkewed</Code></Error>");
    rig_reply(&rig, 200, "", "");
    assert_int_equal(rig_put(&rig, "k", "x"), STATUS_OK);
    RIG_EXPECT(&rig, "!x-amz-date: 2000");
    RIG_EXPECT(&rig, "x-amz-date: 20000229T2359");
    rig_close(&rig);
}

FIBER_TEST(a_conditional_write_reads_back_to_decide, 1)
{
    OPEN_RIG(rig);
    rig_refuse(&rig, 404, "NoSuchKey");
    rig_refuse(&rig, 409, "ConditionalRequestConflict");
    rig_refuse(&rig, 412, "PreconditionFailed");
    rig_reply(&rig, 200, "", "ours");
    assert_int_equal(rig_create(&rig, "k", "ours"), STATUS_OK);
    RIG_EXPECT(&rig, "GET /b/k ");
    RIG_EXPECT(&rig, "PUT /b/k ", "if-none-match: *");
    rig_reply(&rig, 304, "", "");
    rig_reply(&rig, 200, "", "ours");
    assert_int_equal(rig_create(&rig, "k", "mine"), STATUS_EXISTS);
    rig_refuse(&rig, 412, "PreconditionFailed");
    rig_refuse(&rig, 404, "NoSuchKey");
    rig_reply(&rig, 200, "", "");
    assert_int_equal(rig_create(&rig, "k", "mine"), STATUS_OK);
    rig_close(&rig);
}

FIBER_TEST(a_store_that_ignores_conditions_is_asked_first, 1)
{
    OPEN_RIG(rig);
    rig_refuse(&rig, 404, "NoSuchKey");
    rig_reply(&rig, 200, "", "");
    rig_reply(&rig, 200, "", "");
    assert_int_equal(rig_create(&rig, "k", "first"), STATUS_OK);
    rig_reply(&rig, 206, "Content-Range: bytes 0-0/5\r\n", "f");
    rig_reply(&rig, 200, "", "first");
    assert_int_equal(rig_create(&rig, "k", "other"), STATUS_EXISTS);
    rig.checked_count = 3;
    RIG_EXPECT(&rig, "GET /b/k ");
    RIG_EXPECT(&rig, "GET /b/k ");
    rig_close(&rig);
}

FIBER_TEST(what_a_store_lacks_is_left_out, 1)
{
    OPEN_RIG(rig);
    rig_refuse(&rig, 404, "NoSuchKey");
    for (size_t number = 0; number < 3; number++)
        rig_refuse(&rig, 501, "NotImplemented");
    rig_reply(&rig, 200, "", "");
    assert_int_equal(rig_create(&rig, "k", "x"), STATUS_OK);
    rig_refuse(&rig, 404, "NoSuchKey");
    rig_reply(&rig, 200, "", "");
    assert_int_equal(rig_create(&rig, "l", "x"), STATUS_OK);
    rig.checked_count = 6;
    RIG_EXPECT(&rig, "PUT /b/l ", "!if-none-match", "!checksum");
    rig_refuse(&rig, 400, "InvalidArgument");
    for (size_t number = 0; number < 4; number++)
        rig_reply(&rig, 204, "", "");
    assert_int_equal(delete_keys(&rig, SLICE_LITERAL("k\0l\0")), STATUS_OK);
    assert_int_equal(delete_keys(&rig, SLICE_LITERAL("m\0n\0")), STATUS_OK);
    RIG_EXPECT(&rig, "POST /b?delete= ");
    for (size_t number = 0; number < 4; number++)
        RIG_EXPECT(&rig, "DELETE /b/");
    assert_null(bucket_trouble(rig.bucket));
    rig_close(&rig);
}

FIBER_TEST(each_key_of_a_bulk_delete_is_checked, 1)
{
    OPEN_RIG(rig);
    rig_reply(&rig, 200, "", " \n<Error><Code>InternalError</Code></Error>");
    rig_reply(&rig, 200, "",
              "<DeleteResult><Deleted><Key>m</Key></Deleted><Deleted><Key>k</Key></Deleted>"
              "<Error><Key>l</Key><Code>AccessDenied</Code></Error></DeleteResult>");
    rig_refuse(&rig, 403, "AccessDenied");
    assert_int_equal(delete_keys(&rig, SLICE_LITERAL("k\0l\0m\0")), STATUS_IO);
    assert_holds(rig.error.message, "AccessDenied: No. (DELETE l)");
    RIG_EXPECT(&rig, "content-md5: ", "<Object><Key>l</Key></Object>");
    rig_close(&rig);
}

#define PAGE(contents) "<ListBucketResult xmlns=\"x\">" contents "</ListBucketResult>"
#define OBJECT(key, size) "<Contents><Key>" key "</Key><Size>" #size "</Size></Contents>"
#define MORE(token)                                                                                \
    "<IsTruncated>true</IsTruncated><NextContinuationToken>" token "</NextContinuationToken>"

FIBER_TEST(a_listing_follows_short_and_empty_pages, 1)
{
    OPEN_RIG(rig);
    rig_reply(&rig, 200, "", PAGE(OBJECT("a/", 0) OBJECT("a/1", 5) MORE("t+/&amp;=")));
    rig_reply(&rig, 200, "", PAGE(MORE("u")));
    rig_reply(&rig, 200, "", "<ListBucketResult>" OBJECT("a/2", 6));
    rig_reply(&rig, 200, "", PAGE(OBJECT("a/2", 6) MORE("")));
    rig_reply(&rig, 200, "", PAGE(OBJECT("a/2", 6) OBJECT("a//no key", 1)));
    rig_expect_listing(&rig, "a/", 0, "a/1=5 a/2=6 ");
    RIG_EXPECT(&rig, "GET /b?list-type=2&max-keys=1000&prefix=a%2F ");
    RIG_EXPECT(&rig, "continuation-token=t%2B%2F%26%3D&");
    rig_close(&rig);
}

FIBER_TEST(the_folders_of_a_data_lake_are_not_listed_and_do_not_stay, 1)
{
    OPEN_RIG(rig);
    rig_use_azure(&rig);
    rig_reply(&rig, 200, "",
              "\xef\xbb\xbf<EnumerationResults><Blobs><Blob><Name>a/b</Name><Properties>"
              "<ResourceType>directory</ResourceType><Content-Length>0</Content-Length>"
              "</Properties></Blob><Blob><Name>a/b/k</Name><Properties><Content-Length>3"
              "</Content-Length></Properties></Blob></Blobs><NextMarker/></EnumerationResults>");
    rig_expect_listing(&rig, "a/", 0, "a/b/k=3 ");
    rig_reply(&rig, 200, "x-ms-is-hns-enabled: true\r\n", "");
    rig_reply(&rig, 404, "x-ms-error-code: BlobNotFound\r\n", "");
    rig_reply(&rig, 200, "", "");
    rig_reply(&rig, 409, "x-ms-error-code: DirectoryNotEmpty\r\n", "{}");
    assert_int_equal(delete_keys(&rig, SLICE_LITERAL("a/b/k\0")), STATUS_OK);
    rig.checked_count = 2;
    RIG_EXPECT(&rig, "DELETE /account/b/a/b/k ");
    RIG_EXPECT(&rig, "DELETE /account/b/a/b?recursive=false ");
    RIG_EXPECT(&rig, "DELETE /account/b/a?recursive=false ");
    rig_close(&rig);
}

static void put_until_cancelled(struct fiber *fiber, void *argument)
{
    const struct rig *rig = argument;
    assert_int_equal(bucket_put(fiber, rig->bucket, "k", &(struct chain){0}, NULL),
                     STATUS_CANCELLED);
}

FIBER_TEST(requests_are_bounded_for_each_side_and_can_be_cancelled, 1)
{
    OPEN_RIG(rig);
    struct fiber_scope scope = fiber_scope_make(fiber_shard(fiber), PRIORITY_FOREGROUND);
    rig_set(&rig, "max_connections", "2");
    rig_break(&rig, NULL);
    rig_break(&rig, NULL);
    for (size_t number = 0; number < 5; number++)
        fiber_spawn(&scope, put_until_cancelled, &rig);
    while (rig.requests.count < 2)
        fiber_sleep(fiber, MILLISECOND);
    const struct object_key location =
        object_key_format("other?region=far-1&endpoint=%s", rig.origin);
    AUTO(writer_free) struct writer contents = {0};
    rig_reply(&rig, 200, "", "theirs");
    assert_int_equal(bucket_load(fiber, (struct bucket){rig.bucket.store, location.text}, "k", 6,
                                 &contents, NULL),
                     STATUS_OK);
    rig.checked_count = 2;
    RIG_EXPECT(&rig, "GET /other/k ", "/far-1/s3/");
    fiber_scope_close(fiber, &scope);
    rig_close(&rig);
}

static void time_out(struct fiber *fiber, void *argument __attribute__((unused)))
{
    OPEN_RIG(rig);
    rig_break(&rig, NULL);
    struct io_http http = {"GET", rig.origin, .stall_timeout = 300 * MILLISECOND,
                           .timeout = 60 * SECOND};
    assert_int_equal(AWAIT(fiber, IO_HTTP, .http = &http), -ETIMEDOUT);
    const struct object_key other = object_key_format("gopher%s", rig.origin + strlen("http"));
    http.url = other.text;
    assert_int_equal(AWAIT(fiber, IO_HTTP, .http = &http), -EPROTONOSUPPORT);
    while (rig.requests.count == 0)
        fiber_sleep(fiber, MILLISECOND);
    rig_close(&rig);
}

TEST(a_silent_server_times_out_also_with_epoll)
{
    run_on_shards((struct uring_options){.shard_count = 1, .uses_epoll = true}, time_out, NULL);
}

FIBER_TEST(others_keys_are_escaped, 1)
{
    OPEN_RIG(rig);
    rig_reply(&rig, 200, "",
              "<DeleteResult><Deleted><Key>a&lt;&amp;</Key></Deleted></DeleteResult>");
    rig_reply(&rig, 204, "", "");
    assert_int_equal(bucket_delete(fiber, rig.bucket, SLICE_LITERAL("a<&\0t~/x=%2F ä+\0"), NULL),
                     STATUS_OK);
    RIG_EXPECT(&rig, "<Key>a&lt;&amp;</Key>");
    RIG_EXPECT(&rig, "DELETE /b/t~/x%3D%252F%20%C3%A4%2B ");
    assert_int_equal(rig_put(&rig, "a\nb", "x"), STATUS_IO);
    assert_int_equal(rig_put(&rig, "a\xff", "x"), STATUS_IO);
    rig_close(&rig);
}

/* `expected` is the bucket's name, a colon and the key, or NULL. */
static void expect_place(const struct rig *rig, const char *uri, const char *expected)
{
    struct slice name;
    struct slice key;
    assert_int_equal(objstore_locate(rig->bucket.store, slice_from_string(uri), &name, &key, NULL),
                     expected != NULL ? STATUS_OK : STATUS_UNSUPPORTED);
    if (expected != NULL)
        assert_string_equal(
            object_key_format("%.*s:%.*s", SLICE_PRINT(name), SLICE_PRINT(key)).text, expected);
}

static void expect_uri(const struct rig *rig, const char *expected)
{
    AUTO(writer_free) struct writer uri = {0};
    objstore_write_uri(rig->bucket.store, &uri);
    assert_string_equal(uri.data, expected);
    expect_place(rig, object_key_format("%sa/b", expected).text, ":a/b");
}

FIBER_TEST(a_uri_leads_only_into_the_clusters_store, 1)
{
    OPEN_RIG(rig);
    expect_uri(&rig, "s3://b/");
    expect_place(&rig, "s3a://other/a", "other:a");
    expect_place(&rig, "s3://other?endpoint=elsewhere/a", NULL);
    expect_place(&rig, "file:///a", NULL);
    rig_use_azure(&rig);
    expect_uri(&rig, "abfss://b@account.dfs.core.windows.net/");
    expect_place(&rig, "wasbs://c@account.blob.core.windows.net/a", "c:a");
    expect_place(&rig, "abfss://b@another.dfs.core.windows.net/a", NULL);
    rig_set(&rig, "backend", "filesystem");
    rig_set(&rig, "bucket", "/srv/b/");
    expect_uri(&rig, "file:///srv/b/");
    expect_place(&rig, "file:/srv/b/a", ":a");
    expect_place(&rig, "/srv/bb/a", NULL);
    expect_place(&rig, "file:///srv/b/../a", NULL);
    rig_close(&rig);
}

RUN_TESTS(cmocka_unit_test(others_keys_are_escaped),
          cmocka_unit_test(a_uri_leads_only_into_the_clusters_store),
          cmocka_unit_test(an_upload_carries_its_checksum_and_outlasts_passing_failures),
          cmocka_unit_test(a_large_body_in_many_pieces_comes_whole),
          cmocka_unit_test(a_refusal_names_its_cause_until_a_try_succeeds),
          cmocka_unit_test(a_read_tells_a_cut_body_from_a_short_object),
          cmocka_unit_test(a_load_grows_up_to_its_bound),
          cmocka_unit_test(a_skewed_clock_is_corrected_from_the_stores),
          cmocka_unit_test(a_conditional_write_reads_back_to_decide),
          cmocka_unit_test(a_store_that_ignores_conditions_is_asked_first),
          cmocka_unit_test(what_a_store_lacks_is_left_out),
          cmocka_unit_test(each_key_of_a_bulk_delete_is_checked),
          cmocka_unit_test(a_listing_follows_short_and_empty_pages),
          cmocka_unit_test(the_folders_of_a_data_lake_are_not_listed_and_do_not_stay),
          cmocka_unit_test(requests_are_bounded_for_each_side_and_can_be_cancelled),
          cmocka_unit_test(a_silent_server_times_out_also_with_epoll))
