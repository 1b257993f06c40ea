/* A histogram of durations, with fixed buckets. A zeroed histogram is empty. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_BOUNDS = 20 };

/* The buckets' upper bounds, from 50 microseconds to 10 minutes. */
extern const uint64_t histogram_bounds_us[HISTOGRAM_BOUNDS];

struct histogram {
    uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* Not cumulative. The last is for longer durations. */
    double seconds;                        /* The sum of all the durations. */
};

void histogram_add(struct histogram *histogram, uint64_t ns);
