/* Users, who are whoever has a SCRAM credential. Through these routes a user has one password. */
#include "src/admin/connect.h"
#include "src/config/text.h"
#include "src/security/verifier.h"

enum {
    NEW_PASSWORD_MAX = 1024
};

/* By enum scram_mechanism. */
static const char *const algorithms[] = {"", "SCRAM-SHA-256", "SCRAM-SHA-512", NULL};
static const char *const mechanisms[] = {"SCRAM_MECHANISM_UNSPECIFIED",
                                         "SCRAM_MECHANISM_SCRAM_SHA_256",
                                         "SCRAM_MECHANISM_SCRAM_SHA_512", NULL};

struct wish {
    struct slice user;
    int64_t mechanism;
    struct slice password;
};

/* NULL when there is no such user. */
static const struct credential *credential_of(const struct call *call, struct slice user)
{
    const struct access_entries found = access_find(call->image->access, ACCESS_CREDENTIAL, user);
    return found.count > 0 ? &found.items[0]->credential : NULL;
}

static const struct credential *find_user(struct call *call, struct slice user)
{
    const struct credential *credential = credential_of(call, user);
    if (credential == NULL)
        (void)call_refuse(call, 404, "There is no user '%s'.", text_excerpt(user).text);
    return credential;
}

static bool check_wish(struct call *call, struct wish wish)
{
    write_format(&call->detail, "user %.*s", SLICE_PRINT(wish.user));
    if (!call_check_name(call, wish.user, "user"))
        return false;
    if (wish.mechanism != SCRAM_SHA_256 && wish.mechanism != SCRAM_SHA_512)
        return call_refuse(call, 400, "The mechanism is SCRAM-SHA-256 or SCRAM-SHA-512.");
    write_format(&call->detail, ", %s", algorithms[wish.mechanism]);
    return (wish.password.size > 0 && wish.password.size <= NEW_PASSWORD_MAX &&
            memchr(wish.password.data, 0, wish.password.size) == NULL) ||
           call_refuse(call, 400, "A password has from 1 to %d bytes, none of them zero.",
                       NEW_PASSWORD_MAX);
}

/* The first removal fails if the user has gone meanwhile. */
static void write_removal(struct writer *changes, const struct credential *present)
{
    struct access_entry entry = {ACCESS_CREDENTIAL,
                                 .credential = {present->user, present->mechanism}};
    access_write_change(changes, ACCESS_REMOVE_EXISTING, &entry);
    entry.credential.mechanism =
        present->mechanism == SCRAM_SHA_256 ? SCRAM_SHA_512 : SCRAM_SHA_256;
    access_write_change(changes, ACCESS_REMOVE, &entry);
}

/* `made` gets the credential, in the call's arena. */
static bool set_password(struct call *call, struct wish wish, bool creates, struct credential *made)
{
    if (!check_wish(call, wish) || !call_catch_up(call))
        return false;
    if (creates && credential_of(call, wish.user) != NULL)
        return call_refuse(call, 409, "User '%s' already exists.", text_excerpt(wish.user).text);
    const struct credential *present = creates ? NULL : find_user(call, wish.user);
    if (!creates && present == NULL)
        return false;
    *made = verifier_from_password(call->fiber, &call->arena, wish.user,
                                   (enum scram_mechanism)wish.mechanism, wish.password);
    AUTO(writer_free) struct writer changes = {0};
    if (present != NULL)
        write_removal(&changes, present);
    access_write_change(&changes, ACCESS_CREATE,
                        &(struct access_entry){ACCESS_CREDENTIAL, .credential = *made});
    return call_change_access(call, &changes);
}

static bool remove_user(struct call *call, struct slice user)
{
    write_format(&call->detail, "user %.*s", SLICE_PRINT(user));
    const struct credential *present = call_catch_up(call) ? find_user(call, user) : NULL;
    if (present == NULL)
        return false;
    AUTO(writer_free) struct writer changes = {0};
    write_removal(&changes, present);
    return call_change_access(call, &changes);
}

static void get_users(struct call *call)
{
    const struct access_entries all = access_list(call->image->access, ACCESS_CREDENTIAL);
    VECTOR_FOR_EACH (entry, &all) {
        if (credential_of(call, (*entry)->credential.user) == &(*entry)->credential)
            call_add_item(call, json_text((*entry)->credential.user));
        fiber_yield_if_due(call->fiber);
    }
    call_end_items(call);
}

static bool read_wish(struct call *call, struct wish *wish)
{
    static const char *const members[] = {"username", "password", "algorithm", NULL};
    if (!call_read_body(call, JSON_OBJECT) || !call_check_members(call, call->body, members))
        return false;
    const json_t *algorithm = json_object_get(call->body, "algorithm");
    *wish = (struct wish){json_slice_at(call->body, "username"),
                          algorithm != NULL ? text_find_any_case(json_slice(algorithm), algorithms)
                                            : SCRAM_SHA_256,
                          json_slice_at(call->body, "password")};
    return true;
}

static void post_user(struct call *call)
{
    struct wish wish = {0};
    if (read_wish(call, &wish))
        (void)set_password(call, wish, true, &(struct credential){0});
}

static void put_user(struct call *call)
{
    struct wish wish = {0};
    if (!read_wish(call, &wish))
        return;
    const struct slice user = call_parameter(call, 0);
    if (wish.user.size > 0 && !slice_equal(wish.user, user)) {
        (void)call_refuse(call, 400, "The path and the body name different users.");
        return;
    }
    wish.user = user;
    (void)set_password(call, wish, false, &(struct credential){0});
}

static void delete_user(struct call *call)
{
    (void)remove_user(call, call_parameter(call, 0));
}

static json_t *describe(const struct credential *credential)
{
    return json_pack("{so si sI}", "name", json_text(credential->user), "mechanism",
                     credential->mechanism, "passwordSetAt",
                     (json_int_t)MAX(credential->set_at_ms, 0));
}

static void reply_with(struct call *call, const struct credential *credential)
{
    connect_reply(call, json_pack("{so}", "scramCredential", describe(credential)));
}

static struct wish wish_of(const struct call *call)
{
    const json_t *given = json_object_get(call->body, "scramCredential");
    return (struct wish){json_slice_at(given, "name"),
                         json_integer_value(json_object_get(given, "mechanism")),
                         json_slice_at(given, "password")};
}

static void create_credential(struct call *call)
{
    struct credential made = {0};
    if (set_password(call, wish_of(call), true, &made))
        reply_with(call, &made);
}

/* Only a verifier is kept, so no mechanism can change without the password. */
static bool apply_mask(struct call *call, struct wish *wish)
{
    const json_t *mask = json_object_get(call->body, "updateMask");
    bool has_password = json_array_size(mask) == 0;
    bool has_mechanism = has_password && wish->mechanism != 0;
    for (size_t number = 0; number < json_array_size(mask); number++) {
        const struct slice path = json_slice(json_array_get(mask, number));
        const bool is_all = slice_equal_string(path, "*");
        const bool is_password = slice_equal_string(path, "password");
        const bool is_mechanism = slice_equal_string(path, "mechanism");
        if (!is_all && !is_password && !is_mechanism && !slice_equal_string(path, "name"))
            return call_refuse(call, 400, "'%s' cannot be updated.", text_excerpt(path).text);
        has_password |= is_all || is_password;
        has_mechanism |= is_all || is_mechanism;
    }
    if (!has_password)
        return call_refuse(call, 400, "An update must include the password.");
    if (has_mechanism)
        return true;
    const struct credential *present = call_catch_up(call) ? find_user(call, wish->user) : NULL;
    if (present != NULL)
        wish->mechanism = present->mechanism;
    return present != NULL;
}

static void update_credential(struct call *call)
{
    struct wish wish = wish_of(call);
    struct credential made = {0};
    if (apply_mask(call, &wish) && set_password(call, wish, false, &made))
        reply_with(call, &made);
}

static void get_credential(struct call *call)
{
    const struct credential *found = find_user(call, json_slice_at(call->body, "name"));
    if (found != NULL)
        reply_with(call, found);
}

static void list_credentials(struct call *call)
{
    json_t *list = json_array();
    const struct access_entries all = access_list(call->image->access, ACCESS_CREDENTIAL);
    VECTOR_FOR_EACH (entry, &all) {
        json_array_append_new(list, describe(&(*entry)->credential));
        fiber_yield_if_due(call->fiber);
    }
    connect_reply(call, json_pack("{so}", "scramCredentials", list));
}

static void delete_credential(struct call *call)
{
    if (remove_user(call, json_slice_at(call->body, "name")))
        connect_reply(call, json_object());
}

static const struct field credential_message[] = {
    {1, "name", FIELD_STRING},
    {2, "mechanism", FIELD_ENUM, .names = mechanisms},
    {3, "password", FIELD_STRING},
    {4, "passwordSetAt", FIELD_TIME},
    {0},
};
static const struct field one_credential[] = {
    {1, "scramCredential", FIELD_MESSAGE, credential_message}, {0}};
static const struct field all_credentials[] = {
    {1, "scramCredentials", FIELD_MESSAGE, credential_message, true}, {0}};
static const struct field update_request[] = {
    {1, "scramCredential", FIELD_MESSAGE, credential_message}, {2, "updateMask", FIELD_MASK}, {0}};

static const struct admin_route routes[] = {
    {"GET", "/v1/security/users", get_users, RIGHT_SUPERUSER, AUDIT_READ},
    {"POST", "/v1/security/users", post_user, RIGHT_SUPERUSER, AUDIT_CREATE},
    {"PUT", "/v1/security/users/{user}", put_user, RIGHT_SUPERUSER, AUDIT_UPDATE},
    {"DELETE", "/v1/security/users/{user}", delete_user, RIGHT_SUPERUSER, AUDIT_DELETE},
    {"POST", SECURITY_SERVICE "CreateScramCredential", create_credential, RIGHT_SUPERUSER,
     AUDIT_CREATE, one_credential, one_credential},
    {"POST", SECURITY_SERVICE "GetScramCredential", get_credential, RIGHT_SUPERUSER, AUDIT_READ,
     name_message, one_credential},
    {"POST", SECURITY_SERVICE "ListScramCredentials", list_credentials, RIGHT_SUPERUSER, AUDIT_READ,
     empty_message, all_credentials},
    {"POST", SECURITY_SERVICE "UpdateScramCredential", update_credential, RIGHT_SUPERUSER,
     AUDIT_UPDATE, update_request, one_credential},
    {"POST", SECURITY_SERVICE "DeleteScramCredential", delete_credential, RIGHT_SUPERUSER,
     AUDIT_DELETE, name_message, empty_message},
};

const struct admin_routes user_routes = {routes, ARRAY_COUNT(routes)};
