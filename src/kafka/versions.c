/* The APIs that the server offers, and ApiVersions, which lists them. */
#include "src/kafka/internal.h"
#include "src/kafka/permissions.h"

enum {
    GROUP_VERSION = 1,
    SHARE_VERSION = 1,
    TRANSACTION_VERSION = 2,
};

static void handle_api_versions(struct request *request);

static const struct handler api_versions = {API_API_VERSIONS, 0, 4, handle_api_versions};
static const struct handlers own_handlers = {&api_versions, 1};
static const struct handlers *const families[] = {
    &data_handlers,     &admin_handlers, &group_handlers,  &transaction_handlers,
    &security_handlers, &own_handlers,   &standby_handlers};

const struct handler *handler_find(int key, int version)
{
    for (size_t family = 0; family < ARRAY_COUNT(families); family++)
        VECTOR_FOR_EACH (handler, families[family])
            if ((int)handler->key == key && api_has_permissions(handler->key))
                return version >= handler->min_version && version <= handler->max_version ? handler
                                                                                          : NULL;
    return NULL;
}

static void list(struct api_versions_response *response, const struct handler *handler)
{
    CHECK(api_has_permissions(handler->key));
    struct api_versions_response_api *items = response->api_keys.items;
    size_t place = response->api_keys.count++;
    for (; place > 0 && items[place - 1].api_key > (int16_t)handler->key; place--)
        items[place] = items[place - 1];
    items[place] = (struct api_versions_response_api){(int16_t)handler->key, handler->min_version,
                                                      handler->max_version};
}

/* Clients choose KIP-890's transactions by this, and tools learn of the newer kinds of group. */
static void list_features(struct request *request, struct api_versions_response *response)
{
    const struct api_versions_response_supported_feature features[] = {
        {SLICE_LITERAL("group.version"), GROUP_VERSION, GROUP_VERSION},
        {SLICE_LITERAL("share.version"), SHARE_VERSION, SHARE_VERSION},
        {SLICE_LITERAL("transaction.version"), TRANSACTION_VERSION, TRANSACTION_VERSION},
    };
    PROTOCOL_ARRAY(&request->arena, &response->supported_features, ARRAY_COUNT(features));
    PROTOCOL_ARRAY(&request->arena, &response->finalized_features, ARRAY_COUNT(features));
    for (size_t index = 0; index < ARRAY_COUNT(features); index++) {
        response->supported_features.items[index] = features[index];
        response->finalized_features.items[index] =
            (struct api_versions_response_finalized_feature){
                features[index].name, features[index].max_version, features[index].max_version};
    }
    response->finalized_features_epoch = 1;
}

static void answer(struct request *request, enum kafka_error error)
{
    struct api_versions_response *response = request->response;
    size_t count = 0;
    for (size_t family = 0; family < ARRAY_COUNT(families); family++)
        count += families[family]->count;
    PROTOCOL_ARRAY(&request->arena, &response->api_keys, count);
    response->api_keys.count = 0;
    for (size_t family = 0; family < ARRAY_COUNT(families); family++)
        VECTOR_FOR_EACH (handler, families[family])
            if (families[family] != &standby_handlers || request->connection->is_of_standby)
                list(response, handler);
    list_features(request, response);
    response->error_code = (int16_t)error;
    request_finish(request);
}

static void handle_api_versions(struct request *request)
{
    const struct api_versions_request *body = request->body;
    request->connection->is_of_standby =
        slice_equal(body->client_software_name, SLICE_LITERAL(STANDBY_SOFTWARE));
    answer(request, KAFKA_NONE);
}

static void refuse_api_versions(struct request *request)
{
    answer(request, KAFKA_UNSUPPORTED_VERSION);
}

const struct handler too_new_api_versions = {API_API_VERSIONS, 0, 0, refuse_api_versions};
