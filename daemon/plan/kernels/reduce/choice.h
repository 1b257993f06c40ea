/* Chooses a reduction's kernel variant, and divides its work among threads and passes.
 * kernels/reduce/pass.glsl defines the terms. */
#pragma once

#include <stddef.h>

#include "base/device/caps.h"
#include "proto/base/error.h"

/* This limit on a thread's loop also bounds its rounding errors. */
enum { REDUCE_MAX_ITERATIONS = 16 };

/* Whether the axis that is contiguous in memory is reduced (along rows) or kept (down columns). */
enum reduce_direction { REDUCE_ROWS, REDUCE_COLUMNS };

/* A row of variants.def, which explains the members. */
struct reduce_variant {
    const char *name;
    enum reduce_direction direction;
    uint32_t width, loads, pieces, longest;
};

/* NULL past the last. */
const struct reduce_variant *reduce_variant_at(size_t index);

/* [batches, length, columns], to be reduced along the middle. No extent is 0. */
struct reduce_problem {
    enum reduce_direction direction;
    uint64_t batches, length, columns; /* Rows have one column. */
    uint32_t state_bytes;              /* Of the accumulator. */
    size_t terms;       /* In the input's expression; 0 for an earlier pass's states. */
    uint32_t threads;   /* In a workgroup, if shared memory allows; 0 for the usual. */
    uint32_t widest;    /* The widest piece that the input's dtypes allow, if more than 4. */
    bool may_be_ragged; /* Whether pieces may be used even if they do not divide their axis. */
};

/* A workgroup holds `teams` teams of lanes x depth threads. A team takes one segment of the length,
 * in one strip of the columns. If there are several segments, another pass must merge them. */
struct reduce_choice {
    const struct reduce_variant *variant;
    uint32_t width, loads; /* The variant's, adjusted to the problem. */
    bool ragged;           /* Whether the contiguous extent is not a multiple of the width. */
    uint64_t length;       /* The problem's. Along ragged rows, only that of the whole pieces. */
    uint32_t threads, teams, lanes, depth;
    uint64_t strips, segments, segment_length, groups;
};

/* Checks the workgroup size that an op asks for. */
MUST_USE enum status reduce_check_threads(const struct caps *caps, int64_t threads,
                                          struct error *err);

/* `forced` is NULL, or a variant that has the problem's direction. */
struct reduce_choice reduce_choose(const struct caps *caps, const struct reduce_problem *problem,
                                   const struct reduce_variant *forced);
