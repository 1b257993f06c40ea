/* Reorders a plan's steps into *waves*: runs of steps that need no barrier between them. */
#pragma once

#include "plan/codegen/builder.h"

/* Also sets the builder's `wave_ends`. No step may be added afterwards. */
void schedule_steps(struct builder *builder);
