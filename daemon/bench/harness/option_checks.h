/* Checks of options that several suites share. Each points its error at the option. Pure. */
#pragma once

#include "bench/harness/suite_run.h"

/* The dtype that was given, or f32. */
enum dtype checked_dtype(const struct suite_run *run);

/* That it is a floating-point dtype which the device has. */
MUST_USE enum status check_float_dtype(const struct suite_run *run, struct error *err);

/* For a suite of WGSL kernels: that the device runs them, and the dtype is f32. */
MUST_USE enum status check_wgsl_suite(const struct suite_run *run, struct error *err);

MUST_USE enum status check_workgroup(const struct suite_run *run, struct error *err);

/* That buffers of `total` bytes, the largest of them `largest`, could fit. `what` follows "timing".
 * The caller says which option is at fault. */
MUST_USE enum status check_room(const struct suite_run *run, const char *what, uint64_t total,
                                uint64_t largest, struct error *err);

MUST_USE enum status check_at_most(const char *option, uint64_t value, uint64_t most,
                                   struct error *err);
