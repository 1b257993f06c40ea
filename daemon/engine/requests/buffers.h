/* Named buffers, as requests see them. Callers check names; the engine takes any text as one. */
#pragma once

#include "engine/engine.h"
#include "proto/tensor/shape.h"

enum buffer_state {
    BUFFER_READY,
    BUFFER_PENDING, /* An accepted job has yet to finish writing it. */
    BUFFER_INVALID, /* The job that was writing it stopped midway. */
};

struct commit;

struct buffer_info {
    const char *name; /* Borrowed until the next call to the engine. */
    struct array_type type;
    enum buffer_state state;
    bool durable;
    uint64_t ttl_ns; /* 0 for none. */
};

MUST_USE enum status buffer_info(struct engine *engine, const char *namespace, const char *name,
                                 struct buffer_info *out, struct error *err);

/* Fills `out` with up to `limit` buffers whose names sort after `after` ("" for the first), in
 * order, and returns how many. */
size_t buffer_list(struct engine *engine, const char *namespace, const char *after,
                   struct buffer_info *out, size_t limit);

/* Frees the name at once. Jobs and downloads that were accepted earlier keep what they bound.
 * For a durable buffer it sets *change, unless that is NULL, for the caller to await and release
 * (journal.h). */
MUST_USE enum status buffer_delete(struct engine *engine, const char *namespace, const char *name,
                                   struct commit **change, struct error *err);
