/* The steps that sum over some of an array's axes. */
#pragma once

#include "plan/sink.h"
#include "plan/view.h"

struct reduce_problem {
    struct view x;
    bool reduced[SHAPE_MAX_RANK];
    enum dtype computed; /* f32, f64, i64 or u64. */
    const char *variant; /* The op's `kernel` field, or NULL to choose. */
    const struct sink *sink;
};

/* Fails, with no pointer, only for a variant that does not exist. */
MUST_USE enum status reduce_plan(struct builder *builder, const struct reduce_problem *problem,
                                 struct error *err);

/* As plan_variant_next, for reductions alone. */
bool reduce_variant_next(size_t *cursor, struct plan_variant *out);
