/* An array with rows is seen as [blocks, rows, bytes of a row]. */
#include "engine/merging/rows.h"

#include <string.h>

#include "plan/call.h"

/* A range of the rows in an array that has `total` of them. */
struct row_range {
    char *data;
    uint64_t total, first;
};

static void copy_rows(struct row_range to, struct row_range from, uint64_t count, uint64_t blocks,
                      uint64_t row_bytes)
{
    for (uint64_t block = 0; block < blocks && row_bytes > 0; block++)
        memcpy(to.data + (block * to.total + to.first) * row_bytes,
               from.data + (block * from.total + from.first) * row_bytes, count * row_bytes);
}

static void *join_tensors(const struct execution *const *calls, size_t count, size_t parameter,
                          unsigned axis, struct array_type type, struct arena *arena)
{
    uint64_t rows = type.shape.dims[axis];
    uint64_t blocks = 1, row_bytes = dtype_size(type.dtype);
    for (unsigned i = 0; i < type.shape.rank; i++) {
        blocks *= i < axis ? type.shape.dims[i] : 1;
        row_bytes *= i > axis ? type.shape.dims[i] : 1;
    }

    struct row_range to = {arena_alloc(arena, array_bytes(&type), 1), rows, 0};
    for (size_t i = 0; i < count; i++) {
        const struct tensor *part = &execution_call(calls[i])->args[parameter].tensor;
        uint64_t own = part->type.shape.dims[axis];
        copy_rows(to, (struct row_range){part->data, own, 0}, own, blocks, row_bytes);
        to.first += own;
    }
    for (const struct row_range last = {to.data, rows, to.first - 1}; to.first < rows; to.first++)
        copy_rows(to, last, 1, blocks, row_bytes);
    return to.data;
}

struct call_arg *rows_outline(const struct job_params *call, uint64_t rows, struct arena *arena)
{
    const struct program *program = call->program;
    struct call_arg *args = ARENA_NEW(arena, struct call_arg, program->parameter_count);
    for (size_t i = 0; i < program->parameter_count; i++) {
        int axis = call_batch_axis(program, &program->parameters[i]);
        if (axis >= 0) {
            args[i].tensor.type = call->args[i].tensor.type;
            args[i].tensor.type.shape.dims[axis] = rows;
        } else {
            args[i] = call_arg_keep(&call->args[i], arena);
        }
    }
    return args;
}

uint64_t rows_bytes(const struct program *program, const struct call_arg *outline)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < program->parameter_count; i++)
        if (call_batch_axis(program, &program->parameters[i]) >= 0)
            bytes += array_bytes(&outline[i].tensor.type);
    return bytes;
}

void rows_join(const struct execution *const *calls, size_t count, struct call_arg *outline,
               struct arena *arena)
{
    const struct program *program = execution_call(calls[0])->program;
    for (size_t i = 0; i < program->parameter_count; i++) {
        int axis = call_batch_axis(program, &program->parameters[i]);
        struct tensor *joined = &outline[i].tensor;
        if (axis >= 0)
            joined->data = join_tensors(calls, count, i, (unsigned)axis, joined->type, arena);
    }
}

struct job_output *rows_split(const struct plan *own, const struct plan *merged,
                              const struct job_output *outputs, uint64_t first, struct arena *arena)
{
    struct job_output *parts = ARENA_NEW(arena, struct job_output, own->returns.count);
    for (size_t i = 0; i < own->returns.count; i++) {
        const struct plan_return *value = &own->returns.items[i];
        uint64_t bytes = array_bytes(&value->type);
        uint64_t row_bytes = merged->returns.items[i].row_stride * dtype_size(value->type.dtype);
        char *data = arena_alloc(arena, bytes, 1);
        if (row_bytes == 0)
            memcpy(data, outputs[i].tensor.data, bytes);
        else
            copy_rows((struct row_range){data, own->rows, 0},
                      (struct row_range){outputs[i].tensor.data, merged->rows, first}, own->rows,
                      bytes / row_bytes / own->rows, row_bytes);
        parts[i] = (struct job_output){arena_string(arena, value->name),
                                       {.type = value->type, .data = data}};
    }
    return parts;
}
