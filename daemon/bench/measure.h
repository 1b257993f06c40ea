/* Times a program whose inputs are on the device. */
#pragma once

#include "bench/run.h"

/* Compiles, warms up, and then times `iters` jobs or as many as fit the time that a case gets. Sets
 * the case's kernel, iterations, compile_ms, warmup_ms, compute_ms and wall_ms.
 *
 * The run's deadline gives STATUS_TIMEOUT only until those iterations start. From then on it ends
 * them early, and the proxy is left without one, so that what was timed can be verified. */
MUST_USE enum status measure_program(struct run *run, const struct program *program,
                                     struct bench_case *result, struct error *err);
