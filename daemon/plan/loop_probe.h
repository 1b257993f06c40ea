/* The plan that finds out whether a driver cuts long loops short. No op would do, since every
 * built-in kernel takes care to loop less than that. */
#pragma once

#include "plan/planner.h"

/* Ignores the program. Returns one u32, which should equal loop_probe_answer(). */
plan_function loop_probe_plan;

uint32_t loop_probe_answer(void);
