/* The extents of a row-major array. */
#pragma once

#include <stdint.h>

#include "proto/tensor/dtype.h"

enum { SHAPE_MAX_RANK = 8 };

struct shape {
    unsigned rank;
    uint64_t dims[SHAPE_MAX_RANK];
};

/* What an array is, apart from its contents. */
struct array_type {
    enum dtype dtype;
    struct shape shape;
};

/* Fails with STATUS_OUT_OF_MEMORY if the nonzero extents multiply to more than 2^59. Call it where
 * a shape enters or is derived: no count, stride or size of a checked shape can overflow. */
MUST_USE enum status shape_check(const struct shape *shape, struct error *err);

/* Adds a last axis. Fails with STATUS_INVALID_ARGUMENT beyond SHAPE_MAX_RANK. */
MUST_USE enum status shape_append(struct shape *shape, uint64_t extent, struct error *err);

uint64_t shape_count(const struct shape *shape);
uint64_t array_bytes(const struct array_type *type);
bool shape_equal(const struct shape *a, const struct shape *b);

/* Reads and checks "2048,2048"; an empty text is 0-d. */
MUST_USE enum status shape_parse(const char *text, struct shape *out, struct error *err);

/* "[2,3]". Returned by value, for use as shape_text(&shape).chars among a call's arguments. */
struct shape_text {
    char chars[SHAPE_MAX_RANK * 21 + 3];
};
struct shape_text shape_text(const struct shape *shape);
