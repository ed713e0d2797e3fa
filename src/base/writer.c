#include "src/base/writer.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/base/check.h"
#include "src/base/memory.h"

void writer_free(struct writer *writer)
{
    memory_free(writer->data);
    *writer = (struct writer){0};
}

void writer_reserve(struct writer *writer, size_t extra)
{
    if (writer->data != NULL && extra <= writer->capacity - writer->size)
        return;
    const size_t doubled = MAX(2 * writer->capacity, 112);
    writer->capacity = MAX(writer->size + extra, doubled);
    writer->data = memory_resize(writer->data, writer->size, writer->capacity);
}

void write_format(struct writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    CHECK(size >= 0);
    char *text = (char *)writer_extend(writer, (size_t)size + 1);
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    writer->size--;
}
