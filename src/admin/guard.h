/* Who may call a route of the admin API, and what the audit log hears of it. On shard 0. */
#pragma once

#include "src/admin/call.h"
#include "src/console/receipts.h"
#include "src/console/sessions.h"

/* Zeroed memory is a fresh one. */
struct guard {
    int64_t next_report; /* of a failed login */
    struct sessions sessions;
    struct receipts receipts;
    size_t provider_call_count; /* that visitors have caused, and that have not ended */
};

/* Whether rights bind the call: under admin_api_require_auth, and in a console that has a sign-in.
 */
bool guard_is_enforced(const struct call *call);
/* Serves the call, or refuses it. */
void guard_serve(struct call *call);
/* NULL when the request has none that is good. It lasts until the next wait. */
struct session *guard_find_session(const struct call *call);
/* Logs why a login failed, at most once a second. */
void guard_report_failure(const struct call *call, const struct error *cause);
