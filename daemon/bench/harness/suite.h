/* Declares the two functions of each JOB_SUITE in proto/tables/suites.def.
 *
 * NAME_suite_check runs on the loop thread before the job is accepted, and fails as bench_create
 * does. NAME_suite_run runs on the host job's thread, and adds each case to the report once it is
 * verified. It returns STATUS_TIMEOUT if max_secs ended the run, which still counts as done. */
#pragma once

#include "bench/harness/suite_run.h"

#define JOB_SUITE(name, summary)                                                                   \
    MUST_USE enum status name##_suite_check(const struct suite_run *run, struct error *err);       \
    MUST_USE enum status name##_suite_run(struct suite_run *run, struct error *err);
#include "proto/tables/suites.def"

struct suite_runner {
    enum status (*check)(const struct suite_run *run, struct error *err);
    enum status (*run)(struct suite_run *run, struct error *err);
};

/* The row is zeroed for a suite that gpuctl runs itself. */
extern const struct suite_runner suite_runners[SUITE_COUNT];
