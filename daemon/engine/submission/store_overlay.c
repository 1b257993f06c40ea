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

static struct answer ask_store(const struct outlook *outlook, const char *name, struct error *err)
{
    struct answer answer = {0};
    answer.status = store_look_up(outlook->store, outlook->namespace, name, &answer.type, err);
    return answer;
}

static struct prospect *find(const struct outlook *outlook, const char *name)
{
    return table_find(&outlook->names, name, strlen(name));
}

static struct prospect *add(struct outlook *outlook, const char *name)
{
    struct prospect *prospect = ARENA_NEW(&outlook->arena, struct prospect, 1);
    prospect->name = arena_string(&outlook->arena, name);
    table_insert(&outlook->names, prospect->name, strlen(name), prospect);
    return prospect;
}

static enum status look_up(struct outlook *outlook, const char *name, struct array_type *out,
                           struct error *err)
{
    struct prospect *prospect = find(outlook, name);
    if (!prospect) {
        prospect = add(outlook, name);
        prospect->asked = true;
        prospect->now = prospect->stored = ask_store(outlook, name, err);
    } else if (prospect->now.status == STATUS_NOT_FOUND) {
        return store_refuse_missing(outlook->namespace, name, err);
    } else if (prospect->now.status != STATUS_OK) {
        /* Asked again for the message. If the answer has changed, outlook_holds is to notice. */
        prospect->now = ask_store(outlook, name, err);
        if (prospect->now.status != prospect->stored.status)
            prospect->stored.status = STATUS_PENDING;
    }
    *out = prospect->now.type;
    return prospect->now.status;
}

enum status outlook_look_up(void *context, const char *name, struct array_type *out,
                            struct error *err)
{
    struct outlook *outlook = context;
    enum status status = look_up(outlook, name, out, err);
    if (status != STATUS_NOT_FOUND || outlook->hints == MAX_HINTS)
        return status;
    outlook->hints++;
    return store_refuse_with_hint(outlook->store, outlook->namespace, name, err);
}

static void set(struct outlook *outlook, const char *name, struct answer answer)
{
    struct prospect *prospect = find(outlook, name);
    (prospect ? prospect : add(outlook, name))->now = answer;
}

void outlook_apply(struct outlook *outlook, const struct plan *plan)
{
    for (size_t i = 0; i < plan->outputs.count; i++)
        set(outlook, plan->outputs.items[i].name,
            (struct answer){STATUS_OK, plan->outputs.items[i].type});
    for (size_t i = 0; i < plan->frees.count; i++)
        set(outlook, plan->frees.items[i], (struct answer){.status = STATUS_NOT_FOUND});
}

static bool are_equal(const struct answer *a, const struct answer *b)
{
    return a->status == b->status &&
           (a->status != STATUS_OK ||
            (a->type.dtype == b->type.dtype && shape_equal(&a->type.shape, &b->type.shape)));
}

bool outlook_holds(const struct outlook *outlook)
{
    size_t cursor = 0;
    for (const struct prospect *prospect; (prospect = table_next(&outlook->names, &cursor));) {
        if (!prospect->asked)
            continue;
        struct error ignored;
        struct answer answer = ask_store(outlook, prospect->name, &ignored);
        if (!are_equal(&answer, &prospect->stored))
            return false;
    }
    return true;
}

void outlook_clear(struct outlook *outlook)
{
    table_free(&outlook->names);
    arena_free(&outlook->arena);
}
