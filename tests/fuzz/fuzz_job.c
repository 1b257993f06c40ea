/* Jobs, programs and calls, from JSON to a plan. In a list, a call is of the program before it.
 *
 * Each input is also read with small changes. Where those leave a job's key as it was, the first
 * job's steps must serve for the second. */
#include <ctype.h>

#include "api/json/job_read.h"
#include "fuzz.h"
#include "job_world.h"
#include "plan/call.h"
#include "plan_checks.h"

enum { MAX_OPS = 40, TWINS = 3 };

static const struct json_limits limits = {.max_values = 1000, .max_depth = 64};

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    return mutate_json(bytes, size, room, seed);
}

/* A job or a call, or a program that is to be reviewed. */
struct work {
    const struct program *program;
    struct call_arg *args;
    bool stored;
};

/* What an input holds, up to its first fault. */
struct reading {
    struct arena arena;
    ARRAY(struct work) list;
    const struct program *callee;
};

static enum status add_work(struct reading *reading, const struct job_request *request, bool stored,
                            struct error *err)
{
    struct work work = {.program = &request->program, .stored = stored};
    if (request->bench || (request->callee && !reading->callee))
        return STATUS_OK;
    if (stored)
        reading->callee = work.program;
    if (request->callee) {
        work.program = reading->callee;
        TRY(call_match(work.program, request->args, &reading->arena, &work.args, err));
    }
    *ARRAY_PUSH(&reading->arena, &reading->list) = work;
    return STATUS_OK;
}

/* Each stage's input is freed before its result is used, since none may borrow from the last. */
static enum status read_job(const struct json_outline *outline, const struct json_span *text,
                            struct reading *reading, struct error *err)
{
    struct json_document document;
    TRY(json_document_open(outline, text, 0, &document, err));
    struct job_request *request = ARENA_NEW(&reading->arena, struct job_request, 1);
    bool stored = json_object_get(document.root, "params");
    enum status status = (stored ? program_read : job_read)(
        &(struct reader){.document = &document, .arena = &reading->arena}, document.root, MAX_OPS,
        request, err);
    json_document_free(&document);
    return status == STATUS_OK ? add_work(reading, request, stored, err) : status;
}

static enum status read_jobs(const struct json_outline *outline, struct reading *reading,
                             struct error *err)
{
    if (*outline->root.start != '[')
        return read_job(outline, &outline->root, reading, err);
    for (struct json_span job = {0}; json_outline_next_item(outline, &outline->root, &job);)
        TRY(read_job(outline, &job, reading, err));
    return STATUS_OK;
}

static void read_input(const char *bytes, size_t size, struct reading *out)
{
    struct json_outline outline;
    struct error err;
    enum status status = json_outline_make(bytes, size, limits, &outline, &err);
    if (status == STATUS_OK)
        status = read_jobs(&outline, out, &err);
    json_outline_free(&outline);
    if (status != STATUS_OK)
        check_refusal(status, &err);
}

/* In job_world.c, f32_2X3 is another buffer of the type that f32_2x3 has. */
static void rename_buffers(char *text, size_t size)
{
    for (size_t i = 1; i + 1 < size; i++)
        if (text[i] == 'x' && isdigit((unsigned char)text[i - 1]) &&
            isdigit((unsigned char)text[i + 1]))
            text[i] = 'X';
}

/* Changes one digit that starts a number. */
static void change_a_number(char *text, size_t size)
{
    for (size_t tried = 0, first = fuzz_choice(size + 1); tried + 1 < size; tried++) {
        char *at = &text[1 + (first + tried) % (size - 1)];
        if (isdigit((unsigned char)*at) && strchr("[,: -", at[-1])) {
            *at = (char)('0' + (*at - '0' + 1 + (int)fuzz_choice(9)) % 10);
            return;
        }
    }
}

static struct plan_params params_for(struct plan_params params, const struct work *work)
{
    params.program = work->program;
    params.args = work->args;
    return params;
}

/* The draft is NULL if the job is refused. */
static struct draft *draft_of(const struct plan_params *params, struct text *key)
{
    struct draft *draft = NULL;
    struct error err;
    if (plan_check(params, &draft, &err) == STATUS_OK) {
        draft_key(draft, key);
        return draft;
    }
    draft_free(draft);
    return NULL;
}

static void check_sharing(const struct plan_params *first, const struct plan_params *second,
                          bool must_share)
{
    struct text keys[2] = {0};
    struct draft *drafts[] = {draft_of(first, &keys[0]), draft_of(second, &keys[1])};
    bool both = drafts[0] && drafts[1];
    bool shares = both && keys[0].length == keys[1].length &&
                  !memcmp(keys[0].chars, keys[1].chars, keys[0].length);
    assert(shares || !both || !must_share);
    if (shares) {
        struct arena arena = {0};
        struct plan compiled, bound, own;
        struct error err;
        enum status status = plan_compile(drafts[0], &arena, &compiled, &err);
        assert(plan_build(second, &arena, &own, &err) == status);
        if (status == STATUS_OK) {
            plan_bind(drafts[1], &compiled, &arena, &bound);
            check_plans_equal(&bound, &own);
        }
        arena_free(&arena);
    }
    for (size_t i = 0; i < COUNT_OF(drafts); i++) {
        if (drafts[i])
            draft_free(drafts[i]);
        text_free(&keys[i]);
    }
}

static void try_twin(const struct reading *reading, const char *bytes, size_t size, bool renamed)
{
    char *text = fuzz_copy(bytes, size);
    (renamed ? rename_buffers : change_a_number)(text, size);
    struct reading twin = {0};
    read_input(text, size, &twin);
    for (size_t i = 0; i < reading->list.count && twin.list.count == reading->list.count; i++) {
        if (reading->list.items[i].stored)
            continue;
        const struct plan_params world = job_world(fuzz_choice(JOB_WORLD_DEVICES));
        const struct plan_params first = params_for(world, &reading->list.items[i]),
                                 second = params_for(world, &twin.list.items[i]);
        check_sharing(&first, &second, renamed && !memchr(bytes, 'X', size));
    }
    arena_free(&twin.arena);
    free(text);
}

struct planned {
    struct plan_params params;
    struct plan plan;
};

static bool plan_work(const struct work *work, size_t device, struct arena *arena,
                      struct planned *out)
{
    struct error err;
    out->params = params_for(job_world(device), work);
    enum status status =
        (work->stored ? plan_review : plan_build)(&out->params, arena, &out->plan, &err);
    if (status != STATUS_OK) {
        check_refusal(status, &err);
        assert(*err.pointer);
    } else if (!work->stored) {
        check_plan_arguments(&out->plan, &out->params);
    }
    return status == STATUS_OK;
}

/* Frees the reading. */
static void plan_everywhere(struct reading *reading)
{
    struct arena arena = {0};
    size_t count = 0, most = reading->list.count * JOB_WORLD_DEVICES;
    struct planned *all = ARENA_NEW(&arena, struct planned, most);
    for (size_t i = 0; i < most; i++)
        count += plan_work(&reading->list.items[i / JOB_WORLD_DEVICES], i % JOB_WORLD_DEVICES,
                           &arena, &all[count]);
    arena_free(&reading->arena);
    for (size_t i = 0; i < count; i++)
        check_plan(&all[i].plan, &all[i].params);
    arena_free(&arena);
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

void fuzz_one(const char *bytes, size_t size)
{
    check_against_jansson(bytes, size);
    struct reading reading = {0};
    read_input(bytes, size, &reading);
    for (size_t twin = 0; twin < TWINS && reading.list.count > 0; twin++)
        try_twin(&reading, bytes, size, twin == 0);
    plan_everywhere(&reading);
}
