/* Writes a plan as JSON, which is the answer to ?explain=true. */
#pragma once

#include "plan/ir/plan.h"
#include "proto/text/text.h"

void plan_print(struct text *out, const struct plan *plan);
