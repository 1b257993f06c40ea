/* A user's kernel is one dispatch, since it can see how many workgroups there are. It cannot be
 * told to do nothing once its loop is over, so there kernels/control/run_gate.comp sets its size.
 */
#include "plan/kernels/user_kernel.h"

#include <string.h>

/* Nothing says how long a user's kernel takes. A guess on the long side keeps slices short. */
enum { FLOPS_PER_THREAD = 1000 };

bool user_steps_find_region(struct builder *builder, const struct elementwise *elementwise,
                            struct plan_region *out)
{
    const struct term *root = elementwise->root;
    uint64_t size = dtype_size(root->dtype);
    uint64_t count = shape_count(&elementwise->shape);
    if (count == 0 || (root->kind == TERM_NUMBER && count == 1)) {
        *out = builder_constant(builder, &root->bits, count * size);
        return true;
    }

    struct view view;
    if (!elementwise_as_view(elementwise, &view))
        return false;
    *out = view.region;
    out->offset += (uint64_t)view.layout.offset * size;
    out->size = count * size;
    view.layout.offset = 0;
    return layout_is_dense(&view.layout, &elementwise->shape) && out->offset % PLAN_ALIGNMENT == 0;
}

static uint32_t intern_kernel(struct builder *builder, const struct user_kernel *kernel)
{
    const uint32_t *found = table_find(&builder->kernels, kernel, sizeof *kernel);
    if (found)
        return *found;
    uint32_t *index = ARENA_NEW(builder->temp_arena, uint32_t, 1);
    *index = (uint32_t)builder->plan->kernels.count;
    *ARRAY_PUSH(builder->arena, &builder->plan->kernels) = (struct plan_kernel){
        .name = arena_string(builder->arena, kernel->name), .built = kernel->built};
    table_insert(&builder->kernels, kernel, sizeof *kernel, index);
    return *index;
}

/* It still writes once the loop is over, so it shares no memory with what the loop has left. */
static struct plan_region add_gate(struct builder *builder, const uint32_t groups[3])
{
    struct plan_region size = builder_constant(builder, groups, 3 * sizeof *groups);
    struct plan_region status = builder->skip_if;
    builder->skip_if = (struct plan_region){0};
    struct launch launch = launch_begin(builder, "control/run_gate.comp", 1);
    launch_reads(&launch, "status", status);
    launch_writes(&launch, "size", size);
    launch_u32(&launch, "x", groups[0]);
    launch_u32(&launch, "y", groups[1]);
    launch_u32(&launch, "z", groups[2]);
    launch_end(&launch, "run_gate", 1, 0);
    builder->skip_if = status;
    return size;
}

static struct plan_access access_of(const struct binding *binding, struct plan_region region)
{
    if (binding->kind == BINDING_UNIFORM)
        region.size = min_u64(region.size, round_up(binding->type->size, UNIFORM_STEP));
    return (struct plan_access){.region = region, .writes = binding->writes};
}

/* Any push constant may change between executions, so each 32-bit word gets a slot. */
static struct plan_template push_template(struct builder *builder, const struct user_call *call)
{
    struct plan_template params = {.bytes = arena_alloc(builder->arena, call->push_bytes, 1),
                                   .size = call->push_bytes};
    uint32_t word;
    for (uint32_t offset = 0; offset < params.size; offset += sizeof word) {
        memcpy(&word, (const char *)call->push + offset, sizeof word);
        *ARRAY_PUSH(builder->arena, &params.slots) =
            (struct plan_slot){SLOT_SCALAR, builder_scalar(builder, word), offset, sizeof word};
    }
    return params;
}

void user_steps_add(struct builder *builder, const struct user_call *call,
                    const struct plan_region *regions)
{
    const struct interface *interface = call->kernel->interface;
    double threads = 1;
    for (size_t i = 0; i < 3; i++)
        threads *= (double)call->groups[i] * interface->workgroup_size[i];
    if (threads == 0)
        return;

    struct plan_step step = {
        .kind = STEP_USER_KERNEL,
        .kernel = intern_kernel(builder, call->kernel),
        .groups = 1,
        .groups_per_dispatch = 1,
        .params = push_template(builder, call),
        .accesses = ARENA_NEW(builder->arena, struct plan_access, interface->binding_count + 2),
        .grid = {{call->groups[0], call->groups[1], call->groups[2]},
                 .indirect = builder->skip_if.size > 0},
    };
    uint64_t bytes = 0;
    for (size_t i = 0; i < interface->binding_count; i++) {
        const struct binding *binding = &interface->bindings[i];
        bool used = binding->reads || binding->writes;
        step.accesses[step.access_count++] =
            access_of(binding, used ? *regions++ : (struct plan_region){.space = SPACE_SCRATCH});
        bytes += step.accesses[i].region.size;
    }
    if (call->kernel->checks_loops)
        step.accesses[step.access_count++] =
            (struct plan_access){.region = builder_loop_check(builder, call->op), .writes = true};
    if (step.grid.indirect)
        step.accesses[step.access_count++].region = add_gate(builder, call->groups);

    /* Past this many threads a step is a slice by itself, and more would overflow the estimate. */
    threads = threads < UINT32_MAX ? threads : UINT32_MAX;
    step.dispatch_ns =
        min_u64(PLAN_STEP_NS, cost_of_bytes(builder->caps, bytes) +
                                  cost_of_flops(builder->caps, threads * FLOPS_PER_THREAD));
    *ARRAY_PUSH(builder->arena, &builder->plan->steps) = step;
}
