/* The steps that the factorisations share. They work on *matrices*: views of rank 3, as [batch,
 * row, column], that are not empty and have no negative stride. */
#pragma once

#include "plan/graph/graph.h"

static inline uint64_t matrices_count(const struct view *m)
{
    return m->type.shape.dims[0];
}

static inline uint64_t matrices_rows(const struct view *m)
{
    return m->type.shape.dims[1];
}

static inline uint64_t matrices_columns(const struct view *m)
{
    return m->type.shape.dims[2];
}

/* The shape of rank 3 that has all the leading axes of this one in its first. */
struct shape matrices_shape(const struct shape *shape);

/* New row-major matrices. Long rows are padded, so that each starts at a whole quad. */
struct view matrices_scratch(struct builder *builder, enum dtype dtype, uint64_t count,
                             uint64_t rows, uint64_t columns);
/* The dense memory of a node's result. */
struct view matrices_of_result(const struct storer *storer);
/* Row-major matrices that hold x, for reading only. They are a copy if x is not such a view. */
struct view matrices_of_argument(struct builder *builder, const struct elementwise *x);

struct view matrices_block(const struct view *m, uint64_t row, uint64_t rows, uint64_t column,
                           uint64_t columns);
struct view matrices_transposed(const struct view *m);
/* The same elements in a shape that only splits the axes of m. */
struct view matrices_split(const struct view *m, const struct shape *shape);

/* These add no step if `to` is empty. x has the shape of `to`, or one that splits its axes. */
void matrices_assign(struct builder *builder, const struct view *to, const struct elementwise *x);
void matrices_copy(struct builder *builder, const struct view *to, const struct view *from);
void matrices_fill(struct builder *builder, const struct view *to, double value);

/* to = a @ b, and to -= a @ b. No element of `to` may be one of a or b. */
void matrices_multiply(struct builder *builder, const struct view *to, const struct view *a,
                       const struct view *b);
void matrices_subtract_product(struct builder *builder, const struct view *to, const struct view *a,
                               const struct view *b);

/* Starts a kernel that includes linalg/matrices.glsl, and gives it matrices by name. */
struct launch matrices_launch(struct builder *builder, const char *file, uint32_t threads,
                              enum dtype dtype);
void matrices_attach(struct launch *launch, const char *name, const struct view *m, bool writes);

/* Ends a kernel in which each of `teams` teams of `lanes` threads, a power of two, takes `steps`
 * steps. In each it updates all of its `values`. */
struct team_work {
    uint64_t teams, lanes, steps, values;
};
void matrices_launch_end(struct launch *launch, const char *name, enum dtype dtype,
                         const struct team_work *work);

/* For a kernel_class whose result has the leading axes of its only argument. */
int matrices_carry_batch(const struct node *node, unsigned arg, unsigned axis);
