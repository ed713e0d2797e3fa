/* A change is a version, the verb and the kind (1 byte each), then the entry's fields in the order
 * of their struct, as varints and sized strings. */
#include "src/security/access_change.h"

#include "src/base/utf8.h"
#include "src/config/text.h"

enum {
    CHANGE_VERSION = 1
};

static void write_credential(struct writer *writer, const struct credential *credential)
{
    write_sized(writer, credential->user);
    write_varint(writer, credential->mechanism);
    write_zigzag(writer, credential->iterations);
    write_sized(writer, credential->salt);
    write_sized(writer, credential->stored_key);
    write_sized(writer, credential->server_key);
    write_zigzag(writer, credential->set_at_ms);
}

static void read_credential(struct reader *reader, struct credential *credential)
{
    credential->user = read_sized(reader);
    credential->mechanism = (enum scram_mechanism)read_varint(reader);
    credential->iterations = (int32_t)read_zigzag(reader);
    credential->salt = read_sized(reader);
    credential->stored_key = read_sized(reader);
    credential->server_key = read_sized(reader);
    credential->set_at_ms = read_zigzag(reader);
}

static void write_acl(struct writer *writer, const struct acl *acl)
{
    write_varint(writer, acl->type);
    write_varint(writer, acl->pattern);
    write_sized(writer, acl->name);
    write_sized(writer, acl->principal);
    write_sized(writer, acl->host);
    write_varint(writer, acl->operation);
    write_varint(writer, acl->permission);
}

static void read_acl(struct reader *reader, struct acl *acl)
{
    acl->type = (enum resource_type)read_varint(reader);
    acl->pattern = (enum pattern_type)read_varint(reader);
    acl->name = read_sized(reader);
    acl->principal = read_sized(reader);
    acl->host = read_sized(reader);
    acl->operation = (enum acl_operation)read_varint(reader);
    acl->permission = (enum permission)read_varint(reader);
}

void access_write_change(struct writer *changes, enum access_verb verb,
                         const struct access_entry *entry)
{
    write_u8(changes, CHANGE_VERSION);
    write_u8(changes, (uint8_t)verb);
    write_u8(changes, (uint8_t)entry->kind);
    switch (entry->kind) {
    case ACCESS_CREDENTIAL:
        write_credential(changes, &entry->credential);
        break;
    case ACCESS_ACL:
        write_acl(changes, &entry->acl);
        break;
    case ACCESS_ROLE:
        write_sized(changes, entry->role);
        break;
    case ACCESS_MEMBER:
        write_sized(changes, entry->membership.member);
        write_sized(changes, entry->membership.role);
        break;
    }
}

enum status access_read_change(struct reader *reader, enum access_verb *verb,
                               struct access_entry *entry, struct error *error)
{
    const uint8_t version = read_u8(reader);
    if (version != CHANGE_VERSION)
        return FAIL(error, STATUS_UNSUPPORTED,
                    "users and ACLs have format %u and this weir reads %d", version,
                    CHANGE_VERSION);
    *verb = read_u8(reader);
    *entry = (struct access_entry){read_u8(reader)};
    switch (entry->kind) {
    case ACCESS_CREDENTIAL:
        read_credential(reader, &entry->credential);
        break;
    case ACCESS_ACL:
        read_acl(reader, &entry->acl);
        break;
    case ACCESS_ROLE:
        entry->role = read_sized(reader);
        break;
    case ACCESS_MEMBER:
        entry->membership.member = read_sized(reader);
        entry->membership.role = read_sized(reader);
        break;
    default:
        reader_fail(reader);
    }
    if (reader->failed || *verb < ACCESS_PUT || *verb > ACCESS_REMOVE_EXISTING)
        return FAIL(error, STATUS_CORRUPT, "a change to users or ACLs is malformed");
    return STATUS_OK;
}

enum status access_check_name(struct slice name, const char *what, struct error *error)
{
    if (name.size == 0 || name.size > ACCESS_NAME_MAX)
        return FAIL(error, STATUS_INVALID, "A %s's name has from 1 to %d bytes.", what,
                    ACCESS_NAME_MAX);
    if (slice_equal_string(name, "*"))
        return FAIL(error, STATUS_INVALID, "No %s can be named *, which stands for everyone.",
                    what);
    if (!utf8_is_printable(name))
        return FAIL(error, STATUS_INVALID, "A %s's name is UTF-8 without control characters.",
                    what);
    return STATUS_OK;
}

enum status access_check_iterations(int32_t iterations, struct error *error)
{
    if (iterations < SCRAM_ITERATIONS_MIN || iterations > SCRAM_ITERATIONS_MAX)
        return FAIL(error, STATUS_INVALID, "SCRAM takes from %d to %d iterations, not %d.",
                    SCRAM_ITERATIONS_MIN, SCRAM_ITERATIONS_MAX, iterations);
    return STATUS_OK;
}

static enum status check_credential(const struct credential *credential, struct error *error)
{
    TRY(access_check_name(credential->user, "user", error));
    if (credential->mechanism != SCRAM_SHA_256 && credential->mechanism != SCRAM_SHA_512)
        return FAIL(error, STATUS_INVALID, "The SCRAM mechanism is unknown.");
    TRY(access_check_iterations(credential->iterations, error));
    if (credential->salt.size == 0 || credential->salt.size > SCRAM_SALT_MAX)
        return FAIL(error, STATUS_INVALID, "A salt has from 1 to %d bytes.", SCRAM_SALT_MAX);
    if (credential->stored_key.size != scram_key_size(credential->mechanism) ||
        credential->server_key.size != credential->stored_key.size)
        return FAIL(error, STATUS_INVALID, "A key has the wrong size for its mechanism.");
    return STATUS_OK;
}

static enum status check_member(struct slice member, struct error *error)
{
    if (text_remove_prefix(&member, USER_PREFIX))
        return access_check_name(member, "user", error);
    if (text_remove_prefix(&member, GROUP_PREFIX))
        return access_check_name(member, "group", error);
    return FAIL(error, STATUS_INVALID, "A role's member is a user or a group.");
}

enum status access_check_entry(const struct access_entry *entry, struct error *error)
{
    if (entry->kind == ACCESS_CREDENTIAL)
        return check_credential(&entry->credential, error);
    if (entry->kind == ACCESS_ACL)
        return acl_check(&entry->acl, error);
    if (entry->kind == ACCESS_ROLE)
        return access_check_name(entry->role, "role", error);
    return check_member(entry->membership.member, error);
}
