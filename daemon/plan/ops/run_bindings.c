/* Matches a `run` op's arguments to its kernel's bindings, and refuses any that would be unsafe. */
#include "plan/ops/run_bindings.h"

#include <inttypes.h>
#include <string.h>

#include "plan/kernels/user_kernel.h"
#include "plan/ops/block_layout.h"
#include "proto/json/json.h"

/* This limit is for a whole job. It is needed because "{}" can stand for a block of any size. */
#define MAX_PACKED_BYTES (16 * MIB)

enum status binding_blame(const struct run_op *op, const struct argument *argument,
                          struct error *err)
{
    err->status = argument->key ? json_error_within_key(err, argument->key)
                                : error_within(err, "/%td", argument - op->bindings->items);
    return error_within(err, "/bindings");
}

static enum status refuse_count(const struct interface *interface, size_t count, struct error *err)
{
    struct text names = {0};
    for (size_t i = 0; i < interface->binding_count; i++)
        text_printf(&names, "%s%.40s", i ? ", " : ": ", interface->bindings[i].name);
    enum status status = field_error(err, "bindings", STATUS_INVALID_ARGUMENT,
                                     "the op gives %zu binding%s, and the kernel has %zu%s", count,
                                     count == 1 ? "" : "s", interface->binding_count,
                                     names.chars ? names.chars : "");
    text_free(&names);
    return status;
}

enum status binding_match(const struct run_op *op, const struct interface *interface,
                          const struct argument **out, struct error *err)
{
    const struct arguments *given = op->bindings ? op->bindings : &(struct arguments){0};
    if (!given->by_name && given->count != interface->binding_count)
        return refuse_count(interface, given->count, err);

    const char *names[MAX_BINDINGS];
    for (size_t i = 0; i < interface->binding_count; i++) {
        names[i] = interface->bindings[i].name;
        out[i] = NULL;
    }
    for (size_t i = 0; i < given->count; i++) {
        const struct argument *argument = &given->items[i];
        size_t index = i;
        if (given->by_name && fields_find("binding", argument->key, names, interface->binding_count,
                                          &index, err) != STATUS_OK)
            return binding_blame(op, argument, err);
        if (argument->operand || argument->fields || argument->out)
            out[index] = argument;
    }
    for (size_t i = 0; i < interface->binding_count; i++)
        if (!out[i] && (interface->bindings[i].reads || interface->bindings[i].writes))
            return field_error(err, "bindings", STATUS_INVALID_ARGUMENT,
                               "the kernel uses its binding \"%.100s\"; give that a value",
                               names[i]);
    return STATUS_OK;
}

const char *binding_target(const struct binding *binding, const struct argument *argument)
{
    if (!argument || argument->out)
        return argument ? argument->out : NULL;
    bool named = argument->operand && argument->operand->kind == OPERAND_NAME;
    return binding->writes && named ? argument->operand->name : NULL;
}

/* Gives the dtype whose bit is set, or DTYPE_NONE unless exactly one is. */
static enum dtype only_dtype(unsigned dtypes)
{
    for (enum dtype dtype = DTYPE_NONE + 1; dtype < DTYPE_END; dtype++)
        if (dtypes == 1U << dtype)
            return dtype;
    return DTYPE_NONE;
}

static enum status require_one_dtype(const struct binding *binding, const char *advice,
                                     enum dtype *out, struct error *err)
{
    *out = only_dtype(data_dtypes(binding->type));
    if (*out != DTYPE_NONE)
        return STATUS_OK;
    return error_set(err, STATUS_DTYPE_MISMATCH, "the kernel's \"%.100s\" holds several dtypes; %s",
                     binding->name, advice);
}

static enum status read_zeros(struct checker *checker, const struct binding *binding,
                              const struct argument *argument, struct node **out, struct error *err)
{
    struct array_type type = {.dtype = argument->dtype};
    if (!type.dtype)
        TRY(require_one_dtype(binding, "give the new buffer a \"dtype\"", &type.dtype, err));
    TRY_FIELD("shape", checker_shape(checker, argument->shape, &type.shape, err));
    TRY_FIELD("shape", checker_check_size(checker, &type, err));
    *out =
        graph_broadcast(checker->graph, graph_number(checker->graph, type.dtype, 0), &type.shape);
    return STATUS_OK;
}

static enum status read_fields(struct checker *checker, const struct binding *binding,
                               const struct fields *fields, struct node **out, struct error *err)
{
    if (data_is_open(binding->type))
        return error_set(
            err, STATUS_INVALID_ARGUMENT,
            "the kernel's \"%.100s\" has no fixed size, so it takes no fields by name; "
            "bind a buffer, a tensor object or {\"out\":NAME,\"shape\":[N]}",
            binding->name);
    const struct array_type type = {DTYPE_U8, {1, {round_up(binding->type->size, UNIFORM_STEP)}}};
    checker->packed_bytes += array_bytes(&type);
    if (checker->packed_bytes > MAX_PACKED_BYTES)
        return error_set(
            err, STATUS_TOO_LARGE,
            "with this one, the job's blocks of fields take more than the limit of %s; "
            "keep them in buffers",
            size_text(MAX_PACKED_BYTES).chars);

    void *bytes = arena_alloc(checker->graph->arena, array_bytes(&type), 1);
    TRY(fields_pack(binding->type, fields, bytes, err));
    *out = graph_tensor(checker->graph, &(struct tensor){.type = type, .data = bytes});
    return STATUS_OK;
}

static bool has_field_called_data(const struct data_type *type)
{
    for (uint32_t i = 0; type->kind == DATA_STRUCT && i < type->count; i++)
        if (strcmp(type->members[i].name, "data") == 0)
            return !data_is_open(type);
    return false;
}

/* Numbers for a uniform block go to its fields, which may have gaps between them. */
static enum status read_value(struct checker *checker, const struct binding *binding,
                              const struct argument *argument, struct node **out, struct error *err)
{
    const struct operand *operand = argument->operand;
    if (argument->out)
        return read_zeros(checker, binding, argument, out, err);
    if (!operand || (argument->fields && has_field_called_data(binding->type)))
        return read_fields(checker, binding, argument->fields, out, err);
    if (binding->kind == BINDING_UNIFORM && operand->kind == OPERAND_BARE)
        return read_fields(checker, binding, &(struct fields){.numbers = operand->tensor}, out,
                           err);

    enum dtype dtype = DTYPE_NONE;
    if (operand->kind == OPERAND_BARE)
        TRY(require_one_dtype(binding, "bind a buffer or a tensor object, which has a dtype",
                              &dtype, err));
    return checker_operand_as(checker, operand, dtype, out, err);
}

/* Finds a float type of the binding that a buffer of `dtype` must not be read as, or DTYPE_NONE.
 * Any buffer may be read as integers. Integers may be read as floats of the same width, or as a
 * struct of mixed types. A u8 buffer may be read as anything. */
static enum dtype find_clash(unsigned dtypes, enum dtype dtype)
{
    if (dtypes >> dtype & 1 || dtype == DTYPE_U8)
        return DTYPE_NONE;
    for (enum dtype other = DTYPE_NONE + 1; other < DTYPE_END; other++) {
        bool other_width = dtypes == 1U << other && dtype_size(other) != dtype_size(dtype);
        if (dtypes >> other & 1 && dtype_is_float(other) && (dtype_is_float(dtype) || other_width))
            return other;
    }
    return DTYPE_NONE;
}

static enum status check_dtype(const struct binding *binding, enum dtype dtype, struct error *err)
{
    enum dtype held = find_clash(data_dtypes(binding->type), dtype);
    if (held == DTYPE_NONE)
        return STATUS_OK;
    return error_set(err, STATUS_DTYPE_MISMATCH,
                     "this is %s, and the kernel's \"%.100s\" holds %s; convert it with a map op, "
                     "or upload it with ?dtype=%s",
                     dtype_name(dtype), binding->name, dtype_name(held), dtype_name(held));
}

static enum status check_size(const struct caps *caps, const struct binding *binding,
                              const struct array_type *type, struct error *err)
{
    uint64_t bytes = array_bytes(type);
    if (bytes < binding->type->size)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "this is %s %s, which is %" PRIu64 " bytes, and the kernel's \"%.100s\" "
                         "needs at least %" PRIu32,
                         dtype_name(type->dtype), shape_text(&type->shape).chars, bytes,
                         binding->name, binding->type->size);
    if (binding->kind == BINDING_STORAGE && bytes > caps->user.max_storage_bytes)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "this is %" PRIu64 " bytes (%s), and this device's max_binding_bytes is "
                         "%" PRIu32 "; bind a slice of it at a time",
                         bytes, size_text(bytes).chars, caps->user.max_storage_bytes);
    return STATUS_OK;
}

enum status binding_read(struct checker *checker, const struct binding *binding,
                         const struct argument *argument, struct node **out, struct error *err)
{
    TRY(read_value(checker, binding, argument, out, err));
    TRY(check_dtype(binding, (*out)->type.dtype, err));
    return check_size(checker->caps, binding, &(*out)->type, err);
}
