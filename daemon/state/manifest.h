/* What a namespace has on disk, and the log of changes that records it (docs/operations/state.md).
 * No I/O. */
#pragma once

#include <stdint.h>

#include "base/containers/arena.h"
#include "proto/text/text.h"

/* The oldest receipts are dropped beyond this many. */
enum { MANIFEST_IDEMPOTENCY_KEYS = 10000 };

struct manifest_buffer {
    const char *name;
    uint64_t file; /* Its number. In a change, 0 stands for the buffer's removal. */
    uint64_t ttl_ns;
};

/* An Idempotency-Key whose request has changed durable buffers. */
struct manifest_idempotency_key {
    const char *key;
    uint64_t digest[2]; /* Of the request. */
    uint64_t jobs;      /* How many of its jobs have. */
};

/* All that a namespace has, or one change to that. A zeroed one is empty. */
struct manifest {
    ARRAY(struct manifest_buffer) buffers;
    ARRAY(struct manifest_idempotency_key) idempotency_keys; /* Oldest first. */
};

/* The first line, which says how much of the file is committed. A zeroed one stands for that of a
 * format 1 manifest, which cannot be appended to. */
struct manifest_header {
    uint64_t length;   /* Of the header and the records. */
    uint64_t checksum; /* Of the records, in their order. */
};

enum { MANIFEST_HEADER_BYTES = 71 };
#define MANIFEST_EMPTY_HEADER ((struct manifest_header){.length = MANIFEST_HEADER_BYTES})

void manifest_print_header(struct manifest_header header, struct text *out);
/* Appends the records, and advances *header past them. */
void manifest_print_records(const struct manifest *manifest, struct manifest_header *header,
                            struct text *out);

/* No record of a buffer with this name, or of its removal, is longer than this. */
uint64_t manifest_buffer_bytes(const char *name);
/* The same for a receipt. */
uint64_t manifest_key_bytes(const char *key);

enum manifest_condition {
    MANIFEST_WHOLE,
    MANIFEST_DAMAGED,
    MANIFEST_NEWER, /* It has a sound line of a kind that only a later gpuserve knows. */
};

/* Replays every committed record that is sound, in format 1 or 2. */
enum manifest_condition manifest_parse(const char *text, size_t size, struct arena *arena,
                                       struct manifest *out, struct manifest_header *header);
