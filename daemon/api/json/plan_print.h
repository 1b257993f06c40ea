/* The answer to ?explain=true. */
#pragma once

#include "plan/plan.h"
#include "proto/text.h"

void plan_print(struct text *out, const struct plan *plan);
