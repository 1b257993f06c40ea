/* A link for each different kernel, which ops that ask for the same one share. */
#include "engine/submission/user_kernel_set.h"

#include <string.h>

#include "base/device/language.h"
#include "base/system/alloc.h"
#include "plan/ops/block_layout.h"
#include "proto/text/name.h"

/* All are held until the request is accepted, and a quarter of the cache is enough for one. */
enum { MAX_LINKS = 256 };

struct link {
    const struct run_op *op;     /* The first that asked. */
    struct module_source source; /* Of a named kernel: only while user_kernel_set_await runs. */
    struct digest key;
    bool unsound; /* The op itself is at fault, and there is nothing to build. */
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

/* Equal for ops that ask for the same kernel in the same words. */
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

static enum status read_source(const struct user_kernel_set *user_kernels, struct link *link,
                               struct error *err)
{
    const struct run_op *op = link->op;
    if (user_kernels->named_only)
        return blame(kernel_refuse_source(err), "source", err);
    link->source = (struct module_source){.namespace = user_kernels->namespace,
                                          .bytes = op->source,
                                          .size = strlen(op->source),
                                          .entry = op->entry};
    TRY(blame(kernel_check_source_size(user_kernels->settings, link->source.size, err), "source",
              err));
    if (op->language)
        TRY(blame(language_parse(op->language, &link->source.language, err), "language", err));
    link->key = module_key(&link->source);
    if (op->constants && op->constants->count > 0) {
        link->source.goal = MODULE_LIST_CONSTANTS;
        link->key = module_variant_key(&link->key, &link->source);
    }
    return STATUS_OK;
}

static enum status check_op(const struct user_kernel_set *user_kernels, struct link *link,
                            struct error *err)
{
    const struct run_op *op = link->op;
    if (!op->kernel == !op->source)
        return blame(error_set(err, STATUS_BAD_REQUEST,
                               "run takes either the name of a \"kernel\" or its \"source\", and "
                               "this has %s",
                               op->kernel ? "both" : "neither"),
                     "kernel", err);
    if (op->source)
        return read_source(user_kernels, link, err);
    if (op->language || op->entry)
        return blame(error_set(err, STATUS_INVALID_ARGUMENT,
                               "this goes with \"source\"; a named kernel gets its language and "
                               "entry point from the query of its PUT"),
                     op->entry ? "entry" : "language", err);
    return blame(name_check("kernel", op->kernel, err), "kernel", err);
}

static void gather_one(struct user_kernel_set *user_kernels, const struct run_op *op)
{
    struct text text = describe(op);
    if (user_kernels->needs.count < MAX_LINKS &&
        !table_find(&user_kernels->by_description, alloc_checked_text(&text), text.length)) {
        struct link *link = ARENA_NEW(&user_kernels->arena, struct link, 1);
        link->op = op;
        link->unsound = check_op(user_kernels, link, &link->error) != STATUS_OK;
        *ARRAY_PUSH(&user_kernels->arena, &user_kernels->needs) = link;
        table_insert(&user_kernels->by_description,
                     arena_copy(&user_kernels->arena, text.chars, text.length), text.length, link);
    }
    text_free(&text);
}

/* As deep as the job's JSON, which is limited. */
void user_kernel_set_gather(struct user_kernel_set *user_kernels,
                            const struct ops *ops) // NOLINT(misc-no-recursion)
{
    for (const struct op *op = ops->items; op < ops->items + ops->count; op++) {
        if (op->kind == OP_RUN)
            gather_one(user_kernels, &op->run);
        if (op->kind == OP_REPEAT)
            user_kernel_set_gather(user_kernels, op->repeat.ops);
    }
}

static void release(struct link *link)
{
    kernel_release(link->plain);
    kernel_release(link->specialised);
    link->plain = link->specialised = NULL;
    link->settled = false;
}

/* Starts the link again if its name has come to stand for something else. */
static enum status follow_name(const struct user_kernel_set *user_kernels, struct link *link,
                               struct error *err)
{
    const struct named_kernel *named = NULL;
    enum status status = registry_find(user_kernels->registry, user_kernels->namespace,
                                       link->op->kernel, &named, err);
    const struct digest key = named ? named->key : (struct digest){0};
    if (memcmp(&key, &link->key, sizeof key) != 0)
        release(link);
    link->key = key;
    if (named)
        link->source = named->source;
    return blame(status, "kernel", err);
}

/* Those of the op, and those of a named kernel's PUT that it leaves alone, in order of name. */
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

static enum status specialise(struct user_kernel_set *user_kernels, struct link *link, size_t rank,
                              struct error *err)
{
    const struct module *plain = kernel_module(link->plain);
    const struct fields *given = link->op->constants;
    struct constant_value *values = NULL;
    TRY(fields_to_constants(&plain->interface, given, &user_kernels->arena, &values, err));
    size_t count = given ? given->count : 0;
    if (count == 0 && plain->spirv.size > 0)
        return STATUS_OK;

    struct module_source source = link->source;
    source.goal = MODULE_TO_RUN;
    merge_constants(&source, values, count, &user_kernels->arena);
    const struct digest key = module_variant_key(&link->key, &source);
    link->specialised =
        kernel_ref_user(user_kernels->cache, &source, &key, user_kernels->principal, rank, NULL);
    return STATUS_OK;
}

static enum status build(struct user_kernel_set *user_kernels, struct link *link, size_t rank,
                         struct waiter *waiter, struct error *err)
{
    const struct run_op *op = link->op;
    if (!link->plain)
        link->plain = kernel_ref_user(user_kernels->cache, &link->source, &link->key,
                                      user_kernels->principal, rank, NULL);
    TRY(blame(kernel_await(link->plain, waiter, err), op->kernel ? "kernel" : "source", err));
    if (!link->specialised)
        TRY(blame(specialise(user_kernels, link, rank, err), "constants", err));
    struct kernel *kernel = link->specialised ? link->specialised : link->plain;
    TRY(blame(kernel_await(kernel, waiter, err), "constants", err));
    link->interface = module_user_interface(kernel_module(kernel));
    link->found = (struct user_kernel){.name = op->kernel ? op->kernel : "source",
                                       .interface = &link->interface,
                                       .checks_loops = kernel_module(kernel)->checks_loops,
                                       .built = kernel};
    return STATUS_OK;
}

bool user_kernel_set_await(struct user_kernel_set *user_kernels, struct waiter *waiter,
                           bool *changed)
{
    bool settled = true;
    waiter_leave(waiter); /* It may be on the list of a kernel that is about to be let go. */
    for (size_t i = 0; i < user_kernels->needs.count; i++) {
        struct link *link = user_kernels->needs.items[i];
        if (link->unsound)
            continue;
        struct error *err = &link->error;
        enum status status = link->op->kernel ? follow_name(user_kernels, link, err) : STATUS_OK;
        if (link->settled)
            continue;
        err->status = status == STATUS_OK ? build(user_kernels, link, i, waiter, err) : status;
        link->settled = err->status != STATUS_PENDING;
        settled &= link->settled;
        *changed = true;
    }
    return settled;
}

enum status user_kernel_set_find(void *context, const struct run_op *op,
                                 const struct user_kernel **out, struct error *err)
{
    const struct user_kernel_set *user_kernels = context;
    struct text text = describe(op);
    const struct link *link =
        table_find(&user_kernels->by_description, alloc_checked_text(&text), text.length);
    text_free(&text);
    if (!link)
        return error_set(err, STATUS_TOO_LARGE,
                         "one request may run %d different kernels, counting each set of constants "
                         "apart, and this op has one more; split the request, or pass numbers that "
                         "vary in \"push\"",
                         MAX_LINKS);
    *out = &link->found;
    if (link->error.status != STATUS_OK)
        *err = link->error;
    return link->error.status;
}

// NOLINTNEXTLINE(misc-no-recursion): as user_kernel_set_gather.
void user_kernel_set_list_serials(struct user_kernel_set *user_kernels, const struct ops *ops,
                                  struct text *out)
{
    for (const struct op *op = ops->items; op < ops->items + ops->count; op++) {
        if (op->kind == OP_RUN) {
            const struct user_kernel *kernel = NULL;
            struct error ignored;
            bool found =
                user_kernel_set_find(user_kernels, &op->run, &kernel, &ignored) == STATUS_OK;
            uint64_t serial = found && kernel ? kernel_serial(kernel->built) : 0;
            text_append_bytes(out, &serial, sizeof serial);
        }
        if (op->kind == OP_REPEAT)
            user_kernel_set_list_serials(user_kernels, op->repeat.ops, out);
    }
}

const struct module *user_kernel_set_blame(const struct user_kernel_set *user_kernels,
                                           const struct error *err)
{
    for (size_t i = 0; i < user_kernels->needs.count; i++) {
        const struct link *link = user_kernels->needs.items[i];
        if (link->plain && link->error.status == err->status &&
            strcmp(link->error.detail, err->detail) == 0)
            return kernel_module(link->specialised ? link->specialised : link->plain);
    }
    return NULL;
}

void user_kernel_set_free(struct user_kernel_set *user_kernels)
{
    for (size_t i = 0; i < user_kernels->needs.count; i++)
        release(user_kernels->needs.items[i]);
    table_free(&user_kernels->by_description);
    arena_free(&user_kernels->arena);
}
