/* From measured times to the figures of a benchmark's report. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One stage over all the times that it ran. */
struct bench_timing {
    double avg_ms, min_ms, max_ms, p50_ms, p99_ms;
    size_t samples; /* Only timing_summarise sets this and p99_ms. */
};

/* Sorts the samples, of which there is at least one. */
struct bench_timing timing_summarise(uint64_t *samples_ns, size_t count);

/* The timing of a stage that ran once. */
struct bench_timing timing_once(uint64_t ns);

/* The timing of two consecutive stages. At least one of them must have run only once. */
struct bench_timing timing_add(struct bench_timing a, struct bench_timing b);

/* Whether the times are spread so widely that the machine was probably busy. */
bool timing_is_noisy(struct bench_timing timing);

/* Billions a second, by the median; 0 if that was too short for the clock to see. */
double timing_giga_rate(struct bench_timing timing, double amount);
