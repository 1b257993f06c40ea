/* Keeps one entry for each distinct kernel, which the ops that ask for that kernel share. */
#include "engine/submission/user_kernel_set.h"

#include <string.h>

#include "base/device/language.h"
#include "base/system/alloc.h"
#include "plan/ops/block_layout.h"
#include "proto/text/name.h"

/* A request holds all of its kernels until it is accepted, so it may have a quarter of the
 * cache. */
enum { MAX_KERNELS = 256 };

struct kernel_need {
    const struct run_op *op;     /* The first op that asked for it. */
    struct module_source source; /* For a named kernel, valid only in user_kernel_set_await. */
    struct digest key;
    bool invalid; /* The op itself is at fault, and there is nothing to build. */
    struct kernel *plain, *specialised;
    bool settled;
    struct error error;
    struct interface interface;
    struct user_kernel found;
};

static void describe_word(struct text *out, const char *word)
{
    text_append(out, word ? "+" : "-");
    text_append_bytes(out, word ? word : "", word ? strlen(word) + 1 : 1);
}

static void describe_value(struct text *out, const struct fields *value)
{
    const struct tensor *numbers = &value->numbers;
    const uint64_t words[] = {value->kind, numbers->type.dtype, shape_count(&numbers->type.shape)};
    text_append_bytes(out, words, sizeof words);
    if (value->kind == FIELDS_NUMBERS)
        text_append_bytes(out, numbers->data, array_bytes(&numbers->type));
}

/* The description is equal for ops that ask for the same kernel in the same words. */
static struct text describe(const struct run_op *op)
{
    struct text out = {0};
    const char *const words[] = {op->kernel, op->source, op->language, op->entry};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        describe_word(&out, words[i]);
    const struct fields *constants = op->constants;
    if (constants)
        describe_value(&out, constants);
    for (size_t i = 0; constants && constants->kind == FIELDS_OBJECT && i < constants->count; i++) {
        describe_word(&out, constants->keys[i]);
        describe_value(&out, &constants->items[i]);
    }
    return out;
}

static enum status blame(enum status status, const char *field, struct error *err)
{
    return status == STATUS_OK || status == STATUS_PENDING ? status
                                                           : error_within(err, "/%s", field);
}

static enum status read_source(const struct user_kernel_set *set, struct kernel_need *need,
                               struct error *err)
{
    const struct run_op *op = need->op;
    need->source = (struct module_source){.namespace = set->namespace,
                                          .bytes = op->source,
                                          .size = strlen(op->source),
                                          .entry = op->entry};
    TRY(blame(kernel_check_source_size(set->settings, need->source.size, err), "source", err));
    if (op->language)
        TRY(blame(language_parse(op->language, &need->source.language, err), "language", err));
    need->key = module_key(&need->source);
    if (op->constants && op->constants->count > 0) {
        need->source.goal = MODULE_LIST_CONSTANTS;
        need->key = module_variant_key(&need->key, &need->source);
    }
    return STATUS_OK;
}

static enum status check_op(const struct user_kernel_set *set, struct kernel_need *need,
                            struct error *err)
{
    const struct run_op *op = need->op;
    if (!op->kernel == !op->source)
        return blame(error_set(err, STATUS_BAD_REQUEST,
                               "run takes either the name of a \"kernel\" or its \"source\", and "
                               "this has %s",
                               op->kernel ? "both" : "neither"),
                     "kernel", err);
    if (op->source)
        return read_source(set, need, err);
    if (op->language || op->entry)
        return blame(error_set(err, STATUS_INVALID_ARGUMENT,
                               "this goes with \"source\"; a named kernel gets its language and "
                               "entry point from the query of its PUT"),
                     op->entry ? "entry" : "language", err);
    return blame(name_check("kernel", op->kernel, err), "kernel", err);
}

static void gather_one(struct user_kernel_set *set, const struct run_op *op, bool stored)
{
    struct text text = describe(op);
    if (set->needs.count < MAX_KERNELS &&
        !table_find(&set->by_description, alloc_checked_text(&text), text.length)) {
        struct kernel_need *need = ARENA_NEW(&set->arena, struct kernel_need, 1);
        need->op = op;
        bool forbidden = op->source && set->named_only && !stored;
        need->invalid =
            (forbidden ? blame(kernel_refuse_source(&need->error), "source", &need->error)
                       : check_op(set, need, &need->error)) != STATUS_OK;
        *ARRAY_PUSH(&set->arena, &set->needs) = need;
        table_insert(&set->by_description, arena_copy(&set->arena, text.chars, text.length),
                     text.length, need);
    }
    text_free(&text);
}

/* The recursion is bounded by the limit on the depth of JSON. */
void user_kernel_set_gather(struct user_kernel_set *set, const struct ops *ops,
                            bool stored) // NOLINT(misc-no-recursion)
{
    for (const struct op *op = ops->items; op < ops->items + ops->count; op++) {
        if (op->kind == OP_RUN)
            gather_one(set, &op->run, stored);
        if (op->kind == OP_REPEAT)
            user_kernel_set_gather(set, op->repeat.ops, stored);
    }
}

static void release(struct kernel_need *need)
{
    kernel_release(need->plain);
    kernel_release(need->specialised);
    need->plain = need->specialised = NULL;
    need->settled = false;
}

/* Looks up a named kernel, and starts over if the name has come to stand for another source. */
static enum status follow_name(const struct user_kernel_set *set, struct kernel_need *need,
                               struct error *err)
{
    const struct named_kernel *named = NULL;
    enum status status =
        registry_find_kernel(set->registry, set->namespace, need->op->kernel, &named, err);
    const struct digest key = named ? named->key : (struct digest){0};
    if (memcmp(&key, &need->key, sizeof key) != 0)
        release(need);
    need->key = key;
    if (named)
        need->source = named->source;
    return blame(status, "kernel", err);
}

/* Merges the op's constants over those of the named kernel's PUT. Both are sorted by name. */
static void merge_constants(struct module_source *source, const struct constant_value *given,
                            size_t count, struct arena *arena)
{
    const struct constant_value *stored = source->constants;
    size_t stored_count = source->constant_count, merged_count = 0;
    struct constant_value *merged = ARENA_NEW(arena, struct constant_value, stored_count + count);
    for (size_t s = 0, g = 0; s < stored_count || g < count;) {
        int order = s == stored_count ? 1 : g == count ? -1 : strcmp(stored[s].name, given[g].name);
        merged[merged_count++] = order < 0 ? stored[s] : given[g];
        s += order <= 0;
        g += order >= 0;
    }
    source->constants = merged;
    source->constant_count = merged_count;
}

static enum status specialise(struct user_kernel_set *set, struct kernel_need *need, size_t rank,
                              struct error *err)
{
    const struct module *plain = kernel_module(need->plain);
    const struct fields *given = need->op->constants;
    struct constant_value *values = NULL;
    TRY(fields_to_constants(&plain->interface, given, &set->arena, &values, err));
    size_t count = given ? given->count : 0;
    if (count == 0 && plain->spirv.size > 0)
        return STATUS_OK;

    struct module_source source = need->source;
    source.goal = MODULE_TO_RUN;
    merge_constants(&source, values, count, &set->arena);
    const struct digest key = module_variant_key(&need->key, &source);
    need->specialised = kernel_ref_user(set->cache, &source, &key, set->principal, rank, NULL);
    return STATUS_OK;
}

static enum status build(struct user_kernel_set *set, struct kernel_need *need, size_t rank,
                         struct waiter *waiter, struct error *err)
{
    const struct run_op *op = need->op;
    if (!need->plain)
        need->plain =
            kernel_ref_user(set->cache, &need->source, &need->key, set->principal, rank, NULL);
    TRY(blame(kernel_await(need->plain, waiter, err), op->kernel ? "kernel" : "source", err));
    if (!need->specialised)
        TRY(blame(specialise(set, need, rank, err), "constants", err));
    struct kernel *kernel = need->specialised ? need->specialised : need->plain;
    TRY(blame(kernel_await(kernel, waiter, err), "constants", err));
    need->interface = module_user_interface(kernel_module(kernel));
    need->found = (struct user_kernel){.name = op->kernel ? op->kernel : "source",
                                       .interface = &need->interface,
                                       .checks_loops = kernel_module(kernel)->checks_loops,
                                       .built = kernel};
    return STATUS_OK;
}

bool user_kernel_set_await(struct user_kernel_set *set, struct waiter *waiter, bool *changed)
{
    bool settled = true;
    waiter_leave(waiter); /* It may be waiting on a kernel that is about to be released. */
    for (size_t i = 0; i < set->needs.count; i++) {
        struct kernel_need *need = set->needs.items[i];
        if (need->invalid)
            continue;
        struct error *err = &need->error;
        enum status status = need->op->kernel ? follow_name(set, need, err) : STATUS_OK;
        if (need->settled)
            continue;
        err->status = status == STATUS_OK ? build(set, need, i, waiter, err) : status;
        need->settled = err->status != STATUS_PENDING;
        settled &= need->settled;
        *changed = true;
    }
    return settled;
}

enum status user_kernel_set_find(void *context, const struct run_op *op,
                                 const struct user_kernel **out, struct error *err)
{
    const struct user_kernel_set *set = context;
    struct text text = describe(op);
    const struct kernel_need *need =
        table_find(&set->by_description, alloc_checked_text(&text), text.length);
    text_free(&text);
    if (!need)
        return error_set(err, STATUS_TOO_LARGE,
                         "one request may run %d different kernels, counting each set of constants "
                         "apart, and this op has one more; split the request, or pass numbers that "
                         "vary in \"push\"",
                         MAX_KERNELS);
    *out = &need->found;
    if (need->error.status != STATUS_OK)
        *err = need->error;
    return need->error.status;
}

// NOLINTNEXTLINE(misc-no-recursion): as user_kernel_set_gather.
void user_kernel_set_list_serials(struct user_kernel_set *set, const struct ops *ops,
                                  struct text *out)
{
    for (const struct op *op = ops->items; op < ops->items + ops->count; op++) {
        if (op->kind == OP_RUN) {
            const struct user_kernel *kernel = NULL;
            struct error ignored;
            bool found = user_kernel_set_find(set, &op->run, &kernel, &ignored) == STATUS_OK;
            uint64_t serial = found && kernel ? kernel_serial(kernel->built) : 0;
            text_append_bytes(out, &serial, sizeof serial);
        }
        if (op->kind == OP_REPEAT)
            user_kernel_set_list_serials(set, op->repeat.ops, out);
    }
}

const struct module *user_kernel_set_blame(const struct user_kernel_set *set,
                                           const struct error *err)
{
    for (size_t i = 0; i < set->needs.count; i++) {
        const struct kernel_need *need = set->needs.items[i];
        if (need->plain && need->error.status == err->status &&
            strcmp(need->error.detail, err->detail) == 0)
            return kernel_module(need->specialised ? need->specialised : need->plain);
    }
    return NULL;
}

void user_kernel_set_free(struct user_kernel_set *set)
{
    for (size_t i = 0; i < set->needs.count; i++)
        release(set->needs.items[i]);
    table_free(&set->by_description);
    arena_free(&set->arena);
}
