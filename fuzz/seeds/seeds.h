/* The first inputs of the fuzz targets. Each function writes files to `directory`. */
#pragma once

#include "src/base/writer.h"

void save(const char *directory, struct slice bytes);
/* The list ends with NULL. In a seed, ' stands for " and ~ for a zero byte. */
void save_quoted(const char *directory, const char *const *seeds);

/* records.c */
void write_request_seeds(const char *directory);
void write_batch_seeds(const char *directory);

/* messages.c */
void write_message_seeds(const char *directory);

/* bucket.c */
void write_archive_seeds(const char *directory);
void write_catalog_seeds(const char *directory);
void write_reply_seeds(const char *directory);
void write_tables_seeds(const char *directory);

/* texts.c */
void write_text_seeds(const char *directory);
void write_protobuf_seeds(const char *directory);
void write_login_seeds(const char *directory);
void write_admin_seeds(const char *directory);
void write_wasm_seeds(const char *directory);

/* scripts.c */
void write_broker_seeds(const char *directory);
void write_peer_seeds(const char *directory);
void write_recovery_seeds(const char *directory);
