/* Checks of options that several suites share. An error's pointer names the option at fault. */
#pragma once

#include "bench/harness/suite_run.h"

/* Returns the status and, if that is an error, points the error at the option. */
MUST_USE static inline enum status blame(const char *option, enum status status, struct error *err)
{
    return status == STATUS_OK ? STATUS_OK : error_within(err, "/%s", option);
}

/* As error_set, for an error in an option. */
#define OPTION_ERROR(option, err, ...) blame(option, error_set(err, __VA_ARGS__), err)

/* The dtype that was given, or f32. */
enum dtype checked_dtype(const struct suite_run *run);

/* Checks that the dtype is floating-point, and that the device has it. */
MUST_USE enum status check_float_dtype(const struct suite_run *run, struct error *err);

/* For a suite of WGSL kernels: checks that the device runs them, and that the dtype is f32. */
MUST_USE enum status check_wgsl_suite(const struct suite_run *run, struct error *err);

MUST_USE enum status check_workgroup(const struct suite_run *run, struct error *err);

/* Checks that buffers of `total` bytes, the largest of them `largest`, could fit. `what` is the
 * subject of the message. The caller blames the right option. */
MUST_USE enum status check_room(const struct suite_run *run, const char *what, uint64_t total,
                                uint64_t largest, struct error *err);

MUST_USE enum status check_at_most(const char *option, uint64_t value, uint64_t most,
                                   struct error *err);
