/* Stands in for the engine around the planner. */
#pragma once

#include "plan/plan.h"

/* One of a few devices, by fuzz_choice. A buffer is named for its type, as f32_4x8 and i64_ are.
 * Every `run` op gets the same kernel. */
struct plan_params job_world(const struct program *program);
