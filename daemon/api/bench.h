/* A benchmark job's JSON: its options in, its report out. From any thread. */
#pragma once

#include "api/field.h"
#include "bench/bench.h"

#define BENCH_OP "bench"

/* As op_read. */
MUST_USE enum status bench_read_options(const struct reader *reader, const json_t *object,
                                        struct keys others, struct bench_options *out,
                                        struct error *err);

/* Writes the "report" member of a job. */
void bench_print_report(struct text *out, const struct bench_report *report,
                        const struct caps *caps);
