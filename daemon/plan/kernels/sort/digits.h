/* What the radix sort and the radix select share: the division of rows into tiles, and
 * the passes that count digits. kernels/sort/tiles.glsl defines the terms. */
#pragma once

#include "plan/kernels/sort/pass.h"

struct tiling {
    unsigned digit_bits; /* A workgroup has a thread for each digit. */
    unsigned items;      /* The entries of each thread. */
    uint64_t entries;    /* Of a tile. */
    uint64_t tiles;      /* Of a row. */
};

/* `items` is a power of two, up to 32. */
struct tiling tiling_choose(const struct sorter *sorter, unsigned items);
/* The tiling for passes over whole rows. */
struct tiling tiling_for_rows(const struct sorter *sorter);

/* Begins a kernel that includes kernels/sort/tiles.glsl, and has a workgroup for each tile. */
struct launch tiling_begin(const struct sorter *sorter, const struct tiling *tiling,
                           const char *file);

struct digit_counts {
    struct plan_region counts, totals;
    bool scanned;
};

/* Ends a launch of kernels/sort/histogram.comp, and scans its counts if there are many. */
struct digit_counts digit_counts_add_steps(const struct sorter *sorter, const struct tiling *tiling,
                                           struct launch *histogram);
/* The same for the digit of every key that starts at this bit. */
struct digit_counts digit_counts_at(const struct sorter *sorter, const struct tiling *tiling,
                                    unsigned shift);
/* Declares what kernels/sort/counts.glsl needs. */
void digit_counts_attach(struct launch *launch, const struct digit_counts *counts);
