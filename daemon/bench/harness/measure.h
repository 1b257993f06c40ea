/* Times a program whose inputs are on the device. */
#pragma once

#include "bench/harness/suite_run.h"

/* Compiles, warms up, and then times `iters` jobs or as many as fit the time that a case gets. Sets
 * the case's kernel, iterations, compile_ms, warmup_ms, compute_ms and wall_ms.
 *
 * The run's deadline gives STATUS_TIMEOUT only until those iterations start. From then on it ends
 * them early, and the proxy is left without one, so that what was timed can be verified. */
MUST_USE enum status measure_program(struct suite_run *run, const struct program *program,
                                     struct bench_case *result, struct error *err);

/* The rest is for suites that time things in a way of their own. */

struct sample {
    uint64_t wall_ns; /* It includes compile_ns. */
    uint64_t gpu_ns;  /* Without timestamps, the rest of wall_ns. */
    uint64_t compile_ns;
};

MUST_USE enum status measure_once(struct suite_run *run, const struct program *program,
                                  struct sample *out, struct error *err);

/* When iterations that start now are to end, and whether they should after `done` of them: at the
 * run's deadline, or at `end_ns` once there are enough for a median. */
uint64_t measure_end_ns(const struct suite_run *run);
bool measure_is_over(const struct suite_run *run, uint64_t done, uint64_t end_ns);

void measure_progress(struct suite_run *run, uint64_t done, uint64_t wanted);

/* Adds a note if max_secs left the case with fewer iterations than were wanted. */
void measure_note_cut(struct suite_run *run, struct bench_case *result, uint64_t wanted);
