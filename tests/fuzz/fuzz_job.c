/* Jobs, from JSON to a plan: every step fits the device and stays inside the job's memory. */
#include "api/json/job_read.h"
#include "fuzz.h"
#include "job_world.h"
#include "proto/text/name.h"

enum { MAX_OPS = 40 };

static const struct json_limits limits = {.max_values = 1000, .max_depth = 64};

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    return mutate_json(bytes, size, room, seed);
}

static uint64_t memory_size(const struct plan *plan, const struct plan_region *region)
{
    if (region->space == SPACE_SCRATCH)
        return plan->scratch_bytes;
    if (region->space == SPACE_INPUT) {
        assert(region->index < plan->inputs.count);
        return array_bytes(&plan->inputs.items[region->index].type);
    }
    assert(region->index < plan->outputs.count);
    return array_bytes(&plan->outputs.items[region->index].type);
}

static void check_region(const struct plan *plan, const struct plan_region *region)
{
    if (region->size == 0)
        return;
    uint64_t size = memory_size(plan, region);
    assert(region->offset <= size && region->size <= size - region->offset);
    assert(region->prepacked <= plan->prepacked_list.count);
}

static void check_step(const struct plan *plan, const struct plan_step *step,
                       const struct caps *caps)
{
    assert(step->kernel < plan->kernels.count);
    const struct plan_kernel *kernel = &plan->kernels.items[step->kernel];
    assert(*kernel->name && kernel->threads <= caps->max_workgroup_size);
    assert(step->groups > 0 && step->groups_per_dispatch > 0);
    assert(min_u64(step->groups, step->groups_per_dispatch) <= caps->max_workgroups[0]);
    bool users = step->kind == STEP_USER_KERNEL;
    assert(step->params.size % (users ? 4 : 8) == 0);
    for (size_t axis = 0; users && axis < 3; axis++)
        assert(step->grid.groups[axis] <= caps->max_workgroups[axis]);
    if (step->kind == STEP_PREPACK)
        assert(step->prepacked < plan->prepacked_list.count);
    if (step->kind == STEP_LOOP_END)
        assert(step->loop->first_step <= (size_t)(step - plan->steps.items) &&
               step->loop->status < plan->status_count);

    for (uint32_t i = 0; i < step->access_count; i++) {
        const struct plan_access *access = &step->accesses[i];
        check_region(plan, &access->region);
        assert(!access->writes || access->region.space != SPACE_INPUT || !access->region.size);
    }
    for (size_t i = 0; i < step->params.slots.count; i++) {
        const struct plan_slot *slot = &step->params.slots.items[i];
        assert(slot->offset + slot->size <= step->params.size);
        assert(slot->index <
               (slot->kind == SLOT_SCALAR ? plan->scalars.count : step->access_count));
    }
}

static bool is_written(const struct plan *plan, size_t output)
{
    for (size_t s = 0; s < plan->steps.count; s++) {
        const struct plan_step *step = &plan->steps.items[s];
        for (const struct plan_access *at = step->accesses;
             at < step->accesses + step->access_count; at++)
            if (at->writes && at->region.space == SPACE_OUTPUT && at->region.index == output)
                return true;
    }
    return false;
}

static void check_output(const struct plan *plan, size_t index, const struct caps *caps)
{
    const struct plan_output *output = &plan->outputs.items[index];
    struct error err;
    assert(name_check("buffer", output->name, &err) == STATUS_OK);
    check_type(&output->type);
    uint64_t bytes = array_bytes(&output->type);
    assert(bytes <= caps->max_buffer_bytes);
    if (output->has_base)
        assert(bytes == memory_size(plan, &(struct plan_region){.space = SPACE_INPUT,
                                                                .index = output->base}));
    else /* Or it would show what the memory held before. */
        assert(bytes == 0 || is_written(plan, index));
    for (size_t i = 0; i < index; i++)
        assert(strcmp(output->name, plan->outputs.items[i].name) != 0);
}

static void check_plan(const struct plan *plan, const struct plan_params *params)
{
    assert(plan->status_count * sizeof(struct plan_status) <= plan->constant_bytes);
    assert(plan->constant_bytes <= plan->scratch_bytes);
    for (size_t i = 0; i < plan->steps.count; i++)
        check_step(plan, &plan->steps.items[i], params->caps);
    for (size_t i = 0; i < plan->outputs.count; i++)
        check_output(plan, i, params->caps);
    for (size_t i = 0; i < plan->returns.count; i++) {
        const struct plan_return *value = &plan->returns.items[i];
        check_type(&value->type);
        check_region(plan, &value->region);
        assert(*value->name && value->region.size == array_bytes(&value->type));
        assert(shape_count(&value->type.shape) <= params->max_returned_elements);
    }
}

static void plan_everywhere(const struct program *program, struct arena *reading)
{
    struct arena planning = {0};
    struct plan_params params[JOB_WORLD_DEVICES];
    struct plan plans[JOB_WORLD_DEVICES];
    bool planned[JOB_WORLD_DEVICES];
    for (size_t i = 0; i < JOB_WORLD_DEVICES; i++) {
        struct error err;
        params[i] = job_world(program, i);
        enum status status = plan_build(&params[i], &planning, &plans[i], &err);
        planned[i] = status == STATUS_OK;
        if (!planned[i]) {
            check_refusal(status, &err);
            assert(*err.pointer);
        }
    }
    arena_free(reading);
    for (size_t i = 0; i < JOB_WORLD_DEVICES; i++)
        if (planned[i])
            check_plan(&plans[i], &params[i]);
    arena_free(&planning);
}

/* Each stage's input is freed before its result is used, since none may borrow from the last. */
static enum status run_job(const struct json_outline *outline, const struct json_span *text,
                           struct error *err)
{
    struct json_document document;
    TRY(json_document_open(outline, text, 0, &document, err));
    struct arena reading = {0};
    struct job_request request;
    enum status status = job_read(&(struct reader){.document = &document, .arena = &reading},
                                  document.root, MAX_OPS, &request, err);
    json_document_free(&document);
    if (status == STATUS_OK && !request.bench)
        plan_everywhere(&request.program, &reading);
    arena_free(&reading);
    return status;
}

/* jansson is the reference for all that it can read. It has no NaN, no integers beyond int64 and no
 * -0, and overlooks a NUL that follows a number. */
static void check_against_jansson(const char *bytes, size_t size)
{
    struct json_document whole;
    struct error err;
    enum status status = json_document_load(bytes, size, limits, &whole, &err);
    json_error_t fault;
    json_t *tree = json_loadb(bytes, size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &fault);
    if (tree && status == STATUS_OK)
        assert(json_equal(tree, whole.root) || memmem(bytes, size, "-0", 2));
    else if (tree)
        assert(status == STATUS_TOO_LARGE || memchr(bytes, '\0', size));
    else if (status == STATUS_OK)
        assert(json_error_code(&fault) == json_error_numeric_overflow ||
               memmem(bytes, size, "NaN", 3) || memmem(bytes, size, "Infinity", 8));
    assert(status != STATUS_OK || whole.outline.root.item_count == json_array_size(whole.root));
    json_decref(tree);
    json_document_free(&whole);
}

static enum status run_jobs(const struct json_outline *outline, struct error *err)
{
    if (*outline->root.start != '[')
        return run_job(outline, &outline->root, err);
    for (struct json_span job = {0}; json_outline_next_item(outline, &outline->root, &job);)
        TRY(run_job(outline, &job, err));
    return STATUS_OK;
}

void fuzz_one(const char *bytes, size_t size)
{
    check_against_jansson(bytes, size);
    struct json_outline outline;
    struct error err;
    enum status status = json_outline_make(bytes, size, limits, &outline, &err);
    if (status == STATUS_OK)
        status = run_jobs(&outline, &err);
    json_outline_free(&outline);
    if (status != STATUS_OK)
        check_refusal(status, &err);
}
