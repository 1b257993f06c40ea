/* Checks the program again for two numbers of rows, and compares the graphs. */
#include "plan/batch_rows.h"

#include <inttypes.h>
#include <string.h>

#include "plan/passes/independence.h"

static enum status check_read_only(const struct draft *draft, struct error *err)
{
    const struct checker *checker = &draft->checker;
    for (size_t i = 0; i < checker->name_list.count; i++) {
        const struct name *name = checker->name_list.items[i];
        if (!name->temporary && (name->written || name->freed))
            return field_error(err, "batch", STATUS_INVALID_ARGUMENT,
                               "a program with \"batch\" may not change a buffer, and this one %s "
                               "\"%s\"; write only temporaries, whose names start with _, or leave "
                               "\"batch\" out",
                               name->freed ? "frees" : "writes", name->text);
    }
    return STATUS_OK;
}

/* The params of the draft's own call, but with inline arguments that have this many rows. */
static const struct plan_params *params_with_rows(struct draft *draft, uint64_t rows)
{
    struct plan_params *params = arena_copy(&draft->arena, draft->checker.params, sizeof *params);
    const struct program *program = params->program;
    struct call_arg *args = draft_sample_args(&draft->arena, program, rows);
    for (size_t i = 0; i < program->parameter_count; i++) {
        const struct integers *shape = &program->parameters[i].shape;
        for (size_t axis = 0; shape->words && axis < shape->count; axis++)
            if (shape->words[axis] && strcmp(shape->words[axis], program->batch) != 0)
                args[i].tensor.type.shape.dims[axis] =
                    checker_symbol(&draft->checker, shape->words[axis]);
    }
    params->args = args;
    params->max_returned_elements = UINT64_MAX;
    return params;
}

/* The proof cannot follow rows that have no elements, so their call is allowed, and runs alone. A
 * view counts as empty only if its source is: x[5:] is empty for a few rows, but mixes many. */
static bool has_empty_rows(const struct node *node)
{
    const struct node *source = node->kind == NODE_REINDEX ? node->args[0] : node;
    return shape_count(&source->type.shape) == 0;
}

static enum status compare(struct draft *draft, const struct draft samples[2], uint64_t rows,
                           struct error *err)
{
    const char *symbol = draft->checker.params->program->batch;
    uint64_t *strides = ARENA_NEW(&draft->arena, uint64_t, samples[0].graph.nodes.count);
    const struct node *mixer =
        independence_prove(&samples[0].graph, &samples[1].graph, rows, strides);
    if (mixer && has_empty_rows(mixer))
        return STATUS_OK;
    if (mixer) {
        err->status = error_set(err, STATUS_INVALID_ARGUMENT,
                                "\"batch\" needs each row of %.64s to be worked on alone and like "
                                "the others, and %s; leave \"batch\" out, or keep that axis apart",
                                symbol,
                                mixer->kind == NODE_RUN
                                    ? "that cannot be proved of a kernel of your own"
                                    : "this op mixes them, or depends on their number or order");
        return error_within(err, "/ops/%zu", mixer->op);
    }
    for (size_t i = 0; i < draft->returns.count; i++)
        draft->returns.items[i].row_stride = strides[samples[0].returns.items[i].node->id - 1];
    draft->rows = checker_symbol(&draft->checker, symbol);
    return STATUS_OK;
}

static enum status prove(struct draft *draft, struct draft samples[2], struct error *err)
{
    const char *symbol = draft->checker.params->program->batch;
    uint64_t rows = max_u64(checker_symbol(&draft->checker, symbol), 2);
    for (uint64_t i = 0; i < 2; i++) {
        enum status status =
            draft_check(&samples[i], params_with_rows(draft, rows + i), false, err);
        if (status == STATUS_OUT_OF_MEMORY)
            return STATUS_OK;
        if (status != STATUS_OK) {
            const struct error cause = *err;
            err->status = error_set(err, STATUS_INVALID_ARGUMENT,
                                    "with \"batch\", the program must take any %.64s, and for "
                                    "%" PRIu64 " it fails: %s",
                                    symbol, rows + i, cause.detail);
            memcpy(err->pointer, cause.pointer, sizeof err->pointer);
            return err->status;
        }
    }
    return compare(draft, samples, rows, err);
}

enum status batch_rows_prove(struct draft *draft, struct error *err)
{
    TRY(check_read_only(draft, err));
    struct draft samples[2] = {0};
    enum status status = prove(draft, samples, err);
    draft_clear(&samples[0]);
    draft_clear(&samples[1]);
    return status;
}
