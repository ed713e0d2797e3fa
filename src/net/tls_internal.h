/* A context and a TLS channel from the inside. */
#pragma once

#include "src/net/tls_context.h"
#include "src/net/tls_engine.h"

struct tls_files;

/* The part of a context that one shard alone uses. */
struct tls_share {
    struct tls_credentials *credentials;
    uint64_t generation; /* rises with each reload */
    size_t place_count;  /* of handshakes that hold the library's memory */
    struct list waiting_for_place;
    struct list waiting_for_worker;
    bool has_worker;
};

struct tls_context {
    const struct tls_engine *engine;
    struct tls_listener listener;
    const _Atomic(enum tls_version) *min_version;
    struct tls_share *shares;

    /* For one that tls_client_create made; else NULL. */
    const char *host;
    bool hides_host;
    _Atomic(enum tls_version) own_min_version;

    /* On shard 0. */
    struct tls_dates dates;
    uint64_t tried_fingerprint; /* of the files as last loaded or refused */
    bool has_warned_of_expiry;
    bool has_warned_of_revocations;
};

/* One way of a channel: the caller's operation, and the socket's that serves it. */
struct tls_flow {
    struct io_operation *asked; /* until its `done` runs */
    bool is_cancelled;
    bool is_finished;

    struct io_operation transfer;
    struct iovec vector;
    bool is_moving;
    bool has_ended; /* and then `transfer.result` says how */
    /* Sealed bytes. An empty buffer is freed, unless a transfer holds it. */
    uint8_t *buffer;
    struct slice pending;
};

enum tls_stage {
    STAGE_HANDSHAKE,
    STAGE_OPEN,
    STAGE_FAILED,
    STAGE_CLOSING,
};

/* While the caller has no operation in flight, it has no transfer, job, task, timer or place in a
 * list either, so that it can pass to another shard. */
struct tls_session {
    struct tls_context *context;
    struct shard *shard; /* of the latest operation */
    int handle;
    bool is_client;
    enum tls_stage stage;
    struct tls_link *link; /* NULL until the first step of the handshake */
    uint64_t generation;   /* of the revocation lists that the peer has passed */
    const char *failure;
    struct tls_flow in;
    struct tls_flow out;
    size_t sealed_size; /* of the plaintext that `out` is sending */
    bool is_idle;
    struct task resumption;
    struct timer timer;

    /* For the handshake. While `is_working`, the worker owns the link and the pipe. */
    enum tls_progress progress;
    bool has_place;
    bool is_working;
    struct link waiting;
    struct io_operation job;
    struct tls_pipe pipe;
};

static inline struct tls_share *session_share(const struct tls_session *session)
{
    return &session->context->shares[session->shard->index];
}

static inline bool flow_is_asked(const struct tls_flow *flow)
{
    return flow->asked != NULL && !flow->is_finished;
}

/* tls_session.c */
struct tls_session *session_create(int handle, struct tls_context *context, bool is_client);
void session_submit(struct shard *shard, struct tls_session *session,
                    struct io_operation *operation);
void session_cancel(struct tls_session *session, const struct io_operation *operation);
/* After an event: does what has become possible and completes operations, which may end it. */
void session_resume(struct tls_session *session);
/* `cause` lasts as long as the session. It is NULL for a peer that merely left. */
void session_fail(struct tls_session *session, const char *cause);
void session_receive_sealed(struct tls_session *session, size_t size);
void session_send_sealed(struct tls_session *session);
void flow_finish(struct tls_flow *flow, int64_t result);
void flow_set_pending(struct tls_flow *flow, struct slice pending);
void flow_hurry(const struct tls_session *session, struct tls_flow *flow);

/* tls_context.c: parses the files on a worker thread. On failure they have the error. */
MUST_USE enum status tls_parse(struct fiber *fiber, const struct tls_engine *engine,
                               struct tls_files *files, struct tls_credentials **credentials,
                               struct tls_dates *dates);

/* tls_handshake.c */
void handshake_advance(struct tls_session *session);

/* tls_files.c */
struct tls_files {
    struct tls_file items[TLS_FILE_KINDS];
    /* Differs for other contents, and for another reason why they cannot be read. */
    uint64_t fingerprint;
    enum status status;
    struct error error;
};

void tls_files_read(struct fiber *fiber, const struct tls_setting *setting,
                    struct tls_files *files);
/* Reads the file at its path into its text, which the caller frees. */
MUST_USE enum status tls_file_read(struct fiber *fiber, struct tls_file *file, struct error *error);
void tls_files_free(struct tls_files *files);
