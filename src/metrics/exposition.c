#include "src/metrics/exposition.h"

#include <stdio.h>

#include "src/base/utf8.h"

#define PREFIX "redpanda_"

void exposition_begin(struct exposition *exposition, const char *name, enum metric_type type,
                      const char *help)
{
    static const char *const types[] = {"gauge", "counter", "histogram"};
    exposition->family = name;
    write_format(exposition->text, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help,
                 name, types[type]);
}

/* One byte that is not UTF-8 would make Prometheus refuse the whole page. */
static void write_label(struct writer *text, struct label label, bool is_first)
{
    AUTO(writer_free) struct writer value = {0};
    utf8_write_mended(&value, label.value);
    write_format(text, "%c%s=\"", is_first ? '{' : ',', label.name);
    for (size_t place = 0; place < value.size; place++) {
        const uint8_t byte = value.data[place];
        if (byte == '\\' || byte == '"' || byte == '\n')
            write_u8(text, '\\');
        write_u8(text, byte == '\n' ? 'n' : byte);
    }
    write_u8(text, '"');
}

static void write_sample(const struct exposition *exposition, const char *suffix,
                         const struct label *labels, const char *bound, double value)
{
    struct writer *text = exposition->text;
    write_format(text, PREFIX "%s%s", exposition->family, suffix);
    size_t count = 0;
    for (; labels != NULL && labels[count].name != NULL; count++)
        write_label(text, labels[count], count == 0);
    if (bound != NULL)
        write_label(text, (struct label){"le", slice_from_string(bound)}, count++ == 0);
    write_format(text, "%s %.16g\n", count > 0 ? "}" : "", value);
}

void exposition_add(struct exposition *exposition, const struct label *labels, double value)
{
    write_sample(exposition, "", labels, NULL, value);
}

void exposition_add_latencies(struct exposition *exposition, const struct label *labels,
                              const struct latencies *latencies)
{
    double count = 0;
    for (size_t number = 0; number < LATENCY_BUCKETS; number++) {
        char bound[32] = "+Inf";
        if (number + 1 < LATENCY_BUCKETS)
            (void)snprintf(bound, sizeof bound, "%.9g",
                           (double)((int64_t)LATENCY_FIRST_BOUND << number) / SECOND);
        count += (double)latencies->buckets[number];
        write_sample(exposition, "_bucket", labels, bound, count);
    }
    write_sample(exposition, "_sum", labels, NULL, latencies->sum / SECOND);
    write_sample(exposition, "_count", labels, NULL, count);
}
