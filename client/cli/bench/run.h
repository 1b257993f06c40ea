/* One run of a suite that gpuctl drives itself: its options, its clock and its buffers. */
#pragma once

#include <jansson.h>

#include "cli/buffers/scratch.h"
#include "proto/bench/inputs.h"
#include "proto/bench/report.h"
#include "proto/bench/suite.h"
#include "src/core/clock.h"

enum run_buffer { BUFFER_A, BUFFER_B, BUFFER_RESULT, BUFFER_COUNT };

/* The daemon frees the buffers after this, if gpuctl is killed before it can. */
enum { BUFFER_TTL_SECONDS = 3600 };

struct wire_run {
    struct cli *cli;
    struct bench_options options; /* With its dtype filled in. */
    json_t *device;               /* The reply to GET /v1/device. */
    struct text json;             /* The report so far. */
    struct bench_report report;   /* Its counts and notes, and the number of cases written. */
    double end_ms;                /* When max_secs is over. */
    size_t case_count;            /* How many cases the suite plans, for the progress bar. */
    uint64_t own_jobs;            /* This run's ended jobs, to tell them from other clients'. */
    uint64_t seeds;               /* How many inputs have been made. */
    struct scratch buffers[BUFFER_COUNT];
};

/* Each adds its cases to the report as they are verified. */
#define WIRE_SUITE(name, summary) MUST_USE enum outcome name##_suite_run(struct wire_run *run);
#include "proto/tables/suites.def"

/* Whether the suites that gpuctl drives support the dtype. DTYPE_NONE stands for f32. */
bool run_takes_dtype(enum dtype dtype);

/* Runs the suite. After a success, the caller owns a reference to *report. */
MUST_USE enum outcome run_suite(struct cli *cli, enum suite_id suite,
                                const struct bench_options *given, json_t **report);

/* Whether another case may begin. Once max_secs is over, it adds a note to the report and returns
 * false. */
bool run_goes_on(struct wire_run *run);

/* Returns the time that a suite allows itself, which is shorter with --quick. */
double run_budget_ms(const struct wire_run *run, double full_ms);

/* Whether a case that began at start_ms should run again, after `done` iterations. */
bool run_wants_more(const struct wire_run *run, uint64_t done, double start_ms);

/* Moves the progress bar; `share` is of the present case. */
void run_show_progress(struct wire_run *run, double share);

/* Writes a verified case into the report. It had `inputs` inputs of this type, two at most. */
void run_add_case(struct wire_run *run, struct bench_case entry, const struct array_type *type,
                  size_t inputs);

/* The kernels that a job ran, with " + " between them. */
struct kernel_names {
    char chars[256];
};
struct kernel_names kernel_names_of(const gpuserve_job *job);

void run_note(struct wire_run *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* One of the device's "limits". */
uint64_t run_limit(const struct wire_run *run, const char *key);

/* Whether so many square matrices fit on the device together. */
bool run_fits(const struct wire_run *run, uint64_t side, unsigned count);
MUST_USE enum outcome run_check_fit(const struct wire_run *run, uint64_t side, unsigned count);

/* A random array in host memory, different from every other of the run. The caller frees `data`. */
struct host_array {
    struct input input;
    void *data;
};
struct host_array run_make_array(struct wire_run *run, uint64_t rows, uint64_t columns);

/* The name of a buffer, which is freed at the end of the run. */
const char *run_buffer(struct wire_run *run, enum run_buffer buffer);
MUST_USE enum outcome run_upload(struct wire_run *run, enum run_buffer buffer,
                                 const struct host_array *array);
MUST_USE enum outcome run_put_zeros(struct wire_run *run, enum run_buffer buffer,
                                    const struct array_type *type);
/* Fails unless it has that type. The caller closes *out, after a failure too. */
MUST_USE enum outcome run_download(struct wire_run *run, enum run_buffer buffer,
                                   const struct array_type *type, gpuserve_tensor **out);
