/* What a namespace has on disk, and that list as text (docs/state.md). No I/O. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "proto/text.h"

/* The oldest receipts are dropped beyond this many. */
enum { MANIFEST_RECEIPTS = 1000 };

struct manifest_buffer {
    const char *name;
    uint64_t file; /* Its number, which is not 0. */
    uint64_t ttl_ns;
};

/* An Idempotency-Key whose request has changed durable buffers. */
struct manifest_receipt {
    const char *key;
    uint64_t digest[2]; /* Of the request. */
    uint64_t jobs;      /* How many of its jobs have. */
};

/* A zeroed one is empty. */
struct manifest {
    ARRAY(struct manifest_buffer) buffers;
    ARRAY(struct manifest_receipt) receipts; /* Oldest first. */
};

void manifest_print(const struct manifest *manifest, struct text *out);

/* Takes every line that is sound, but for a name or a key that it has had already, and returns
 * whether that was the whole of a manifest. */
bool manifest_parse(const char *text, size_t size, struct arena *arena, struct manifest *out);

/* Adds the receipt's jobs to those that its request has already, and makes it the newest. */
void manifest_add_receipt(struct manifest *manifest, struct arena *arena,
                          struct manifest_receipt receipt);
