/* Times a program whose inputs are on the device. */
#pragma once

#include "bench/harness/suite_run.h"

/* Compiles, warms up, and then times `iters` jobs, or as many as fit the case's time. Sets the
 * case's kernel, iterations, compile_ms, warmup_ms, compute_ms and wall_ms.
 *
 * The run's deadline gives STATUS_TIMEOUT only until those iterations start. After that it ends
 * them early, and the engine client's deadline is cleared so that the result can be verified. */
MUST_USE enum status measure_program(struct suite_run *run, const struct program *program,
                                     struct bench_case *result, struct error *err);

/* The rest is for suites that time things in a way of their own. */

struct job_sample {
    uint64_t wall_ns; /* It includes compile_ns. */
    uint64_t gpu_ns;  /* Without timestamps, this is wall_ns less compile_ns. */
    uint64_t compile_ns;
};

MUST_USE enum status measure_once(struct suite_run *run, const struct program *program,
                                  struct job_sample *out, struct error *err);

/* The first returns when iterations that start now should end. The second is true at the run's
 * deadline, or at `end_ns` once `done` is enough for a median. */
uint64_t measure_end_ns(const struct suite_run *run);
bool measure_is_over(const struct suite_run *run, uint64_t done, uint64_t end_ns);

void measure_progress(struct suite_run *run, uint64_t done, uint64_t wanted);

/* Adds a note if max_secs left the case with fewer iterations than were wanted. */
void measure_note_cut(struct suite_run *run, struct bench_case *result, uint64_t wanted);
