/* Folds the functions of whole vectors and matrices. */
#include <math.h>

#include "wgsl/builtins/fold.h"

/* Multiplies any two vectors or matrices. A vector on the left is a row, so this is `dot` too. */
void wgsl_fold_product(struct fold *f)
{
    size_t inner = rows_of(f->types[1]);
    size_t rows = f->types[0]->kind == TYPE_MATRIX ? rows_of(f->types[0]) : 1;
    for (size_t i = 0; i < columns_of(f->types[1]) * rows; i++) {
        for (size_t k = 0; k < inner; k++) {
            union numeric pair[] = {f->in[0][k * rows + i % rows], f->in[1][i / rows * inner + k]};
            f->out[i] = wgsl_fold_add(f, (union numeric[]){f->out[i], wgsl_fold_multiply(f, pair)});
        }
    }
}

static double dot(const struct fold *f, size_t a, size_t b)
{
    double sum = 0;
    for (size_t i = 0; i < f->types[0]->count; i++)
        sum += f->in[a][i].f * f->in[b][i].f;
    return sum;
}

/* Sets the result to a linear combination of the first two arguments. */
static void combine(struct fold *f, double first, double second)
{
    for (size_t i = 0; i < f->types[0]->count; i++)
        f->out[i].f = first * f->in[0][i].f + second * f->in[1][i].f;
}

void wgsl_fold_cross(struct fold *f)
{
    for (size_t i = 0; i < 3; i++) {
        size_t j = (i + 1) % 3;
        size_t k = (i + 2) % 3;
        f->out[i].f = f->in[0][j].f * f->in[1][k].f - f->in[0][k].f * f->in[1][j].f;
    }
}

/* The determinant of the columns from `column` on, without the rows that have a bit in `taken`. */
static double minor_of(const struct fold *f, size_t column, unsigned taken)
{
    size_t size = f->types[0]->count;
    if (column == size)
        return 1;
    double sum = 0;
    double sign = 1;
    for (size_t row = 0; row < size; row++) {
        if (taken >> row & 1)
            continue;
        sum += sign * f->in[0][column * size + row].f * minor_of(f, column + 1, taken | 1U << row);
        sign = -sign;
    }
    return sum;
}

void wgsl_fold_determinant(struct fold *f)
{
    f->out->f = minor_of(f, 0, 0);
}

/* With no second argument, this is `length`. */
void wgsl_fold_distance(struct fold *f)
{
    for (size_t i = 0; i < f->types[0]->count; i++)
        f->out->f = hypot(f->out->f, f->in[0][i].f - f->in[1][i].f);
}

void wgsl_fold_face_forward(struct fold *f)
{
    combine(f, dot(f, 1, 2) < 0 ? 1 : -1, 0);
}

void wgsl_fold_normalize(struct fold *f)
{
    double length = sqrt(dot(f, 0, 0));
    for (size_t i = 0; i < f->types[0]->count; i++)
        f->out[i].f = f->in[0][i].f / length;
}

void wgsl_fold_reflect(struct fold *f)
{
    combine(f, 1, -2 * dot(f, 0, 1));
}

void wgsl_fold_refract(struct fold *f)
{
    double ratio = f->in[2]->f;
    double cosine = dot(f, 0, 1);
    double k = 1 - ratio * ratio * (1 - cosine * cosine);
    if (k >= 0)
        combine(f, ratio, -(ratio * cosine + sqrt(k)));
}

void wgsl_fold_transpose(struct fold *f)
{
    size_t columns = columns_of(f->types[0]);
    size_t rows = rows_of(f->types[0]);
    for (size_t i = 0; i < columns * rows; i++)
        f->out[i % rows * columns + i / rows] = f->in[0][i];
}
