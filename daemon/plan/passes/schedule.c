/* A wave starts with the first step that is not yet in one. Each later step that conflicts with
 * nothing from there on is moved up to join it. So the products for q, k and v overlap on the
 * device, even if the job works on each result before it asks for the next. */
#include "plan/passes/schedule.h"

#include <string.h>

/* How many steps a wave looks ahead. It spans a layer of a model, and keeps planning linear. */
enum { WINDOW = 24 };

static bool overlap(const struct plan_region *a, const struct plan_region *b)
{
    if (a->space != b->space || a->index != b->index)
        return false;
    return a->shift != b->shift ||
           (a->offset < b->offset + b->size && b->offset < a->offset + a->size);
}

static bool conflict(const struct plan_step *a, const struct plan_step *b)
{
    for (const struct plan_access *x = a->accesses; x < a->accesses + a->access_count; x++)
        for (const struct plan_access *y = b->accesses; y < b->accesses + b->access_count; y++)
            if ((x->writes || y->writes) && overlap(&x->region, &y->region))
                return true;
    return false;
}

/* Whether steps[index] can run before all those from `first` on. */
static bool is_independent(const struct plan_step *steps, size_t first, size_t index)
{
    for (size_t i = index; i-- > first;)
        if (conflict(&steps[i], &steps[index]))
            return false;
    return true;
}

static uint64_t scratch_written(const struct plan_step *step)
{
    uint64_t bytes = 0;
    for (uint32_t a = 0; a < step->access_count; a++)
        if (step->accesses[a].writes && step->accesses[a].region.space == SPACE_SCRATCH)
            bytes += step->accesses[a].region.size;
    return bytes;
}

/* Gathers the wave that starts at `first` from the steps before `limit`, and returns its end. */
static size_t gather_wave(struct plan_step *steps, size_t first, size_t limit)
{
    size_t end = first + 1;
    uint64_t budget = BUILDER_WAVE_BYTES;
    for (size_t i = end; i < limit; i++) {
        /* A step that runs sooner needs its temporaries for longer. */
        uint64_t bytes = i == end ? 0 : scratch_written(&steps[i]);
        if (bytes > budget || !is_independent(steps, first, i))
            continue;
        budget -= bytes;
        const struct plan_step step = steps[i];
        memmove(&steps[end + 1], &steps[end], (i - end) * sizeof step);
        steps[end++] = step;
    }
    return end;
}

/* Marks each step that must start a wave: no step moves into or out of a loop, or past a user's
 * kernel. The array has one more entry, for the end of the plan. */
static const bool *find_fences(struct builder *builder)
{
    const struct plan *plan = builder->plan;
    bool *fences = ARENA_NEW(builder->temp_arena, bool, plan->steps.count + 1);
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct plan_step *step = &plan->steps.items[i];
        if (step->kind == STEP_LOOP_END)
            fences[step->loop->first_step] = true;
        if (step->kind == STEP_LOOP_END || step->kind == STEP_USER_KERNEL)
            fences[i] = fences[i + 1] = true;
    }
    fences[plan->steps.count] = true;
    return fences;
}

void schedule_steps(struct builder *builder)
{
    struct plan *plan = builder->plan;
    const bool *fences = find_fences(builder);
    builder->wave_ends = ARENA_NEW(builder->temp_arena, size_t, plan->steps.count);
    for (size_t first = 0; first < plan->steps.count;) {
        size_t limit = first + 1;
        while (!fences[limit] && limit < first + WINDOW)
            limit++;
        for (size_t end = gather_wave(plan->steps.items, first, limit); first < end; first++)
            builder->wave_ends[first] = end;
    }
}
