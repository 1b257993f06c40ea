/* Reads the positions and seeds that ops give as the names of values. */
#include "plan/kernels/index/index.h"
#include "plan/ops/checker.h"

static enum status read_one_integer(struct checker *checker, const char *text, struct node **out,
                                    struct error *err)
{
    TRY(checker_read(checker, text, out, err));
    const struct array_type *type = &(*out)->type;
    if (!dtype_is_integer(type->dtype))
        return error_set(err, STATUS_DTYPE_MISMATCH,
                         "\"%s\" is %s, and must be an integer; convert it with a map op, as in "
                         "i64(x)",
                         text, dtype_name(type->dtype));
    if (shape_count(&type->shape) != 1)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "\"%s\" is %s, and must be one integer; slice or reduce it", text,
                         shape_text(&type->shape).chars);
    return STATUS_OK;
}

enum status checker_read_integer(struct checker *checker, const char *text, struct node **out,
                                 struct error *err)
{
    TRY(read_one_integer(checker, text, out, err));
    *out = graph_reshape(checker->graph, *out, &(struct shape){0});
    return STATUS_OK;
}

enum status checker_read_position(struct checker *checker, const char *text, uint64_t last,
                                  struct node **out, struct error *err)
{
    TRY(read_one_integer(checker, text, out, err));
    *out = position_node(checker->graph, *out, last);
    return STATUS_OK;
}
