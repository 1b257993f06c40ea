/* One case of a suite, from start to end: upload seeded inputs, time a program, verify its results,
 * free everything, and add the case to the report. A suite describes trials and runs them. */
#pragma once

#include "bench/harness/compare.h"
#include "bench/harness/suite_run.h"

enum { CASE_MAX_BUFFERS = 4, CASE_MAX_RESULTS = 2 };

/* For writing ops. */
#define NAMED(buffer) (&(const struct operand){.kind = OPERAND_NAME, .name = (buffer)})
#define AXIS(index) (&(const struct integers){(const int64_t[]){index}, 1})

struct case_buffer {
    const char *name;
    struct input input; /* Give its type; it gets a seed that no other case of the run has. */
    bool zeros;         /* It is no input, but memory for a user's kernel to change in place. */
    double *columns;    /* With from_columns: its elements, while the trial runs. */
};

struct case_result {
    const char *name;
    struct array_type type;
    /* Its context is the trial. A line is a row, or with from_columns a column. */
    reference_function *reference;
};

struct case_spec;
typedef enum status case_stage(struct suite_run *run, struct case_spec *spec, struct error *err);

struct case_spec {
    /* Give name, category, variant, detail and dtype. The kernel and input_shapes are found, unless
     * they are given too. */
    struct bench_case entry;
    struct case_buffer buffers[CASE_MAX_BUFFERS]; /* Each list ends at one with no name. */
    struct case_result results[CASE_MAX_RESULTS];
    struct program program;
    struct tolerance tolerance;
    double flops, bytes; /* Of one run of the program. */
    bool from_columns;   /* The host's data is f64 and column-major, and converting it is timed. */

    case_stage *measure; /* NULL for measure_program. */
    case_stage *verify;  /* NULL to compare `results`. It sets the entry's `verified`. */
    void *context;       /* The suite's. */
    struct arena arena;  /* For the suite's ops. It is freed when the trial ends. */

    uint64_t upload_ns, download_ns, cpu_ns;
    /* Afterwards: the case, until another is added; or NULL if it was left out. */
    struct bench_case *reported;
};

/* For an op that sums a whole array, where under the usual tolerance a result of zero could pass.
 * Keeps a 16-bit sum unrounded, and sets the first result's type and a tolerance to match. */
void case_sum_whole(struct case_spec *spec, struct op *op);

/* Unless its size was asked for, a case that runs out of memory is left out with a note. Any other
 * failure names the case and the stage. */
MUST_USE enum status case_run(struct suite_run *run, struct case_spec *spec, struct error *err);
