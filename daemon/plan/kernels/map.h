/* The step that evaluates an elementwise expression into memory. */
#pragma once

#include "plan/codegen/builder.h"
#include "plan/codegen/elementwise.h"

/* The destination has the expression's shape and dtype. A single load is copied bit for bit. */
void map_add_step(struct builder *builder, const struct elementwise *elementwise,
                  const struct view *destination);

/* The same, into new dense scratch memory. */
struct view map_to_scratch(struct builder *builder, const struct elementwise *elementwise);
