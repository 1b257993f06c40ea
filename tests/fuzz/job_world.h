/* Stands in for the engine around the planner. */
#pragma once

#include "plan/planner.h"

enum { JOB_WORLD_DEVICES = 3 };

/* A buffer is named for its type, as f32_4x8, f32_4X8 and i64_ are. Every `run` op gets the same
 * kernel. The caller sets the program and its arguments. */
struct plan_params job_world(size_t device);
