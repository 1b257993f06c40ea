/* Collects the times that one stage of a benchmark took. */
#pragma once

#include "proto/bench/timing.h"

/* Start with a zeroed one. */
struct samples {
    uint64_t *ns;
    size_t count;
};

void samples_add(struct samples *samples, double ms);
/* Appends all of `from`, and frees it. */
void samples_move(struct samples *to, struct samples *from);
/* Needs at least one sample. */
struct bench_timing samples_timing(struct samples *samples);
void samples_free(struct samples *samples);
