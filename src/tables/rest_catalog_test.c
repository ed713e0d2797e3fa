#include "src/tables/rest_replies.h"
#include "src/tables/test_bench.h"

#define SET(bench, name, value) bench_set(bench, "iceberg_rest_catalog_" name, value)
#define NO_TABLE "{'error':{'type':'NoSuchTableException','message':'No.','code':404}}"

static void answer(struct bench *bench, int status, const char *body)
{
    AUTO(arena_free) struct arena arena = {0};
    rig_reply(&bench->rig, status, "", requoted(&arena, body));
}

static void answer_config(struct bench *bench)
{
    answer(bench, 200, "{'defaults':{'prefix':'unused'},'overrides':{'prefix':'p'}}");
}

/* `more` are members that replace those of an empty table at `location`. */
static void answer_table_at(struct bench *bench, const char *location, const char *more)
{
    AUTO(arena_free) struct arena arena = {0};
    answer(bench, 200,
           FORMAT(&arena,
                  "{'metadata-location':'%s/metadata/1.metadata.json','metadata':{'location':'%s',"
                  "'format-version':2,'table-uuid':'00000000-0000-4000-8000-000000000001',"
                  "'last-sequence-number':0,'last-updated-ms':1,'last-column-id':2,"
                  "'current-schema-id':0,'schemas':[{'schema-id':0,'type':'struct','fields':["
                  "{'id':1,'name':'id','type':'int','required':false},"
                  "{'id':2,'name':'name','type':'string','required':false}]}],"
                  "'default-spec-id':0,'partition-specs':[{'spec-id':0,'fields':[]}],"
                  "'last-partition-id':999%s}}",
                  location, location, more));
}

static void answer_table(struct bench *bench, const char *more)
{
    AUTO(writer_free) struct writer location = {0};
    objstore_write_uri(bench->rig.bucket.store, &location);
    write_format(&location, "%.*s", (int)strlen(BENCH_FOLDER) - 1, BENCH_FOLDER);
    answer_table_at(bench, (const char *)location.data, more);
}

static void use_rest(struct bench *bench)
{
    bench_set(bench, "iceberg_catalog_type", "rest");
    assert_int_equal(tables_check_config(bench->rig.config, NULL), STATUS_INVALID);
    SET(bench, "endpoint", object_key_format("%s/api/", bench->rig.origin).text);
}

static void skip_requests(struct bench *bench)
{
    bench->rig.checked_count = bench->rig.requests.count;
}

FIBER_TEST(a_table_is_made_with_its_namespace, 1)
{
    OPEN_BENCH(bench);
    use_rest(&bench);
    SET(&bench, "warehouse", "s3://w");
    bench_set(&bench, "iceberg_default_catalog_namespace", "a,b c");
    for (size_t number = 0; number < 2; number++) {
        answer_config(&bench);
        answer(&bench, 404, NO_TABLE);
    }
    answer_config(&bench);
    answer(&bench, 409, "");
    answer(&bench, 200, "{}");
    answer(&bench, 400, "{'error':{'message':'Location information cannot be null'}}");
    answer_table(&bench, "");
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    RIG_EXPECT(&bench.rig, "GET /api/v1/config?warehouse=s3%3A%2F%2Fw ", "!authorization");
    RIG_EXPECT(&bench.rig, "GET /api/v1/p/namespaces/a%1Fb%20c/tables/t~dlq ");
    bench.rig.checked_count += 3;
    RIG_EXPECT(&bench.rig, "POST /api/v1/p/namespaces ", "[\"a\"]");
    RIG_EXPECT(&bench.rig, "[\"a\",\"b c\"]");
    RIG_EXPECT(&bench.rig, "/tables ", "\"format-version\":\"2\"", "!\"location\"");
    RIG_EXPECT(&bench.rig, "/redpanda-iceberg-catalog/a/b c/t~dlq\"");
    bench_close(&bench);
}

FIBER_TEST(the_catalog_chooses_the_bucket, 1)
{
    OPEN_BENCH(bench);
    use_rest(&bench);
    rig_set(&bench.rig, "bucket", "b");
    rig_set(&bench.rig, "backend", NULL);
    answer_config(&bench);
    answer_table_at(&bench, "s3a://other/x=1/t/", "");
    assert_int_equal(bench_load(&bench), STATUS_OK);
    assert_string_equal(table_place(bench.table).bucket.location, "other");
    assert_string_equal(table_place(bench.table).key, "x=1/t/");
    assert_string_equal(table_place(bench.table).uri, "s3a://other/x=1/t/");
    answer_table_at(&bench, "hdfs://other/t", "");
    assert_int_equal(bench_load(&bench), STATUS_UNSUPPORTED);
    /* Such as a proxy's. */
    answer(&bench, 404, "<html>");
    assert_int_equal(bench_load(&bench), STATUS_IO);
    bench_close(&bench);
}

#define RIVAL                                                                                      \
    ",'last-sequence-number':1,'current-snapshot-id':5,'snapshots':[{'snapshot-id':5,'sequence-"   \
    "number':1,'timestamp-ms':1}]"

FIBER_TEST(a_commit_in_doubt_keeps_its_files, 1)
{
    OPEN_BENCH(bench);
    use_rest(&bench);
    answer_config(&bench);
    answer_table(&bench, "");
    assert_int_equal(bench_load(&bench), STATUS_OK);
    skip_requests(&bench);

    /* The random numbers repeat, and so the snapshot's id is known. */
    const struct random before = fiber_shard(fiber)->random;
    const long long id = (long long)(shard_random(fiber_shard(fiber)) >> 1 | 1);
    fiber_shard(fiber)->random = before;
    rig_break(&bench.rig, "");
    answer(&bench, 409, "");
    answer_table(&bench, object_key_format(",'last-sequence-number':1,'current-snapshot-id':%lld,"
                                           "'properties':{'gc.enabled':'false'},"
                                           "'snapshots':[{'snapshot-id':%lld,'timestamp-ms':1}]",
                                           id, id)
                             .text);
    assert_int_equal(bench_append(&bench, bench.table), STATUS_OK);
    RIG_EXPECT(&bench.rig, "POST /api/v1/p/namespaces/redpanda/tables/t~dlq ", "assert-table-uuid",
               "\"ref\":\"main\",\"snapshot-id\":null", "\"updates\":{\"progress\":\"1\"}");
    assert_int_equal(bench_count_avro(&bench), 2);

    answer(&bench, 409, "");
    answer_table(&bench, RIVAL);
    assert_int_equal(bench_append(&bench, bench.table), STATUS_EXISTS);
    assert_int_equal(bench_count_avro(&bench), 2);

    answer(&bench, 409, "");
    answer_table(&bench, ",'last-sequence-number':9");
    assert_int_equal(bench_append(&bench, bench.table), STATUS_IO);
    assert_int_equal(bench_count_avro(&bench), 4);
    bench_close(&bench);
}

static void append_in_vain(struct fiber *fiber, void *argument)
{
    struct bench *bench = argument;
    struct fiber *parent = bench->rig.fiber;
    bench->rig.fiber = fiber;
    assert_int_equal(bench_append(bench, bench->table), STATUS_CANCELLED);
    bench->rig.fiber = parent;
}

FIBER_TEST(a_cancelled_commit_keeps_its_files, 1)
{
    OPEN_BENCH(bench);
    use_rest(&bench);
    answer_config(&bench);
    answer_table(&bench, "");
    assert_int_equal(bench_load(&bench), STATUS_OK);
    rig_break(&bench.rig, NULL);
    struct fiber_scope scope = fiber_scope_make(fiber_shard(fiber), PRIORITY_FOREGROUND);
    fiber_spawn(&scope, append_in_vain, &bench);
    while (bench.rig.requests.count < 3)
        fiber_sleep(fiber, MILLISECOND);
    fiber_scope_close(fiber, &scope);
    assert_int_equal(bench_count_avro(&bench), 2);
    bench_close(&bench);
}

FIBER_TEST(a_token_is_renewed_when_due_and_when_refused, 1)
{
    OPEN_BENCH(bench);
    use_rest(&bench);
    SET(&bench, "authentication_mode", "oauth2");
    SET(&bench, "client_id", "me");
    assert_int_equal(bench_load(&bench), STATUS_INVALID);
    SET(&bench, "client_secret", "hush&hush");
    answer(&bench, 200, "{'access_token':'first','expires_in':0}");
    answer_config(&bench);
    answer(&bench, 200, "{'access_token':'second'}");
    answer(&bench, 401, "");
    answer(&bench, 200, "{'access_token':'third','expires_in':'3600'}");
    answer_table(&bench, "");
    answer_table(&bench, "");
    assert_int_equal(bench_load(&bench), STATUS_OK);
    assert_int_equal(bench_load(&bench), STATUS_OK);
    RIG_EXPECT(&bench.rig, "POST /api/v1/oauth/tokens ",
               "client_id=me&client_secret=hush%26hush&grant_type=client_credentials&scope="
               "PRINCIPAL_ROLE%3AALL");
    RIG_EXPECT(&bench.rig, "Bearer first");
    bench.rig.checked_count += 4;
    RIG_EXPECT(&bench.rig, "Bearer third");

    SET(&bench, "oauth2_server_uri", object_key_format("%s/token?tenant=1", bench.rig.origin).text);
    answer(&bench, 400, "{'error':'invalid_client','message':'not hush%26hush'}");
    assert_int_equal(bench_load(&bench), STATUS_IO);
    RIG_EXPECT(&bench.rig, "POST /token?tenant=1 ");
    assert_holds(bench.rig.error.message, "HTTP 400 invalid_client");
    assert_holds(bench.rig.error.message, "!hush");
    bench_close(&bench);
}

FIBER_TEST(no_error_repeats_a_secret, 1)
{
    OPEN_BENCH(bench);
    use_rest(&bench);
    SET(&bench, "authentication_mode", "bearer");
    SET(&bench, "token", "opensesame");
    answer(&bench, 401, "{'error':{'type':'NotAuthorizedException','message':'opens... is bad'}}");
    answer(&bench, 403, "{'error':{'type':'opensesame','message':'opensesame may not'}}");
    answer(&bench, 403, "{'error':{'message':'it lacks\\na right','stack':['at cut");
    const char *const ends[] = {"HTTP 401 NotAuthorizedException", "HTTP 403",
                                "HTTP 403 it lacks a right"};
    for (size_t number = 0; number < ARRAY_COUNT(ends); number++) {
        assert_int_equal(bench_load(&bench), STATUS_IO);
        assert_string_equal(strstr(bench.rig.error.message, "HTTP"), ends[number]);
        RIG_EXPECT(&bench.rig, "authorization: Bearer opensesame");
    }
    bench_close(&bench);
}

FIBER_TEST(a_signature_names_the_service_and_its_region, 1)
{
    OPEN_BENCH(bench);
    use_rest(&bench);
    SET(&bench, "authentication_mode", "aws_sigv4");
    SET(&bench, "aws_region", "far-1");
    answer(&bench, 403, "{'message':'The canonical request should have been'}");
    assert_int_equal(bench_load(&bench), STATUS_IO);
    RIG_EXPECT(&bench.rig, "AWS4-HMAC-SHA256 Credential=access/", "/far-1/glue/aws4_request");
    assert_holds(bench.rig.error.message, "!canonical");
    bench_close(&bench);
}

static void expect_root(const char *endpoint, const char *reply, const char *expected)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(writer_free) struct writer root = {0};
    AUTO(json_drop) json_t *json = json_loads(requoted(&arena, reply), 0, NULL);
    assert_int_equal(catalog_read_config(json, slice_from_string(endpoint), &root, &root),
                     expected != NULL);
    if (expected != NULL)
        assert_string_equal(root.data, expected);
}

TEST(a_configuration_may_move_the_catalog_but_not_off_tls)
{
    json_prepare();
    expect_root("https://a", "{}", "https://a/v1/%1F");
    expect_root("https://a", "{'defaults':{'prefix':'c/1%3A 2','uri':'https://b'}}",
                "https://a/v1/c/1%3A%202/%1F");
    expect_root("https://a", "{'overrides':{'uri':'https://b/','namespace-separator':'%2E'}}",
                "https://b/v1/%2E");
    expect_root("https://a", "{'overrides':{'uri':'http://b'}}", NULL);
    expect_root("http://a", "{'overrides':{'uri':'file:///b'}}", NULL);
}

RUN_TESTS(cmocka_unit_test(a_table_is_made_with_its_namespace),
          cmocka_unit_test(the_catalog_chooses_the_bucket),
          cmocka_unit_test(a_commit_in_doubt_keeps_its_files),
          cmocka_unit_test(a_cancelled_commit_keeps_its_files),
          cmocka_unit_test(a_token_is_renewed_when_due_and_when_refused),
          cmocka_unit_test(no_error_repeats_a_secret),
          cmocka_unit_test(a_signature_names_the_service_and_its_region),
          cmocka_unit_test(a_configuration_may_move_the_catalog_but_not_off_tls))
