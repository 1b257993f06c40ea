/* Summarises samples, and turns times into rates. */
#include "proto/bench/timing.h"

#include <assert.h>
#include <stdlib.h>

/* A spread is wide when the median is this many times the least, and the gap is more than a
 * device's clock can blur. The greatest says little, since one stall sets it. */
#define WIDE_SPREAD 1.25
#define BLUR_MS 0.005

static double to_ms(uint64_t ns)
{
    return (double)ns / 1e6;
}

static int compare_samples(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

struct bench_timing timing_summarise(uint64_t *samples_ns, size_t count)
{
    assert(count > 0);
    qsort(samples_ns, count, sizeof *samples_ns, compare_samples);
    uint64_t sum_ns = 0;
    for (size_t i = 0; i < count; i++)
        sum_ns += samples_ns[i];
    return (struct bench_timing){
        .avg_ms = to_ms(sum_ns / count),
        .min_ms = to_ms(samples_ns[0]),
        .max_ms = to_ms(samples_ns[count - 1]),
        .p50_ms = to_ms((samples_ns[(count - 1) / 2] + samples_ns[count / 2]) / 2),
        .p99_ms = to_ms(samples_ns[(count * 99 - 1) / 100]),
        .samples = count,
    };
}

struct bench_timing timing_once(uint64_t ns)
{
    return timing_summarise(&ns, 1);
}

struct bench_timing timing_add(struct bench_timing a, struct bench_timing b)
{
    return (struct bench_timing){
        .avg_ms = a.avg_ms + b.avg_ms,
        .min_ms = a.min_ms + b.min_ms,
        .max_ms = a.max_ms + b.max_ms,
        .p50_ms = a.p50_ms + b.p50_ms,
    };
}

double timing_giga_rate(struct bench_timing timing, double amount)
{
    return timing.p50_ms > 0 ? amount / (timing.p50_ms * 1e6) : 0;
}

bool timing_is_noisy(struct bench_timing timing)
{
    return timing.min_ms > 0 && timing.p50_ms > timing.min_ms * WIDE_SPREAD + BLUR_MS;
}
