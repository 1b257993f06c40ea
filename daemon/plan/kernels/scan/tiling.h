/* Divides a scan into tiles. kernels/scan/scan.comp defines the terms. */
#pragma once

#include "base/device/caps.h"

struct scan_problem {
    uint64_t batches, length, columns; /* None is 0. */
    uint32_t value_bytes, state_bytes;
};

struct scan_tiling {
    uint32_t threads, run;
    uint64_t batches, rows, width; /* The extents of a whole tile. */
    uint64_t depth;
    uint64_t blocks, segments, strips; /* The number of tiles along each of those axes. */
    uint32_t cell;                     /* The elements in a cell. */
};

struct scan_tiling scan_choose_tiling(const struct caps *caps, const struct scan_problem *problem);
