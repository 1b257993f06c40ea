/* A table of the names that a batch has asked about or written. */
#include "engine/submission/store_overlay.h"

#include <string.h>

/* A loop asks after each name that it may create, so not every miss is worth a search. */
enum { MAX_HINTS = 8 };

struct answer {
    enum status status;
    struct array_type type; /* With STATUS_OK. */
};

struct prospect {
    const char *name;
    bool asked; /* Of the store, which gave `stored`. */
    struct answer stored;
    struct answer now;
};

static struct answer ask_store(const struct store_overlay *overlay, const char *name,
                               struct error *err)
{
    struct answer answer = {0};
    answer.status = store_look_up(overlay->store, overlay->namespace, name, &answer.type, err);
    return answer;
}

static struct prospect *find(const struct store_overlay *overlay, const char *name)
{
    return table_find(&overlay->names, name, strlen(name));
}

static struct prospect *add(struct store_overlay *overlay, const char *name)
{
    struct prospect *prospect = ARENA_NEW(&overlay->arena, struct prospect, 1);
    prospect->name = arena_string(&overlay->arena, name);
    table_insert(&overlay->names, prospect->name, strlen(name), prospect);
    return prospect;
}

static enum status look_up(struct store_overlay *overlay, const char *name, struct array_type *out,
                           struct error *err)
{
    struct prospect *prospect = find(overlay, name);
    if (!prospect) {
        prospect = add(overlay, name);
        prospect->asked = true;
        prospect->now = prospect->stored = ask_store(overlay, name, err);
    } else if (prospect->now.status == STATUS_NOT_FOUND) {
        return store_refuse_missing(overlay->namespace, name, err);
    } else if (prospect->now.status != STATUS_OK) {
        /* Asked again for the message. If the answer has changed, store_overlay_holds is to notice.
         */
        prospect->now = ask_store(overlay, name, err);
        if (prospect->now.status != prospect->stored.status)
            prospect->stored.status = STATUS_PENDING;
    }
    *out = prospect->now.type;
    return prospect->now.status;
}

enum status store_overlay_look_up(void *context, const char *name, struct array_type *out,
                                  struct error *err)
{
    struct store_overlay *overlay = context;
    enum status status = look_up(overlay, name, out, err);
    if (status != STATUS_NOT_FOUND || overlay->hints == MAX_HINTS)
        return status;
    overlay->hints++;
    return store_refuse_with_hint(overlay->store, overlay->namespace, name, err);
}

static void set(struct store_overlay *overlay, const char *name, struct answer answer)
{
    struct prospect *prospect = find(overlay, name);
    (prospect ? prospect : add(overlay, name))->now = answer;
}

void store_overlay_apply(struct store_overlay *overlay, const struct plan *plan)
{
    for (size_t i = 0; i < plan->outputs.count; i++)
        set(overlay, plan->outputs.items[i].name,
            (struct answer){STATUS_OK, plan->outputs.items[i].type});
    for (size_t i = 0; i < plan->frees.count; i++)
        set(overlay, plan->frees.items[i], (struct answer){.status = STATUS_NOT_FOUND});
}

static bool are_equal(const struct answer *a, const struct answer *b)
{
    return a->status == b->status &&
           (a->status != STATUS_OK ||
            (a->type.dtype == b->type.dtype && shape_equal(&a->type.shape, &b->type.shape)));
}

bool store_overlay_holds(const struct store_overlay *overlay)
{
    size_t cursor = 0;
    for (const struct prospect *prospect; (prospect = table_next(&overlay->names, &cursor));) {
        if (!prospect->asked)
            continue;
        struct error ignored;
        struct answer answer = ask_store(overlay, prospect->name, &ignored);
        if (!are_equal(&answer, &prospect->stored))
            return false;
    }
    return true;
}

void store_overlay_clear(struct store_overlay *overlay)
{
    table_free(&overlay->names);
    arena_free(&overlay->arena);
}
