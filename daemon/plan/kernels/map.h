/* The step that works a formula out into memory. */
#pragma once

#include "plan/codegen/builder.h"
#include "plan/codegen/elementwise.h"

/* The two have the same shape and dtype. A formula that only loads is copied bit for bit. */
void map_add_step(struct builder *builder, const struct elementwise *elementwise,
                  const struct view *destination);

/* The same, into new dense scratch memory. */
struct view map_to_scratch(struct builder *builder, const struct elementwise *elementwise);
