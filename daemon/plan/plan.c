/* Walks a program in order, keeping track of what each name stands for. */
#include "plan/plan.h"

#include <inttypes.h>
#include <string.h>

#include "plan/copy.h"
#include "plan/matmul.h"
#include "plan/planner.h"
#include "plan/reduce.h"
#include "proto/name.h"
#include "proto/tensor_json.h"

struct name {
    bool bound;
    struct view view;
    size_t last_writer; /* The index of an op, or SIZE_MAX. */
};

static const char *out_of(const struct op *op)
{
    return op->out ? op->out : "_";
}

static struct name *intern(struct planner *planner, const char *text)
{
    struct name *name = table_find(&planner->names, text, strlen(text));
    if (!name) {
        name = ARENA_NEW(planner->builder.arena, struct name, 1);
        name->last_writer = SIZE_MAX;
        table_insert(&planner->names, text, strlen(text), name);
    }
    return name;
}

static enum status read_name(struct planner *planner, const char *text, struct view *out,
                             struct error *err)
{
    TRY(name_check_operand(text, err));
    struct name *name = intern(planner, text);
    if (!name->bound && name_is_temporary(text))
        return error_set(err, STATUS_NOT_FOUND,
                         "no earlier op of this job writes the temporary \"%s\"; temporaries end "
                         "with their job, so keep values in buffers, whose names have no leading _",
                         text);
    if (!name->bound) {
        struct array_type type;
        TRY(planner->params->lookup(planner->params->context, text, &type, err));
        struct arena *arena = planner->builder.arena;
        struct plan *plan = planner->builder.plan;
        name->bound = true;
        name->view =
            view_dense(&type, (struct plan_region){SPACE_INPUT, (uint32_t)plan->inputs.count, 0,
                                                   array_bytes(&type)});
        *ARRAY_PUSH(arena, &plan->inputs) = (struct plan_buffer){arena_string(arena, text), type};
    }
    *out = name->view;
    return STATUS_OK;
}

enum status planner_operand(struct planner *planner, const struct operand *operand,
                            enum dtype beside, struct view *out, struct error *err)
{
    if (operand->kind == OPERAND_NAME)
        return read_name(planner, operand->name, out, err);

    struct array_type type = operand->tensor.type;
    if (operand->kind == OPERAND_BARE && beside != DTYPE_NONE)
        type.dtype = beside;
    else if (operand->kind == OPERAND_BARE && type.dtype != DTYPE_BOOL)
        type.dtype = DTYPE_F32;
    void *contents = arena_alloc(planner->builder.arena, array_bytes(&type), 1);
    TRY(tensor_convert_exact(contents, type.dtype, &operand->tensor, err));
    *out = view_dense(&type, builder_constant(&planner->builder, contents, array_bytes(&type)));
    return STATUS_OK;
}

static enum status check_size(const struct caps *caps, const struct array_type *type,
                              struct error *err)
{
    TRY(shape_check(&type->shape, err));
    uint64_t bytes = array_bytes(type);
    if (bytes <= caps->max_buffer_bytes)
        return STATUS_OK;
    return error_set(err, STATUS_OUT_OF_MEMORY,
                     "the result would be %s %s, which is %s (%" PRIu64
                     " bytes), and this device's "
                     "max_buffer_bytes is %" PRIu64 "; split it into smaller parts",
                     dtype_name(type->dtype), shape_text(&type->shape).chars,
                     size_text(bytes).chars, bytes, caps->max_buffer_bytes);
}

static const char *current_out(const struct planner *planner)
{
    return out_of(&planner->params->program->ops[planner->op_index]);
}

static bool outlives_job(struct planner *planner)
{
    const char *text = current_out(planner);
    return !name_is_temporary(text) && intern(planner, text)->last_writer == planner->op_index;
}

static void bind_result(struct planner *planner, struct view view)
{
    struct name *name = intern(planner, current_out(planner));
    name->bound = true;
    name->view = view;
}

enum status planner_result(struct planner *planner, const struct array_type *type, struct sink *out,
                           struct error *err)
{
    struct builder *builder = &planner->builder;
    TRY(check_size(builder->caps, type, err));
    *out = (struct sink){.dtype = type->dtype};
    if (outlives_job(planner)) {
        struct plan *plan = builder->plan;
        out->region =
            (struct plan_region){SPACE_OUTPUT, (uint32_t)plan->outputs.count, 0, array_bytes(type)};
        *ARRAY_PUSH(builder->arena, &plan->outputs) =
            (struct plan_buffer){arena_string(builder->arena, current_out(planner)), *type};
    } else {
        out->region = builder_scratch(builder, array_bytes(type));
    }
    bind_result(planner, view_dense(type, out->region));
    return STATUS_OK;
}

enum status planner_result_view(struct planner *planner, const struct view *view, struct error *err)
{
    if (!outlives_job(planner)) {
        bind_result(planner, *view);
        return STATUS_OK;
    }
    struct sink sink;
    TRY(planner_result(planner, &view->type, &sink, err));
    copy_plan(&planner->builder, view, &sink);
    return STATUS_OK;
}

struct view planner_copy(struct planner *planner, const struct view *view, enum dtype dtype)
{
    struct array_type type = {dtype, view->type.shape};
    struct sink sink = {builder_scratch(&planner->builder, array_bytes(&type)), dtype};
    copy_plan(&planner->builder, view, &sink);
    return view_dense(&type, sink.region);
}

enum status planner_axes(const struct integers *given, const struct shape *shape,
                         unsigned out[SHAPE_MAX_RANK], struct error *err)
{
    int64_t rank = shape->rank;
    bool seen[SHAPE_MAX_RANK] = {0};
    for (size_t i = 0; i < given->count; i++) {
        int64_t axis = given->items[i];
        if (axis < -rank || axis >= rank)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "there is no axis %" PRId64 " in shape %s, which has %" PRId64
                             "; they count from 0, or back from -1",
                             axis, shape_text(shape).chars, rank);
        axis += axis < 0 ? rank : 0;
        if (seen[axis])
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "axis %" PRId64 " is given twice; name each at most once", axis);
        seen[axis] = true;
        out[i] = (unsigned)axis;
    }
    return STATUS_OK;
}

static enum status plan_op(struct planner *planner, const struct op *op, struct error *err)
{
    static enum status (*const planners[])(struct planner *, const struct op *, struct error *) = {
#define OP(name, text) [OP_##name] = plan_op_##name,
#define FIELD(op, member, type, need)
#include "proto/ops.def"
#undef FIELD
#undef OP
    };
    TRY_FIELD("out", name_check_operand(out_of(op), err));
    return planners[op->kind](planner, op, err);
}

/* Sends the value of `text` back as `key`. */
static enum status add_return(struct planner *planner, const char *text, const char *key,
                              uint64_t *elements, struct error *err)
{
    struct plan *plan = planner->builder.plan;
    for (size_t i = 0; i < plan->returns.count; i++)
        if (strcmp(plan->returns.items[i].name, key) == 0)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "the reply already has an output \"%s\"; return each name once, and "
                             "give the last op an `out` to return a buffer called \"result\"",
                             key);

    struct view view = {0};
    TRY(read_name(planner, text, &view, err));
    *elements += tensor_json_count(&view.type.shape, TENSOR_ENCODING_JSON);
    if (*elements > planner->params->max_returned_elements)
        return error_set(err, STATUS_TOO_LARGE,
                         "with \"%s\", which is %s, the reply would hold %" PRIu64 " elements, and "
                         "the limit is %" PRIu64 "; write it to a buffer with `out`, and read that "
                         "with GET /v1/buffers/NAME?format=npy",
                         key, shape_text(&view.type.shape).chars, *elements,
                         planner->params->max_returned_elements);
    if (!view_is_dense(&view))
        view = planner_copy(planner, &view, view.type.dtype);
    struct arena *arena = planner->builder.arena;
    *ARRAY_PUSH(arena, &plan->returns) =
        (struct plan_return){arena_string(arena, key), view.type, view.region};
    return STATUS_OK;
}

static enum status plan_program(struct planner *planner, struct error *err)
{
    const struct program *program = planner->params->program;
    for (size_t i = 0; i < program->op_count; i++)
        intern(planner, out_of(&program->ops[i]))->last_writer = i;
    for (size_t i = 0; i < program->op_count; i++) {
        planner->op_index = i;
        if (plan_op(planner, &program->ops[i], err) != STATUS_OK)
            return error_within(err, "/ops/%zu", i);
    }

    uint64_t elements = 0;
    if (program->op_count > 0 && !program->ops[program->op_count - 1].out &&
        add_return(planner, "_", "result", &elements, err) != STATUS_OK)
        return error_within(err, "/ops/%zu", program->op_count - 1);
    for (size_t i = 0; i < program->return_count; i++)
        if (add_return(planner, program->returns[i], program->returns[i], &elements, err) !=
            STATUS_OK)
            return error_within(err, "/return/%zu", i);
    builder_finish(&planner->builder);
    return STATUS_OK;
}

enum status plan_build(const struct plan_params *params, struct arena *arena, struct plan *out,
                       struct error *err)
{
    *out = (struct plan){0};
    struct planner planner = {.params = params,
                              .builder = {.arena = arena, .caps = params->caps, .plan = out}};
    enum status status = plan_program(&planner, err);
    table_free(&planner.names);
    builder_free(&planner.builder);
    return status;
}

/* The cursor's low byte counts matmul's variants, and the rest of it those of reduce. */
bool plan_variant_next(const struct caps *caps, size_t *cursor, struct plan_variant *out)
{
    size_t matmul = *cursor & UINT8_MAX;
    size_t reduce = *cursor >> 8;
    bool found = matmul_variant_next(caps, &matmul, out) || reduce_variant_next(&reduce, out);
    *cursor = reduce << 8 | matmul;
    return found;
}
