/* The imports of redpanda_schema_registry. A guest asks for an answer's size and then for the
 * answer, so the answer is kept in between: the latest version cannot change under it. */
#include "src/wasm/internal.h"

enum {
    REFUSED = -2,
    QUERY_MAX_SIZE = 1 << 20,
};

struct wish {
    enum schema_question question;
    int32_t number;
    struct slice subject;
    struct slice definition;
};

static bool is_answered(const struct schema_query *query, const struct wish *wish)
{
    return query->is_answered && query->question == wish->question &&
           query->number == wish->number &&
           slice_equal(writer_slice(&query->subject), wish->subject) &&
           slice_equal(writer_slice(&query->definition), wish->definition);
}

/* Unless it waits, the result is the answer's size, or REFUSED. */
static enum call_outcome ask(struct guest_call *call, struct wish wish)
{
    struct schema_query *query = &call->guest->query;
    if (wish.subject.size + wish.definition.size > QUERY_MAX_SIZE)
        return call_return(call, REFUSED);
    if (is_answered(query, &wish)) {
        query->is_answered = false;
        return call_return(call, query->answer.size > 0 ? (int32_t)query->answer.size : REFUSED);
    }
    query->question = wish.question;
    query->number = wish.number;
    query->is_answered = false;
    query->subject.size = query->definition.size = query->answer.size = 0;
    write_bytes(&query->subject, wish.subject);
    write_bytes(&query->definition, wish.definition);
    return call_wait(call, NEEDS_SCHEMA);
}

static enum call_outcome tell_size(struct guest_call *call, struct wish wish, uint32_t address)
{
    const enum call_outcome outcome = ask(call, wish);
    if (outcome != CALL_RETURNS || call->result < 0)
        return outcome;
    call->guest->query.is_answered = true;
    call_put_number(call, address, 4, (uint64_t)call->result);
    return call_return(call, 0);
}

static enum call_outcome tell(struct guest_call *call, struct wish wish, uint32_t address,
                              uint32_t capacity)
{
    const enum call_outcome outcome = ask(call, wish);
    if (outcome != CALL_RETURNS || call->result < 0)
        return outcome;
    if ((uint32_t)call->result > capacity)
        return call_return(call, REFUSED);
    call_put(call, address, writer_slice(&call->guest->query.answer));
    return CALL_RETURNS;
}

static struct wish by_id(const struct guest_call *call)
{
    return (struct wish){ASK_SCHEMA_BY_ID, (int32_t)call->arguments[0]};
}

static struct wish by_subject(struct guest_call *call)
{
    return (struct wish){ASK_SUBJECT_SCHEMA, (int32_t)call->arguments[2],
                         call_view(call, call->arguments[0], call->arguments[1])};
}

static enum call_outcome get_schema_definition_len(struct guest_call *call)
{
    return tell_size(call, by_id(call), call->arguments[1]);
}

static enum call_outcome get_schema_definition(struct guest_call *call)
{
    return tell(call, by_id(call), call->arguments[1], call->arguments[2]);
}

static enum call_outcome get_subject_schema_len(struct guest_call *call)
{
    return tell_size(call, by_subject(call), call->arguments[3]);
}

static enum call_outcome get_subject_schema(struct guest_call *call)
{
    return tell(call, by_subject(call), call->arguments[3], call->arguments[4]);
}

static enum call_outcome create_subject_schema(struct guest_call *call)
{
    const struct wish wish = {ASK_TO_REGISTER, 0,
                              call_view(call, call->arguments[0], call->arguments[1]),
                              call_view(call, call->arguments[2], call->arguments[3])};
    const enum call_outcome outcome = tell(call, wish, call->arguments[4], sizeof(int32_t));
    call->result = MIN(call->result, 0);
    return outcome;
}

static const struct host_function functions[] = {
    {"check_abi_version_0", "", serve_marker, .is_brief = true},
    {"get_schema_definition_len", "ii:i", get_schema_definition_len},
    {"get_schema_definition", "iii:i", get_schema_definition},
    {"get_subject_schema_len", "iiii:i", get_subject_schema_len},
    {"get_subject_schema", "iiiii:i", get_subject_schema},
    {"create_subject_schema", "iiiii:i", create_subject_schema},
};

const struct host_module registry_functions = {"redpanda_schema_registry", functions,
                                               ARRAY_COUNT(functions)};
