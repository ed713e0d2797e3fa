/* weir security role. */
#include "src/cli/remote/acl_flags.h"
#include "src/cli/remote/acls.h"
#include "src/cli/remote/admin.h"

#define ROLES "/v1/security/roles"

static json_t *name_of(const struct invocation *invocation)
{
    return exact_text(invocation, invocation->operands.items[0], "ROLE");
}

static const char *escaped_name(struct invocation *invocation)
{
    return url_escape(invocation, invocation->operands.items[0]);
}

/* Takes the object. */
static json_t *member_of(json_t *object, const char *name)
{
    json_t *member = json_incref(json_object_get(object, name));
    json_decref(object);
    return member;
}

static void create(struct invocation *invocation)
{
    json_decref(
        admin_call(invocation, "POST", json_pack("{so}", "role", name_of(invocation)), ROLES));
    output(invocation, json_pack("[{so ss}]", "role", name_of(invocation), "status", "OK"));
}

/* Those of --principal and --group, as the admin API has members. */
static json_t *read_members(struct invocation *invocation)
{
    const struct slices lists[] = {flag_principals(invocation, "principal", USER_PREFIX),
                                   flag_principals(invocation, "group", GROUP_PREFIX)};
    json_t *members = json_array();
    for (size_t number = 0; number < ARRAY_COUNT(lists); number++) {
        VECTOR_FOR_EACH (name, &lists[number]) {
            const bool is_group = text_remove_prefix(name, GROUP_PREFIX);
            if (!is_group && !text_remove_prefix(name, USER_PREFIX))
                refuse_usage(invocation, "a role's members are users and groups, not roles");
            json_array_append_new(
                members, json_pack("{so ss}", "name", exact_text(invocation, *name, "a member"),
                                   "principal_type", is_group ? "Group" : "User"));
        }
    }
    return members;
}

static void list(struct invocation *invocation)
{
    json_t *members = read_members(invocation);
    if (json_array_size(members) > 1)
        refuse_usage(invocation, "this takes one --principal or --group");
    const json_t *member = json_array_get(members, 0);
    json_t *reply =
        admin_call(invocation, "GET", NULL, ROLES "?filter=%s&principal=%s&principal_type=%s",
                   url_escape(invocation, flag_text(invocation, "prefix")),
                   url_escape(invocation, json_slice_at(member, "name")),
                   url_escape(invocation, json_slice_at(member, "principal_type")));
    json_decref(members);
    output(invocation, output_sorted(member_of(reply, "roles")));
}

static void describe(struct invocation *invocation)
{
    json_t *role = admin_call(invocation, "GET", NULL, ROLES "/%s", escaped_name(invocation));
    const struct slice principal = arena_format(&invocation->arena, ROLE_PREFIX "%.*s",
                                                SLICE_PRINT(invocation->operands.items[0]));
    json_object_set_new(role, "acls", acls_of_principal(invocation, principal));
    output(invocation, role);
}

/* ACLs that stayed would pass to a new role of the same name. */
static void delete(struct invocation *invocation)
{
    describe(invocation);
    output_confirm(invocation, "This role and its ACLs will be deleted.");
    (void)admin_call(invocation, "DELETE", NULL, ROLES "/%s?delete_acls=true",
                     escaped_name(invocation));
}

static void change_members(struct invocation *invocation, const char *how)
{
    json_t *members = read_members(invocation);
    if (json_array_size(members) == 0)
        refuse_usage(invocation, "this needs --principal or --group");
    output(invocation, admin_call(invocation, "POST", json_pack("{so}", how, members),
                                  ROLES "/%s/members", escaped_name(invocation)));
}

static void assign(struct invocation *invocation)
{
    change_members(invocation, "add");
}

static void unassign(struct invocation *invocation)
{
    change_members(invocation, "remove");
}

static const struct flag member_flags[] = {
    {"principal", 0, "NAME,...", "a user, or Group:NAME"},
    {"group", 0, "NAME,...", "a group of the identity provider"},
    {0},
};

const struct verb role_verbs[] = {
    {"security role create", "ROLE", "Creates a role, to which acl create gives rights.", "readers",
     create},
    {"security role list", "", "Lists the roles.", "--principal billing", list,
     FLAGS({"prefix", 0, "TEXT", "only those whose names begin so"},
           {"principal", 0, "NAME", "only those of this user"},
           {"group", 0, "NAME", "only those of this group"})},
    {"security role describe", "ROLE", "Shows a role's members and ACLs.", "readers", describe},
    {"security role assign", "ROLE", "Adds members to a role.",
     "readers --principal billing --group analysts", assign, member_flags},
    {"security role unassign", "ROLE", "Removes members from a role.",
     "readers --principal billing", unassign, member_flags},
    {"security role delete", "ROLE", "Deletes a role and its ACLs.", "readers", delete,
     FLAGS({"no-confirm", 0, NULL, "does not ask"})},
    {0},
};
