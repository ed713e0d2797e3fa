/* Signatures, times and addresses. Nothing here makes a request. */
#include "src/config/text.h"
#include "src/objstore/calendar.h"
#include "src/objstore/connection.h"
#include "src/objstore/signing.h"
#include "src/objstore/test_rig.h"

#define EXAMPLE_TIME_MS ((int64_t)1369353600 * 1000)

/* The examples in S3's guide to Signature Version 4, with the keys that it made up. */
static void expect_signature(struct request_head head, const char *signature)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct credentials credentials = {
        SLICE_LITERAL("EXAMPLE"), SLICE_LITERAL("wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY")};
    fields_add(&head.headers, "host", "examplebucket.s3.amazonaws.com");
    sign_for_aws(&head, &credentials, "us-east-1", "s3", sha256_hex_of(&arena, SLICE_LITERAL("")),
                 EXAMPLE_TIME_MS, &arena);
    assert_holds(head.headers.items[0].value, signature);
}

TEST(signatures_match_the_published_examples)
{
    expect_signature((struct request_head){"GET", "/test.txt", {}, {{{"range", "bytes=0-9"}}, 1}},
                     "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
    expect_signature((struct request_head){"GET", "/", {{{"lifecycle", ""}}, 1}},
                     "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
    expect_signature((struct request_head){"GET", "/", {{{"max-keys", "2"}, {"prefix", "J"}}, 2}},
                     "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
}

TEST(times_are_written_and_read)
{
    assert_string_equal(calendar_format_http(EXAMPLE_TIME_MS).text,
                        "Fri, 24 May 2013 00:00:00 GMT");
    assert_string_equal(calendar_format_compact((int64_t)4107542399 * 1000).text,
                        "21000228T235959Z");
    for (int64_t time_ms = 0, read_ms = 0; time_ms < 4 * EXAMPLE_TIME_MS; time_ms += 86399000) {
        const struct time_text time = calendar_format_http(time_ms);
        assert_true(calendar_parse_http(slice_from_string(time.text), &read_ms));
        assert_int_equal(read_ms, time_ms);
    }
    int64_t time_ms = 0;
    assert_true(calendar_parse_iso(SLICE_LITERAL("2028-02-29T23:59:59"), &time_ms));
    assert_false(calendar_parse_iso(SLICE_LITERAL("2030-02-29T23:59:59"), &time_ms));
    assert_false(calendar_parse_iso(SLICE_LITERAL("2028-02-29T24:00:00"), &time_ms));
}

/* Takes NAME=VALUE words. Expects the address, or a part of the refusal. */
static void expect_address(const char *words, bool for_folders, const char *expected)
{
    struct config *config = config_create();
    for (struct slice rest = slice_from_string(words); rest.size > 0;) {
        struct slice value = text_split(&rest, ' ');
        const struct slice name = text_split(&value, '=');
        const struct object_key whole = object_key_format("cloud_storage_%.*s", SLICE_PRINT(name));
        assert_int_equal(
            config_set_named(config, SCOPE_CLUSTER, slice_from_string(whole.text), value, NULL),
            STATUS_OK);
    }
    struct connection_settings settings;
    struct error error;
    connection_read(&settings, config);
    const struct bucket_address address = connection_address(&settings, for_folders);
    if (objstore_check_config(config, &error) == STATUS_OK)
        assert_string_equal(object_key_format("%s%s", address.host, address.path).text, expected);
    else
        assert_holds(error.message, expected);
    config_destroy(config);
}

#define AZURE "azure_storage_account=a azure_container=c"

TEST(each_store_has_its_address)
{
    const char *const cases[][2] = {
        {"bucket=b region=eu-west-1", "b.s3.eu-west-1.amazonaws.com"},
        {"bucket=b.c region=cn-north-1", "s3.cn-north-1.amazonaws.com.cn/b.c"},
        {"bucket=b backend=google_s3_compat", "storage.googleapis.com/b"},
        {"bucket=b api_endpoint=store api_endpoint_port=443", "store/b"},
        {"bucket=b api_endpoint=store url_style=virtual_host api_endpoint_port=80", "b.store:80"},
        {"bucket=b api_endpoint=[::1] disable_tls=true api_endpoint_port=80", "[::1]/b"},
        {AZURE, "a.blob.core.windows.net/c"},
        {AZURE " api_endpoint=a.blob.example", "a.blob.example/c"},
        {AZURE " api_endpoint=blob.example", "a.blob.example/c"},
        {AZURE " api_endpoint=127.0.0.1 api_endpoint_port=1", "127.0.0.1:1/a/c"},
        {"", "set cloud_storage_bucket"},
        {"bucket=/b", "set cloud_storage_backend to filesystem"},
        {"bucket=b backend=filesystem", "an absolute path"},
        {"bucket=b backend=minio", "needs cloud_storage_api_endpoint"},
        {"bucket=b access_key=a", "set both"},
        {"bucket=b api_endpoint=127.0.0.1 url_style=virtual_host", "must be path"},
        {AZURE " azure_shared_key=?", "not Base64"},
        {AZURE " credentials_source=sts", "sts is not for Azure"},
    };
    for (size_t number = 0; number < ARRAY_COUNT(cases); number++)
        expect_address(cases[number][0], false, cases[number][1]);
    expect_address(AZURE, true, "a.dfs.core.windows.net/c");
    expect_address(AZURE " azure_adls_endpoint=lake azure_adls_port=2", true, "lake:2/c");
}

RUN_TESTS(cmocka_unit_test(signatures_match_the_published_examples),
          cmocka_unit_test(times_are_written_and_read),
          cmocka_unit_test(each_store_has_its_address))
