/* What a suite provides, for each JOB_SUITE of proto/tables/suites.def.
 *
 * NAME_suite_check runs on the loop thread before the job is accepted, and fails as bench_create
 * does. NAME_suite_run runs on the routine's thread and adds each case to the report once it is
 * verified; STATUS_TIMEOUT from it means that max_secs ended a run that still counts as done. */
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

/* Zeroed for a suite that measures the wire. */
extern const struct suite_runner suite_runners[SUITE_COUNT];
