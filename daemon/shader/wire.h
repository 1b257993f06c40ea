/* A simple binary serialisation of numbers, strings and bytes, which only this program reads. */
#pragma once

#include <stdint.h>

#include "base/containers/arena.h"
#include "base/system/blob.h"
#include "proto/text/text.h"

void wire_put(struct text *out, uint64_t number);
void wire_put_bytes(struct text *out, const void *bytes, size_t size);
void wire_put_string(struct text *out, const char *string);

/* A reader that is safe on any bytes. After a failure it returns zeros, so check `failed` last. */
struct wire {
    const char *next;
    size_t left;
    struct arena *arena; /* Receives copies of the bytes and strings. */
    bool failed;
};

/* Fails the reader unless the condition holds. */
void wire_expect(struct wire *in, bool condition);
uint64_t wire_get(struct wire *in, uint64_t most);
uint32_t wire_get_u32(struct wire *in);
/* Reads a count of items, and fails if the remaining bytes could not hold that many. */
size_t wire_get_count(struct wire *in);
struct blob wire_get_bytes(struct wire *in);
/* Bytes that are not UTF-8 become '?'. */
const char *wire_get_string(struct wire *in);
