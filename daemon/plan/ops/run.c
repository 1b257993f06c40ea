/* The shape rule of run, the op for a user's kernel. Each binding that the kernel stores to gets an
 * UPDATE node before it, which gives the kernel memory of its own to change, and a SECOND_OUTPUT
 * node after it, which stands for what the kernel leaves there. */
#include <inttypes.h>

#include "plan/kernels/user_kernel.h"
#include "plan/ops/block_layout.h"
#include "plan/ops/run_bindings.h"

static enum status read_extents(struct checker *checker, const struct integers *given,
                                const uint32_t per_group[3], uint32_t out[3], struct error *err)
{
    const struct caps *caps = checker->caps;
    TRY(checker_extents(checker, &given, err));
    if (given->count < 1 || given->count > 3)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "there are %zu extents; give from 1 to 3, for x, y and z", given->count);
    for (size_t i = 0; i < 3; i++) {
        int64_t extent = i < given->count ? given->items[i] : 1;
        if (extent < 0)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "an extent is %" PRId64 ", and must be 0 or more", extent);
        uint64_t groups = divide_up((uint64_t)extent, per_group[i]);
        if (groups > caps->max_workgroups[i])
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "that is %" PRIu64 " workgroups along %c, and this device's limit is "
                             "%" PRIu32 "; spread them over more axes, or use larger workgroups",
                             groups, "xyz"[i], caps -> max_workgroups[i]);
        out[i] = (uint32_t)groups;
    }
    return STATUS_OK;
}

static enum status read_groups(struct checker *checker, const struct run_op *op,
                               struct user_call *call, struct error *err)
{
    if (!op->groups == !op->threads)
        return field_error(err, "threads", STATUS_BAD_REQUEST,
                           "run takes either \"threads\" or \"groups\", and this has %s",
                           op->groups ? "both" : "neither");
    const uint32_t *size = call->kernel->interface->workgroup_size;
    if (op->groups)
        TRY_FIELD("groups",
                  read_extents(checker, op->groups, (uint32_t[]){1, 1, 1}, call->groups, err));
    else
        TRY_FIELD("threads", read_extents(checker, op->threads, size, call->groups, err));
    return STATUS_OK;
}

static enum status read_push(struct checker *checker, const struct run_op *op,
                             struct user_call *call, struct error *err)
{
    static const struct data_type no_fields = {.kind = DATA_STRUCT};
    const struct data_type *type = call->kernel->interface->push;
    type = type ? type : &no_fields;
    call->push_bytes = (uint32_t)round_up(type->size, sizeof(uint32_t));
    struct graph *graph = checker->graph;
    size_t count = call->push_bytes / sizeof(uint32_t);
    uint32_t *words = ARENA_NEW(graph->arena, uint32_t, count);
    if (op->push)
        TRY(fields_pack(type, op->push, (void *)words, err));
    call->first_push = (uint32_t)graph->scalars.count;
    for (size_t i = 0; i < count; i++)
        graph_scalar(graph, words[i]);
    return STATUS_OK;
}

static enum status check_own_target(struct checker *checker, const struct interface *interface,
                                    const struct argument *const *arguments, size_t index,
                                    struct error *err)
{
    const char *name = binding_target(&interface->bindings[index], arguments[index]);
    for (size_t i = 0; name && i < index; i++) {
        const char *other = binding_target(&interface->bindings[i], arguments[i]);
        if (other && checker_name(checker, name) == checker_name(checker, other))
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "\"%s\" would be written through both \"%.100s\" and \"%.100s\"; give "
                             "each a buffer of its own",
                             name, interface->bindings[i].name, interface->bindings[index].name);
    }
    return STATUS_OK;
}

/* Every binding is read before any name is written, so each sees the values from before the op. */
static enum status add_nodes(struct checker *checker, const struct run_op *op,
                             struct user_call *call, const struct argument *const *arguments,
                             struct error *err)
{
    struct graph *graph = checker->graph;
    const struct interface *interface = call->kernel->interface;
    struct node *values[MAX_BINDINGS] = {0};
    struct node *args[MAX_BINDINGS];
    unsigned arg_count = 0;
    for (size_t i = 0; i < interface->binding_count; i++) {
        const struct binding *binding = &interface->bindings[i];
        if (!arguments[i])
            continue;
        if (binding_read(checker, binding, arguments[i], &values[i], err) != STATUS_OK ||
            check_own_target(checker, interface, arguments, i, err) != STATUS_OK)
            return binding_blame(op, arguments[i], err);
        if (binding->writes)
            values[i] = graph_add(graph, NODE_UPDATE, &values[i]->type, &values[i], 1);
        else if (values[i]->kind == NODE_NUMBER) /* This spares a step that would store it. */
            values[i] = graph_constant(graph, &values[i]->type, &values[i]->number);
        else /* A slice is bound with no copy only if it is known to start where a binding may. */
            graph_fix_starts(values[i]);
        if (binding->reads || binding->writes)
            args[arg_count++] = values[i];
    }

    struct node *run =
        graph_add(graph, NODE_RUN, &(struct array_type){.dtype = DTYPE_BOOL}, args, arg_count);
    call->op = run->op;
    run->call = call;
    run->wanted = true;
    for (size_t i = 0; i < interface->binding_count; i++) {
        struct node *value = values[i];
        if (value && interface->bindings[i].writes)
            value = value->update = graph_add(graph, NODE_SECOND_OUTPUT, &value->type, &run, 1);
        const char *name = binding_target(&interface->bindings[i], arguments[i]);
        if (value && name && checker_write(checker, name, value, err) != STATUS_OK)
            return binding_blame(op, arguments[i], err);
    }
    return STATUS_OK;
}

enum status shape_rule_run(struct checker *checker, const struct run_op *op, struct error *err)
{
    struct user_call *call = ARENA_NEW(checker->graph->arena, struct user_call, 1);
    enum status status =
        checker->params->find_kernel(checker->params->kernels, op, &call->kernel, err);
    checker->lacks_operand |= status == STATUS_NOT_FOUND;
    TRY(status);
    const struct argument *arguments[MAX_BINDINGS];
    TRY(binding_match(op, call->kernel->interface, arguments, err));
    TRY(read_groups(checker, op, call, err));
    TRY_FIELD("push", read_push(checker, op, call, err));
    return add_nodes(checker, op, call, arguments, err);
}

size_t checker_run_targets(struct checker *checker, const struct run_op *op,
                           const char *out[MAX_BINDINGS])
{
    const struct user_kernel *kernel = NULL;
    const struct argument *arguments[MAX_BINDINGS];
    struct error ignored;
    if (checker->params->find_kernel(checker->params->kernels, op, &kernel, &ignored) !=
            STATUS_OK ||
        binding_match(op, kernel->interface, arguments, &ignored) != STATUS_OK)
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < kernel->interface->binding_count; i++) {
        const char *name = binding_target(&kernel->interface->bindings[i], arguments[i]);
        if (name)
            out[count++] = name;
    }
    return count;
}
