/* Single-threaded references, which read memory in order where that is easy. */
#include "bench/suites/profile_reference.h"

#include "bench/harness/bench_case.h"

struct matrix {
    const double *data;
    uint64_t rows, columns;
};

static struct matrix operand(const void *context, size_t index)
{
    const struct case_buffer *buffer = &((const struct case_spec *)context)->buffers[index];
    const struct shape *shape = &buffer->input.type.shape;
    return (struct matrix){buffer->columns, shape->dims[0], shape_count(shape) / shape->dims[0]};
}

static double at(struct matrix matrix, uint64_t row, uint64_t column)
{
    return matrix.data[column * matrix.rows + row];
}

void profile_add(const void *context, uint64_t line, struct expected *out)
{
    struct matrix a = operand(context, 0), b = operand(context, 1);
    for (uint64_t i = 0; i < a.rows; i++) {
        expected_add(&out[i], at(a, i, line));
        expected_add(&out[i], at(b, i, line));
    }
}

void profile_multiply(const void *context, uint64_t line, struct expected *out)
{
    struct matrix a = operand(context, 0), b = operand(context, 1);
    for (uint64_t i = 0; i < a.rows; i++)
        expected_add(&out[i], at(a, i, line) * at(b, i, line));
}

void profile_matmul(const void *context, uint64_t line, struct expected *out)
{
    struct matrix a = operand(context, 0), b = operand(context, 1);
    for (uint64_t k = 0; k < a.columns; k++) {
        double factor = at(b, k, line);
        for (uint64_t i = 0; i < a.rows; i++)
            expected_add(&out[i], at(a, i, k) * factor);
    }
}

void profile_transpose(const void *context, uint64_t line, struct expected *out)
{
    struct matrix a = operand(context, 0);
    for (uint64_t j = 0; j < a.columns; j++)
        out[j].value = at(a, line, j);
}

/* For an array with one column, this is the sum of the whole array. */
void profile_column_sums(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    for (uint64_t j = 0; j < a.columns; j++) {
        struct expected sum = {0};
        for (uint64_t i = 0; i < a.rows; i++)
            expected_add(&sum, at(a, i, j));
        out[j] = sum;
    }
}

void profile_row_means(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    double share = 1 / (double)a.columns;
    for (uint64_t j = 0; j < a.columns; j++)
        for (uint64_t i = 0; i < a.rows; i++)
            expected_add(&out[i], at(a, i, j) * share);
}

void profile_column_argmin(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    for (uint64_t j = 0; j < a.columns; j++)
        for (uint64_t i = 1; i < a.rows; i++)
            if (at(a, i, j) < at(a, (uint64_t)out[j].value, j))
                out[j].value = (double)i;
}

void profile_column_min(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    for (uint64_t j = 0; j < a.columns; j++)
        for (uint64_t i = 0; i < a.rows; i++)
            if (i == 0 || at(a, i, j) < out[j].value)
                out[j].value = at(a, i, j);
}

void profile_row_argmax(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    for (uint64_t j = 1; j < a.columns; j++)
        for (uint64_t i = 0; i < a.rows; i++)
            if (at(a, i, j) > at(a, i, (uint64_t)out[i].value))
                out[i].value = (double)j;
}

void profile_row_max(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    struct matrix a = operand(context, 0);
    for (uint64_t j = 0; j < a.columns; j++)
        for (uint64_t i = 0; i < a.rows; i++)
            if (j == 0 || at(a, i, j) > out[i].value)
                out[i].value = at(a, i, j);
}

void profile_scaled_gram(const void *context, uint64_t line, struct expected *out)
{
    struct matrix a = operand(context, 0);
    double scale = at(operand(context, 1), 0, line);
    for (uint64_t j = 0; j < a.columns; j++) {
        struct expected sum = {0};
        for (uint64_t i = 0; i < a.rows; i++)
            expected_add(&sum, at(a, i, j) * (at(a, i, line) * scale));
        out[j] = sum;
    }
}
