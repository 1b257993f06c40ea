/* A user's kernel is never split, since it can see how many workgroups there are. It also cannot
 * skip its work once a loop is over, so in a loop kernels/control/run_gate.comp sets its size. */
#include "plan/kernels/user_kernel.h"

/* Nothing says how long a user's kernel takes. A guess on the long side keeps slices short. */
enum { FLOPS_PER_THREAD = 1000 };

bool user_steps_find_region(struct builder *builder, const struct elementwise *elementwise,
                            struct plan_region *out)
{
    const struct term *root = elementwise->root;
    uint64_t size = dtype_size(root->dtype);
    uint64_t count = shape_count(&elementwise->shape);
    if (count == 0) {
        *out = builder_constant(builder, "", 0);
        return true;
    }

    struct view view;
    if (!elementwise_as_view(elementwise, &view) || view.region.shift)
        return false;
    *out = view.region;
    out->offset += (uint64_t)view.layout.offset * size;
    out->size = count * size;
    view.layout.offset = 0;
    return layout_is_dense(&view.layout, &elementwise->shape) && out->offset % PLAN_ALIGNMENT == 0;
}

/* The gate still writes after the loop is over, so it gets a constant, whose memory is not
 * shared. */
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
    const uint32_t word = sizeof(uint32_t);
    for (uint32_t i = 0; i < params.size / word; i++)
        *ARRAY_PUSH(builder->arena, &params.slots) =
            (struct plan_slot){SLOT_SCALAR, call->first_push + i, i * word, word};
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

    const struct plan_kernel kernel = {.name = call->kernel->name, .built = call->kernel->built};
    struct plan_step step = {
        .kind = STEP_USER_KERNEL,
        .kernel = builder_kernel(builder, call->kernel, sizeof *call->kernel, kernel),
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
    const struct plan_check loop_limit = {.kind = CHECK_LOOP_LIMIT, .op = call->op};
    if (call->kernel->checks_loops)
        step.accesses[step.access_count++] =
            (struct plan_access){builder_check(builder, loop_limit), true};
    if (step.grid.indirect)
        step.accesses[step.access_count++].region = add_gate(builder, call->groups);

    /* Past this many threads a step is a slice by itself, and more would overflow the estimate. */
    threads = threads < UINT32_MAX ? threads : UINT32_MAX;
    step.dispatch_ns =
        min_u64(PLAN_STEP_NS, cost_of_bytes(builder->caps, bytes) +
                                  cost_of_flops(builder->caps, threads * FLOPS_PER_THREAD));
    *ARRAY_PUSH(builder->arena, &builder->plan->steps) = step;
}
