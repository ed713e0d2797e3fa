/* Prints docs/configuration.md. */
#include <stdio.h>

#include "src/config/config.h"
#include "src/config/text.h"

static const char introduction[] =
    "# Configuration\n"
    "\n"
    "<!-- Generated from src/config/table_*.c by src/config/update_reference. -->\n"
    "\n"
    "`weir start` needs no configuration. Node and cluster properties come from these places, and\n"
    "a later one overrides an earlier one:\n"
    "\n"
    "1. `--config FILE`, in YAML.\n"
    "2. `--set NAME=VALUE` and the flags that `weir start --help` lists, from left to right.\n"
    "\n"
    "What is still unset may come from a `.bootstrap.yaml` beside that file, and from the\n"
    "`io-config.yaml` that `weir iotune` leaves in the data directory.\n"
    "\n"
    "```yaml\n"
    "redpanda:\n"
    "  data_directory: /var/lib/weir\n"
    "  kafka_api:\n"
    "    - {name: internal, address: 0.0.0.0, port: 9092}\n"
    "    - {name: external, address: 0.0.0.0, port: 19092}\n"
    "  advertised_kafka_api:\n"
    "    - {name: internal, address: broker, port: 9092}\n"
    "    - {name: external, address: localhost, port: 19092}\n"
    "  log_segment_size: 64M\n"
    "```\n"
    "\n"
    "- A `redpanda.yaml` loads as it is. Properties may also stand at the top, with no section.\n"
    "- An unknown key in the file is ignored with a warning. In `--set` it is an error.\n"
    "- An unknown key about TLS, authentication or authorization refuses the start unless it is\n"
    "  plainly off (`false`, `none`, empty, or with `enabled: false`). So does a listener named\n"
    "  `SSL`, `SASL_SSL` or `https` that has no TLS. [Security](security.md) has the set-up.\n"
    "- Outside YAML and JSON a list is divided by commas, and an item that has one goes in double\n"
    "  quotes.\n"
    "- The value of `--set` is YAML, and its name may start with `redpanda.`.\n"
    "- A size is bytes, or has a unit: `512M`, `512MB` and `512MiB` all mean 512 * 1024 * 1024.\n"
    "- `null` lifts a limit that takes -1, and gives any other property its default.\n"
    "- An address without a port gets the default port. An IPv6 address goes in brackets.\n";

static void write_default(struct writer *page, enum property_id id)
{
    const struct property *property = property_get(id);
    if (property->when_unset != NULL) {
        write_format(page, "%s", property->when_unset);
        return;
    }
    if (property->type == TYPE_STRINGS && property->default_string == NULL) {
        write_format(page, "none");
        return;
    }
    write_u8(page, '`');
    if (property->type == TYPE_SIZE)
        text_write_size(page, config_integer(NULL, id));
    else
        config_format(NULL, id, page);
    write_u8(page, '`');
    if (property->fallback != PROPERTY_NONE)
        write_format(page, ", from `%s`", property_get(property->fallback)->name);
}

static void write_table(struct writer *page, enum property_scope scope, const char *heading)
{
    write_format(page, "\n## %s\n\n| Property | Default | Values | Meaning |\n|---|---|---|---|\n",
                 heading);
    PROPERTY_FOR_EACH (id, scope) {
        const struct property *property = property_get(id);
        write_format(page, "| `%s` | ", property->name);
        write_default(page, id);
        write_format(page, " | ");
        property_describe_values(id, page);
        write_format(page, " | %s%s |\n", property->help,
                     property->is_secret ? " It is never shown." : "");
    }
}

int main(void)
{
    AUTO(writer_free) struct writer page = {0};
    write_format(&page, "%s", introduction);
    write_table(&page, SCOPE_NODE, "Node properties\n\nThese are read at every start.");
    write_table(&page, SCOPE_CLUSTER,
                "Cluster properties\n\nThe configuration gives these their first values when the "
                "cluster is founded. From then on\nthey are stored in the data directory.");
    write_table(&page, SCOPE_TOPIC,
                "Topic properties\n\nKafka's admin clients and tools set these for each topic.");
    write_table(&page, SCOPE_GROUP,
                "Group properties\n\nKafka's admin clients and tools set these for a group id, "
                "whether or not the group exists.");
    return fwrite(page.data, 1, page.size, stdout) == page.size ? 0 : 1;
}
