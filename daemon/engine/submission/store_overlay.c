/* A table of the names that a batch has asked about or written. */
#include "engine/submission/store_overlay.h"

#include <string.h>

/* A loop looks up each name that it may create, so not every miss is worth a search for a hint. */
enum { MAX_HINTS = 8 };

struct lookup_result {
    enum status status;
    struct array_type type; /* With STATUS_OK. */
};

struct overlay_entry {
    const char *name;
    bool asked; /* The store was asked, and gave `stored`. */
    struct lookup_result stored;
    struct lookup_result now;
};

static struct lookup_result ask_store(const struct store_overlay *overlay, const char *name,
                                      struct error *err)
{
    struct lookup_result result = {0};
    result.status = store_look_up(overlay->store, overlay->namespace, name, &result.type, err);
    return result;
}

static struct overlay_entry *find(const struct store_overlay *overlay, const char *name)
{
    return table_find(&overlay->names, name, strlen(name));
}

static struct overlay_entry *add(struct store_overlay *overlay, const char *name)
{
    struct overlay_entry *entry = ARENA_NEW(&overlay->arena, struct overlay_entry, 1);
    entry->name = arena_string(&overlay->arena, name);
    table_insert(&overlay->names, entry->name, strlen(name), entry);
    return entry;
}

void store_overlay_begin(struct store_overlay *overlay)
{
    overlay->generation = store_generation(overlay->store, overlay->namespace);
    overlay->overlaid = overlay->has_misses = false;
}

uint64_t store_overlay_generation(const struct store_overlay *overlay)
{
    return overlay->overlaid ? 0 : overlay->generation;
}

static enum status look_up(struct store_overlay *overlay, const char *name, struct array_type *out,
                           struct error *err)
{
    struct overlay_entry *entry = find(overlay, name);
    if (!entry) {
        entry = add(overlay, name);
        entry->asked = true;
        entry->now = entry->stored = ask_store(overlay, name, err);
    } else if (entry->now.status == STATUS_NOT_FOUND) {
        return store_refuse_missing(overlay->namespace, name, err);
    } else if (entry->now.status != STATUS_OK) {
        /* Ask again to get the message. If the answer has changed, store_overlay_holds must
         * fail. */
        entry->now = ask_store(overlay, name, err);
        if (entry->now.status != entry->stored.status)
            entry->stored.status = STATUS_PENDING;
    }
    *out = entry->now.type;
    return entry->now.status;
}

enum status store_overlay_look_up(void *context, const char *name, struct array_type *out,
                                  struct error *err)
{
    struct store_overlay *overlay = context;
    enum status status = look_up(overlay, name, out, err);
    overlay->has_misses |= status != STATUS_OK;
    if (status != STATUS_NOT_FOUND || overlay->no_hints || overlay->hints == MAX_HINTS)
        return status;
    overlay->hints++;
    return store_refuse_with_hint(overlay->store, overlay->namespace, name, err);
}

static void set(struct store_overlay *overlay, const char *name, struct lookup_result result)
{
    struct overlay_entry *entry = find(overlay, name);
    (entry ? entry : add(overlay, name))->now = result;
    overlay->overlaid = true;
}

void store_overlay_bind(struct store_overlay *overlay, const char *name,
                        const struct array_type *type)
{
    set(overlay, name, (struct lookup_result){STATUS_OK, *type});
}

void store_overlay_apply(struct store_overlay *overlay, const struct plan *plan)
{
    for (size_t i = 0; i < plan->outputs.count; i++)
        store_overlay_bind(overlay, plan->outputs.items[i].name, &plan->outputs.items[i].type);
    for (size_t i = 0; i < plan->frees.count; i++)
        set(overlay, plan->frees.items[i], (struct lookup_result){.status = STATUS_NOT_FOUND});
}

static bool are_equal(const struct lookup_result *a, const struct lookup_result *b)
{
    return a->status == b->status &&
           (a->status != STATUS_OK ||
            (a->type.dtype == b->type.dtype && shape_equal(&a->type.shape, &b->type.shape)));
}

bool store_overlay_holds(const struct store_overlay *overlay, bool by_generation)
{
    bool same_generation =
        store_generation(overlay->store, overlay->namespace) == overlay->generation;
    if (same_generation ? !overlay->has_misses : by_generation)
        return same_generation;
    size_t cursor = 0;
    for (const struct overlay_entry *entry; (entry = table_next(&overlay->names, &cursor));) {
        if (!entry->asked)
            continue;
        struct error ignored;
        struct lookup_result result = ask_store(overlay, entry->name, &ignored);
        if (!are_equal(&result, &entry->stored))
            return false;
    }
    return true;
}

void store_overlay_clear(struct store_overlay *overlay)
{
    table_free(&overlay->names);
    arena_free(&overlay->arena);
}
