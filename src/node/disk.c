/* Opens the node's stores, and starts anew where they are beyond repair and peers have the data. */
#include "src/node/internal.h"
#include "src/reactor/probe.h"

static void report_disk_failure(void *context, struct shard *shard, enum status status,
                                const char *cause)
{
    struct error error;
    error_set(&error, "%s; nothing that was flushed is lost: %s, then start weir again", cause,
              status == STATUS_NO_SPACE ? "make room" : "mend the disk");
    node_report_distress(context, shard, error.message);
}

static struct store_settings settings_of(struct node *node)
{
    const struct config *config = node->config;
    const bool wants_direct_io = config_boolean(config, PROPERTY_WEIR_DIRECT_IO);
    if (wants_direct_io && !node->directory.direct_io)
        shard_log(node->shard, LOG_WARN, "storage",
                  "the file system of %s refuses O_DIRECT, so writes go through the page cache; "
                  "they are as durable, but slower",
                  node->directory.path);
    return (struct store_settings){
        .directory = node->directory.path,
        .journal_size = (uint64_t)config_integer(config, PROPERTY_WEIR_JOURNAL_SIZE),
        .direct_write_min_size =
            (uint64_t)config_integer(config, PROPERTY_WEIR_DIRECT_WRITE_MIN_BYTES),
        .checkpoint_interval =
            config_integer(config, PROPERTY_WEIR_CHECKPOINT_INTERVAL_MS) * MILLISECOND,
        .write_rate = (uint64_t)config_integer(config, PROPERTY_WEIR_DISK_WRITE_BYTES_PER_SECOND),
        .concurrent_reads = (size_t)config_integer(config, PROPERTY_WEIR_DISK_CONCURRENT_READS),
        .direct_io = wants_direct_io && node->directory.direct_io,
        .failed = report_disk_failure,
        .context = node,
    };
}

static void close_store(struct fiber *fiber, void *argument)
{
    const struct node *node = argument;
    struct store **store = &node->stores[fiber_shard(fiber)->index];
    if (*store != NULL)
        store_close(fiber, *store);
    *store = NULL;
}

void disk_close(struct fiber *fiber, struct node *node)
{
    fiber_call_all(fiber, close_store, node);
}

/* It has lost its votes, so it must come back as another member. */
static enum status start_anew(struct fiber *fiber, struct node *node,
                              const struct store_settings *settings, struct error *error)
{
    PROBE(node->shard, true, "damaged directory set aside");
    shard_log(
        node->shard, LOG_ERROR, "storage",
        "%s; moving this node's data to %s/damaged-%s, and copying it anew from the other nodes",
        error->message, node->directory.path, uuid_format(node->directory.identity.directory).text);
    disk_close(fiber, node);
    TRY(data_directory_set_aside(fiber, &node->directory, error));
    return data_directory_open_stores(fiber, &node->directory, settings, node->stores, error);
}

enum status disk_open(struct fiber *fiber, struct node *node, struct error *error)
{
    const struct store_settings settings = settings_of(node);
    enum status status =
        data_directory_open_stores(fiber, &node->directory, &settings, node->stores, error);
    if ((status == STATUS_CORRUPT || status == STATUS_NOT_FOUND) &&
        discovery_peers_can_heal(fiber, node))
        status = start_anew(fiber, node, &settings, error);
    if (status != STATUS_OK) {
        const struct error cause = *error;
        error_set(error, "%s; %s", cause.message,
                  status == STATUS_NO_SPACE
                      ? "make room, then start weir again"
                      : "mend the disk, or let a member of a cluster rejoin with an empty data "
                        "directory; restore a copy only of a node that is alone");
    }
    return status;
}
