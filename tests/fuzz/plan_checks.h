/* What holds of every plan, and of two that should be the same. */
#pragma once

#include "plan/planner.h"

/* Every step fits the device and stays inside the job's memory. This does not read the program. */
void check_plan(const struct plan *plan, const struct plan_params *params);

/* Each argument that the plan takes has the size that the plan expects. */
void check_plan_arguments(const struct plan *plan, const struct plan_params *params);

void check_plans_equal(const struct plan *a, const struct plan *b);
