/* The routes for roles and their members. */
#include "src/admin/connect.h"
#include "src/admin/membership.h"
#include "src/config/text.h"

static json_t *describe_member(struct slice member)
{
    const bool is_group = member_is_group(&member);
    return json_pack("{so ss}", "name", json_text(member), "principal_type",
                     is_group ? "Group" : "User");
}

static json_t *describe_members(struct members members, json_t *(*describe)(struct slice member))
{
    json_t *list = json_array();
    VECTOR_FOR_EACH (member, &members)
        json_array_append_new(list, describe(*member));
    return list;
}

static bool add_typed(struct call *call, struct members *members, struct slice type,
                      struct slice name)
{
    const bool is_group = slice_equal_string(type, "Group");
    if (!is_group && type.size > 0 && !slice_equal_string(type, "User"))
        return call_refuse(call, 400, "principal_type is User or Group.");
    return members_add(call, members, is_group, name);
}

static void get_roles(struct call *call)
{
    const struct slice prefix = call_query(call, "filter");
    const struct slice name = call_query(call, "principal");
    struct slice member = SLICE_NULL;
    if (name.size > 0 &&
        !add_typed(call, &(struct members){&member}, call_query(call, "principal_type"), name))
        return;
    const struct access *access = call->image->access;
    const struct access_entries found = name.size > 0 ? access_find(access, ACCESS_MEMBER, member)
                                                      : access_list(access, ACCESS_ROLE);
    json_t *roles = json_array();
    VECTOR_FOR_EACH (entry, &found) {
        const struct slice role = name.size > 0 ? (*entry)->membership.role : (*entry)->role;
        if (slice_has_prefix(role, prefix))
            json_array_append_new(roles, json_pack("{so}", "name", json_text(role)));
        fiber_yield_if_due(call->fiber);
    }
    call_reply(call, json_pack("{so}", "roles", roles));
}

static void post_role(struct call *call)
{
    static const char *const known[] = {"role", NULL};
    if (!call_read_body(call, JSON_OBJECT) || !call_check_members(call, call->body, known))
        return;
    struct role_change change = {json_slice_at(call->body, "role"), .creates = true};
    if (role_change(call, &change))
        call_reply(call, json_pack("{so}", "role", json_text(change.role)));
}

static void get_role(struct call *call)
{
    const struct slice role = call_parameter(call, 0);
    if (role_find(call, role))
        call_reply(call, json_pack("{so so}", "name", json_text(role), "members",
                                   describe_members(role_members(call, role), describe_member)));
}

static void delete_role(struct call *call)
{
    bool deletes_acls = false;
    if (call_read_flag(call, "delete_acls", &deletes_acls))
        (void)role_delete(call, call_parameter(call, 0), deletes_acls);
}

static void get_members(struct call *call)
{
    const struct slice role = call_parameter(call, 0);
    if (role_find(call, role))
        call_reply(call, json_pack("{so}", "members",
                                   describe_members(role_members(call, role), describe_member)));
}

static bool read_members(struct call *call, const char *name, struct members *members)
{
    static const char *const known[] = {"name", "principal_type", NULL};
    const json_t *list = json_object_get(call->body, name);
    if (list != NULL && !json_is_null(list) && !json_is_array(list))
        return call_refuse(call, 400, "\"%s\" must be an array.", name);
    members->items = ARENA_ARRAY(&call->arena, struct slice, json_array_size(list));
    for (size_t number = 0; number < json_array_size(list); number++) {
        json_t *member = json_array_get(list, number);
        if (!call_check_members(call, member, known) ||
            !add_typed(call, members, json_slice_at(member, "principal_type"),
                       json_slice_at(member, "name")))
            return false;
    }
    return true;
}

static void post_members(struct call *call)
{
    static const char *const known[] = {"add", "remove", NULL};
    struct role_change change = {call_parameter(call, 0)};
    if (call_read_flag(call, "create", &change.may_create) && call_read_body(call, JSON_OBJECT) &&
        call_check_members(call, call->body, known) && read_members(call, "add", &change.added) &&
        read_members(call, "remove", &change.removed) && role_change(call, &change))
        call_reply(call, json_pack("{so so so}", "role", json_text(change.role), "added",
                                   describe_members(change.added, describe_member), "removed",
                                   describe_members(change.removed, describe_member)));
}

static json_t *member_to_message(struct slice member)
{
    const bool is_group = member_is_group(&member);
    return json_pack("{s{so}}", is_group ? "group" : "user", "name", json_text(member));
}

static bool members_from_message(struct call *call, const json_t *message, struct members *members)
{
    const json_t *list = json_object_get(message, "members");
    members->items = ARENA_ARRAY(&call->arena, struct slice, json_array_size(list));
    for (size_t number = 0; number < json_array_size(list); number++) {
        const json_t *user = json_object_get(json_array_get(list, number), "user");
        const json_t *group = json_object_get(json_array_get(list, number), "group");
        if ((user == NULL) == (group == NULL))
            return call_refuse(call, 400, "A member is either a user or a group.");
        if (!members_add(call, members, group != NULL, json_slice_at(user ?: group, "name")))
            return false;
    }
    return true;
}

static void reply_with_role(struct call *call, struct slice role)
{
    connect_reply(call, json_pack("{s{so so}}", "role", "name", json_text(role), "members",
                                  describe_members(role_members(call, role), member_to_message)));
}

static void create_role(struct call *call)
{
    const json_t *role = json_object_get(call->body, "role");
    struct role_change change = {json_slice_at(role, "name"), .creates = true};
    if (members_from_message(call, role, &change.added) && role_change(call, &change))
        reply_with_role(call, change.role);
}

static void describe_role(struct call *call)
{
    const struct slice role = json_slice_at(call->body, "name");
    if (role_find(call, role))
        reply_with_role(call, role);
}

static void list_roles(struct call *call)
{
    const struct access_entries roles = access_list(call->image->access, ACCESS_ROLE);
    const struct access_entries members = access_list(call->image->access, ACCESS_MEMBER);
    json_t *list = json_array();
    VECTOR_FOR_EACH (entry, &roles) {
        json_array_append_new(list,
                              json_pack("{so s[]}", "name", json_text((*entry)->role), "members"));
        fiber_yield_if_due(call->fiber);
    }
    VECTOR_FOR_EACH (entry, &members) {
        const struct membership *own = &(*entry)->membership;
        const size_t place =
            VECTOR_COUNT_WHILE(&roles, role, slice_compare((*role)->role, own->role) < 0);
        json_array_append_new(json_object_get(json_array_get(list, place), "members"),
                              member_to_message(own->member));
        fiber_yield_if_due(call->fiber);
    }
    connect_reply(call, json_pack("{so}", "roles", list));
}

static void change_members(struct call *call, bool adds)
{
    struct role_change change = {json_slice_at(call->body, "roleName")};
    if (members_from_message(call, call->body, adds ? &change.added : &change.removed) &&
        role_change(call, &change))
        reply_with_role(call, change.role);
}

static void add_members(struct call *call)
{
    change_members(call, true);
}

static void remove_members(struct call *call)
{
    change_members(call, false);
}

static void remove_role(struct call *call)
{
    if (role_delete(call, json_slice_at(call->body, "name"),
                    json_is_true(json_object_get(call->body, "deleteAcls"))))
        connect_reply(call, json_object());
}

static const struct field member_message[] = {
    {1, "user", FIELD_MESSAGE, name_message}, {2, "group", FIELD_MESSAGE, name_message}, {0}};
static const struct field role_message[] = {
    {1, "name", FIELD_STRING}, {2, "members", FIELD_MESSAGE, member_message, true}, {0}};
static const struct field one_role[] = {{1, "role", FIELD_MESSAGE, role_message}, {0}};
static const struct field all_roles[] = {{1, "roles", FIELD_MESSAGE, role_message, true}, {0}};
static const struct field members_request[] = {
    {1, "roleName", FIELD_STRING}, {2, "members", FIELD_MESSAGE, member_message, true}, {0}};
static const struct field deletion_request[] = {
    {1, "name", FIELD_STRING}, {2, "deleteAcls", FIELD_BOOLEAN}, {0}};

static const struct admin_route routes[] = {
    {"GET", "/v1/security/roles", get_roles, RIGHT_SUPERUSER, AUDIT_READ},
    {"POST", "/v1/security/roles", post_role, RIGHT_SUPERUSER, AUDIT_CREATE},
    {"GET", "/v1/security/roles/{role}", get_role, RIGHT_SUPERUSER, AUDIT_READ},
    {"DELETE", "/v1/security/roles/{role}", delete_role, RIGHT_SUPERUSER, AUDIT_DELETE},
    {"GET", "/v1/security/roles/{role}/members", get_members, RIGHT_SUPERUSER, AUDIT_READ},
    {"POST", "/v1/security/roles/{role}/members", post_members, RIGHT_SUPERUSER, AUDIT_UPDATE},
    {"POST", SECURITY_SERVICE "CreateRole", create_role, RIGHT_SUPERUSER, AUDIT_CREATE, one_role,
     one_role},
    {"POST", SECURITY_SERVICE "GetRole", describe_role, RIGHT_SUPERUSER, AUDIT_READ, name_message,
     one_role},
    {"POST", SECURITY_SERVICE "ListRoles", list_roles, RIGHT_SUPERUSER, AUDIT_READ, empty_message,
     all_roles},
    {"POST", SECURITY_SERVICE "AddRoleMembers", add_members, RIGHT_SUPERUSER, AUDIT_UPDATE,
     members_request, one_role},
    {"POST", SECURITY_SERVICE "RemoveRoleMembers", remove_members, RIGHT_SUPERUSER, AUDIT_UPDATE,
     members_request, one_role},
    {"POST", SECURITY_SERVICE "DeleteRole", remove_role, RIGHT_SUPERUSER, AUDIT_DELETE,
     deletion_request, empty_message},
};

const struct admin_routes role_routes = {routes, ARRAY_COUNT(routes)};
