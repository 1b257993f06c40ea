/* A request's URL. It is split before it is decoded, so that an escaped "/" or "&" stays text. */
#pragma once

#include "base/containers/arena.h"
#include "proto/base/error.h"

struct query_item {
    const char *name;
    const char *value; /* "" if there was no "=". */
};

struct url {
    const char *text; /* As it was sent. */
    ARRAY(const char *) segments;
    ARRAY(struct query_item) query;
};

/* *out lives in `arena`. Fails with STATUS_BAD_REQUEST for a broken escape, or that of a NUL. */
MUST_USE enum status url_parse(const char *text, struct arena *arena, struct url *out,
                               struct error *err);
