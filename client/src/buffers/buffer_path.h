/* The path and query of a request about one buffer. */
#pragma once

#include "proto/tensor/shape.h"
#include "proto/text/name.h"
#include "src/core/client.h"

/* Room for the longest name and shape, and all else. */
struct buffer_path {
    char chars[NAME_MAX_LENGTH + sizeof(struct shape_text) + 368];
};

/* What a caller asked for, not yet checked. A zero field is left out. */
struct buffer_query {
    gpuserve_format format;
    gpuserve_dtype dtype;
    gpuserve_order order;
    size_t rank;
    const uint64_t *shape;
    const char *delimiter, *decimal;
    const uint64_t *skip;
    uint64_t ttl_ms;
    bool durable, not_durable, zeros;
};

/* `tail` follows the name: "" or "/info". */
MUST_USE gpuserve_status buffer_path_make(gpuserve_client *client, const char *name,
                                          const char *tail, struct buffer_path *out);
/* For safetensors and .npz, gives the route of a whole model, with `name` as its prefix. */
MUST_USE gpuserve_status buffer_path_with_query(gpuserve_client *client, const char *name,
                                                const struct buffer_query *query,
                                                struct buffer_path *out);
