/* The proxy's replies that have records. A harvest's format is an enum embedding. */
#pragma once

#include "src/client/reading.h"
#include "src/proxy/embedding.h"
#include "src/proxy/exchange.h"

/* Confluent's codes. */
enum proxy_error {
    PROXY_BAD_REQUEST = 40002,
    PROXY_FORBIDDEN = 40301,
    PROXY_NO_TOPIC = 40401,
    PROXY_NO_PARTITION = 40402,
    PROXY_NO_CONSUMER = 40403,
    PROXY_WRONG_FORMAT = 40601,
    PROXY_NOT_JSON = 40801,
    PROXY_CONSUMER_EXISTS = 40902,
    PROXY_ILLEGAL_STATE = 40903,
    PROXY_BAD_CONSUMER = 42204,
    PROXY_KAFKA_ERROR = 50002,
    PROXY_RETRIABLE_ERROR = 50003,
};

static inline struct relay relay_of(struct exchange *exchange)
{
    return (struct relay){exchange->fiber, exchange->services->cluster, &exchange->caller,
                          &exchange->arena};
}

/* Always false. */
bool exchange_refuse_for(struct exchange *exchange, enum kafka_error error);

MUST_USE bool isolation_parse(struct slice text, bool *reads_committed);
/* True too when Accept names no format of records. */
bool exchange_accepts(const struct exchange *exchange, enum embedding embedding);
/* Begins the reply, with the query's timeout and max_bytes. False once it has refused. */
MUST_USE bool harvest_begin(struct exchange *exchange, int64_t usual_timeout_ms,
                            struct harvest *harvest);
bool harvest_goes_on(const struct exchange *exchange, const struct harvest *harvest);
/* `error` counts only where there is no record. */
void harvest_end(struct exchange *exchange, const struct harvest *harvest, enum kafka_error error);
