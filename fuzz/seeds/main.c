/* Usage: write_seeds TARGET DIRECTORY. Writes the first inputs of that target. */
#include <stdio.h>

#include "fuzz/quoted_input.h"
#include "fuzz/seeds/seeds.h"
#include "src/base/check.h"

void save(const char *directory, struct slice bytes)
{
    static int count;
    AUTO(writer_free) struct writer path = {0};
    write_format(&path, "%s/seed-%d", directory, count++);
    FILE *file = fopen((const char *)path.data, "wb");
    CHECK(file != NULL);
    CHECK(fwrite(bytes.data, 1, bytes.size, file) == bytes.size);
    CHECK(fclose(file) == 0);
}

void save_quoted(const char *directory, const char *const *seeds)
{
    for (; *seeds != NULL; seeds++) {
        AUTO(writer_free) struct writer seed = {0};
        for (const char *at = *seeds; *at != '\0'; at++)
            write_u8(&seed, *at == '\'' ? '"' : *at == '~' ? 0 : (uint8_t)*at);
        save(directory, writer_slice(&seed));
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*write)(const char *directory);
        const char *const *quoted;
    } targets[] = {
        {"request", write_request_seeds},   {"batch", write_batch_seeds},
        {"message", write_message_seeds},   {"text", write_text_seeds},
        {"broker", write_broker_seeds},     {"peer", write_peer_seeds},
        {"recovery", write_recovery_seeds}, {"admin", write_admin_seeds},
        {"reply", write_reply_seeds},       {"catalog", write_catalog_seeds},
        {"archive", write_archive_seeds},   {"login", write_login_seeds},
        {"avro", NULL, avro_seeds},         {"jsonschema", NULL, jsonschema_seeds},
        {"gateway", NULL, gateway_seeds},   {"protobuf", write_protobuf_seeds},
        {"rows", NULL, rows_seeds},         {"tables", write_tables_seeds},
        {"wasm", write_wasm_seeds},
    };
    for (size_t number = 0; number < ARRAY_COUNT(targets) && count == 3; number++) {
        if (strcmp(arguments[1], targets[number].name) == 0) {
            if (targets[number].write != NULL)
                targets[number].write(arguments[2]);
            else
                save_quoted(arguments[2], targets[number].quoted);
            return 0;
        }
    }
    (void)fputs("usage: write_seeds TARGET DIRECTORY\n", stderr);
    return 2;
}
