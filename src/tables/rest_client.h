/* A request to a REST catalog, with its login, tried until it has an answer. */
#pragma once

#include "src/tables/internal.h"

struct catalog_request {
    const char *method;
    const char *path; /* escaped, from "namespaces" on */
    struct fields query;
    const json_t *body;
    size_t expected_size; /* of the reply, where that may be long */
    bool is_sent_once;    /* where it could do harm a second time */

    int64_t status;
    json_t *reply; /* of a success; NULL where that is empty, or was too long to take */
    size_t reply_size;
};

void catalog_request_free(struct catalog_request *request);

/* Learns the catalog's configuration, unless it is known. */
MUST_USE enum status catalog_connect(struct table_call *call);
/* STATUS_NOT_FOUND and STATUS_EXISTS are the catalog's 404 and 409, and STATUS_INVALID its refusal
 * of the request as such. */
MUST_USE enum status catalog_ask(struct table_call *call, struct catalog_request *request);
