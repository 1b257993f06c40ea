/* The plans that test whether kernels/lib/fragment.glsl describes the device's cooperative
 * matrices. */
#pragma once

#include "plan/planner.h"

/* These ignore the program, and return fragment_probe_count() floats, which should all be zero. */
plan_function fragment_probe_plan_f16;
plan_function fragment_probe_plan_bf16;

size_t fragment_probe_count(const struct caps *caps);
