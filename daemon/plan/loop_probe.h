/* The plan that tests whether a driver cuts long shader loops short. No op can do that, because
 * every built-in kernel is written to stay under the limit. */
#pragma once

#include "plan/planner.h"

/* Ignores the program. Returns one u32, which should equal loop_probe_answer(). */
plan_function loop_probe_plan;

uint32_t loop_probe_answer(void);
