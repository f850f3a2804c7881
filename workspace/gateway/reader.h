/* A cursor over untrusted bytes. Reading past the end gives zeros and marks it, so a parser checks once. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t left;
    bool overrun;
} Reader;

/* The next `size` bytes, as a reader of their own. */
static inline Reader reader_take(Reader *reader, size_t size)
{
    if (reader->overrun || size > reader->left) {
        *reader = (Reader){reader->data, 0, true};
        return *reader;
    }
    Reader part = {reader->data, size, false};
    reader->data += size;
    reader->left -= size;
    return part;
}

/* A big-endian number of `size` bytes. */
static inline size_t reader_number(Reader *reader, size_t size)
{
    Reader bytes = reader_take(reader, size);
    size_t number = 0;
    for (size_t i = 0; i < bytes.left; i++)
        number = number << 8 | bytes.data[i];
    return number;
}

/* A length of `length_size` bytes, then that many. */
static inline Reader reader_vector(Reader *reader, size_t length_size)
{
    return reader_take(reader, reader_number(reader, length_size));
}
