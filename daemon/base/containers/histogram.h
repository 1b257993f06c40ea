/* How many durations fell under each of a fixed set of bounds. A zeroed one is empty. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_BOUNDS = 20 };

/* Rising, from 50 microseconds to 10 minutes. */
extern const uint64_t histogram_bounds_us[HISTOGRAM_BOUNDS];

struct histogram {
    uint64_t
        counts[HISTOGRAM_BOUNDS + 1]; /* Up to each bound, from the one before; then the rest. */
    double seconds;                   /* In all. */
};

void histogram_add(struct histogram *histogram, uint64_t ns);
