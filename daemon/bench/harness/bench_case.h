/* Runs one case of a suite: uploads seeded inputs, times a program, verifies its results, frees
 * everything, and adds the case to the report. A suite fills in a case_spec and calls case_run. */
#pragma once

#include "bench/harness/buffer_io.h"
#include "bench/harness/compare.h"
#include "bench/harness/suite_run.h"

enum { CASE_MAX_BUFFERS = 4, CASE_MAX_RESULTS = 2 };

/* Shorthands for an op's fields. */
#define NAMED(buffer) (&(const struct operand){.kind = OPERAND_NAME, .name = (buffer)})
#define AXIS(index) (&(const struct integers){(const int64_t[]){index}, 1, NULL})

struct case_result {
    const char *name;
    struct array_type type;
    /* Its context is the case_spec. A line is a row, or with from_columns a column. */
    reference_function *reference;
};

struct case_spec;
typedef enum status case_stage(struct suite_run *run, struct case_spec *spec, struct error *err);

struct case_spec {
    /* Set name, category, variant, detail and dtype. The kernel and input_shapes are optional. */
    struct bench_case entry;
    /* Each buffer gets a seed that no other case of the run has, and with from_columns its columns.
     */
    struct bench_buffer buffers[CASE_MAX_BUFFERS]; /* Each list ends at one with no name. */
    struct case_result results[CASE_MAX_RESULTS];
    struct program program;
    struct tolerance tolerance;
    double flops, bytes; /* For one run of the program. */
    bool from_columns;   /* The host's data is f64 and column-major, and converting it is timed. */

    case_stage *measure; /* NULL for measure_program. */
    case_stage *verify;  /* NULL to compare `results`. It sets the entry's `verified`. */
    void *context;       /* The suite's. */
    struct arena arena;  /* For the suite's ops. It is freed when the case ends. */

    uint64_t upload_ns, download_ns, cpu_ns;
    /* Set by case_run: the report's entry, valid until the next case; NULL if it was left out. */
    struct bench_case *reported;
};

/* Adjusts a case that sums a whole array, where a result of zero could pass the usual tolerance. It
 * keeps a 16-bit sum unrounded, and sets the first result's type and a tight tolerance. */
void case_sum_whole(struct case_spec *spec, struct op *op);

/* Unless its size was asked for, a case that runs out of memory is left out with a note. Any other
 * failure names the case and the stage. */
MUST_USE enum status case_run(struct suite_run *run, struct case_spec *spec, struct error *err);
