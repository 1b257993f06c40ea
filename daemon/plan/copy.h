/* The step that copies a view into dense memory. */
#pragma once

#include "plan/sink.h"
#include "plan/view.h"

/* Bit for bit if the dtypes are the same. */
void copy_plan(struct builder *builder, const struct view *from, const struct sink *to);
