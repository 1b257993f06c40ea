/* Writes a case of a report, in the form that the daemon's suites give theirs. */
#pragma once

#include "cli/bench/run.h"
#include "proto/bench/timing.h"

/* The times that one stage took. Start with a zeroed one. */
struct samples {
    uint64_t *ns;
    size_t count;
};

void samples_add(struct samples *samples, double ms);
/* Frees `from`. */
void samples_move(struct samples *to, struct samples *from);
void samples_free(struct samples *samples);

/* Adds a case to the report, which owns it. It is not verified, its stages are empty, and its
 * figures are zero. It has `inputs` inputs of that type. */
json_t *case_begin(struct run *run, const char *category, const char *variant,
                   const struct array_type *type, size_t inputs);

void case_set_text(json_t *entry, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);
void case_set_count(json_t *entry, const char *key, uint64_t count);
void case_set_real(json_t *entry, const char *key, double real);
/* There is at least one sample. */
struct bench_timing case_set_stage(json_t *entry, const char *key, struct samples *samples);
void case_set_verified(json_t *entry, double max_error, double tolerance);
void case_set_jobs(json_t *entry, uint64_t submitted, uint64_t executed);

/* The kernels that a job ran, with " + " between them. */
struct kernel_names {
    char chars[256];
};
struct kernel_names kernel_names_of(const gpuserve_job *job);
