/* A simple binary serialisation of numbers, strings and bytes, which only this program reads. */
#pragma once

#include <stdint.h>

#include "base/containers/arena.h"
#include "base/system/blob.h"
#include "proto/text/text.h"

/* A wire writes or reads, so one function can describe a message for both. Each call writes the
 * value that it is given and returns it, or else ignores that value and returns what it reads.
 * Reading is safe on any bytes. After a failure it returns zeros, so check `failed` last. */
struct wire {
    struct text *out; /* NULL to read. */
    const char *next;
    size_t left;
    struct arena *arena; /* Receives the arrays, and the bytes and strings that are read. */
    bool failed;
};

/* Fails a reader unless the condition holds. */
void wire_expect(struct wire *wire, bool condition);

uint64_t wire_number(struct wire *wire, uint64_t value, uint64_t most);
uint32_t wire_u32(struct wire *wire, uint32_t value);
/* A count of items. Reading fails if the remaining bytes could not hold that many. */
size_t wire_count(struct wire *wire, size_t count);
struct blob wire_bytes(struct wire *wire, struct blob value);
/* Bytes that are read and are not UTF-8 become '?'. */
const char *wire_string(struct wire *wire, const char *value);

/* Returns an array for the caller to pass through the wire item by item: a copy of `items` to
 * write, or zeroed ones to read into. */
void *wire_items(struct wire *wire, const void *items, size_t count, size_t size);
