/* One command with its arguments. What it allocates may stay until the process ends. */
#pragma once

#include "src/base/arena.h"
#include "src/base/json.h"
#include "src/cli/remote/remote.h"
#include "src/config/endpoint.h"
#include "src/config/text.h"

struct flag {
    const char *name;
    char letter;       /* 0 for none */
    const char *value; /* what the help calls it; NULL for a switch; [=VALUE] if it is optional */
    const char *help;
};

#define FLAGS(...) ((const struct flag[]){__VA_ARGS__, {0}})

struct invocation;

struct verb {
    const char *words; /* such as "topic create" */
    /* One word for each, in brackets if it is optional, and with dots if it repeats. */
    const char *operands;
    const char *summary;
    const char *example; /* what follows the words */
    void (*run)(struct invocation *invocation);
    const struct flag *flags; /* may be NULL */
    bool passes_flags_on;     /* all that follows its first operand is an operand */
};

/* Each ends with one that has no words. */
extern const struct verb topic_verbs[], produce_verbs[], consume_verbs[], group_verbs[],
    cluster_verbs[], config_verbs[], partition_verbs[], quota_verbs[], transaction_verbs[],
    profile_verbs[], recovery_verbs[], iotune_verbs[], debug_verbs[], bundle_verbs[],
    storage_verbs[], bucket_verbs[], user_verbs[], acl_verbs[], role_verbs[], schema_verbs[],
    subject_verbs[], registry_setting_verbs[], shadow_link_verbs[], shadow_switch_verbs[],
    shadow_tail_verbs[], project_verbs[], transform_verbs[], connect_verbs[];

/* Those that speak HTTP. */
enum service {
    SERVICE_ADMIN,
    SERVICE_REGISTRY,
    SERVICE_COUNT,
};

struct given_flag {
    const struct flag *flag;
    struct slice value;
};

struct invocation {
    const struct verb *verb;
    VECTOR(struct slice) operands; /* like the flags' values, each followed by a zero byte */
    VECTOR(struct given_flag) flags;
    struct arena arena;
    bool wants_json;
    int64_t timeout;
    bool has_failed; /* for one of several things; the rest went on */
    /* What stream.c and profiles.c have read so far. */
    struct wire_tls *broker_tls;
    struct wire_tls *service_tls[SERVICE_COUNT];
    json_t *profiles;
};

extern const struct flag common_flags[];

/* Each ends the process with a message: the first with EXIT_FAILED, the other with EXIT_USAGE. */
PRINTF_LIKE(1) _Noreturn void give_up(const char *format, ...);
PRINTF_LIKE(2)
_Noreturn void refuse_usage(const struct invocation *invocation, const char *format, ...);
/* "; did you mean 'NAME'?", or nothing. */
const char *advice(struct invocation *invocation, struct suggestion suggestion);

void invocation_parse(struct invocation *invocation, int count, char **arguments);
/* The last that was given, or a null slice. */
struct slice flag_text(const struct invocation *invocation, const char *name);
bool flag_is_given(const struct invocation *invocation, const char *name);
int64_t flag_number(const struct invocation *invocation, const char *name, int64_t fallback,
                    int64_t minimum, int64_t maximum);

struct slices {
    struct slice *items;
    size_t count;
};

/* All that were given. With a separator other than 0, each is a list. */
struct slices flag_texts(struct invocation *invocation, const char *name, char separator);
/* `what` names it in the refusal. */
int64_t parse_number(const struct invocation *invocation, struct slice text, const char *what,
                     int64_t minimum, int64_t maximum);

/* A JSON string. Refuses what is not UTF-8, without repeating it. */
json_t *exact_text(const struct invocation *invocation, struct slice text, const char *what);

struct pair {
    struct slice key;
    struct slice value;
};

struct pair parse_pair(const struct invocation *invocation, struct slice text, char separator);

/* profiles.c: by -X, else the environment, else a profile. Without any, an option is null and an
 * address is this machine's. A zero byte follows an option's text. */
struct slice find_option(struct invocation *invocation, const char *key);
bool find_switch(struct invocation *invocation, const char *key, bool fallback);
/* False for a profile that lacks them, where the next two give up. */
bool knows_addresses(struct invocation *invocation, const char *key);
struct endpoint_vector find_brokers(struct invocation *invocation);
struct endpoint_vector find_hosts(struct invocation *invocation, enum service service);
