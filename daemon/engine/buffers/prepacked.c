/* Finds forms by recipe, and decides whether there is room for another. */
#include "engine/buffers/prepacked.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"

/* Each slice and order of a buffer is a form of its own, and the list is searched in turn. */
enum { MAX_FORMS = 64 };

static struct form *find_or_add(struct form **list, const struct plan_form *planned)
{
    size_t size = planned->recipe_bytes;
    for (size_t count = 0; *list;) {
        struct form *form = *list;
        if (form->recipe_bytes == size && memcmp(form->recipe, planned->recipe, size) == 0)
            return form;
        if (!form->spare.block.home) { /* The pool took it back, or never had room. */
            *list = form->next;
            free(form);
        } else if (++count < MAX_FORMS) {
            list = &form->next;
        } else {
            return NULL;
        }
    }
    *list = alloc_zeroed(1, sizeof **list + size);
    (*list)->recipe_bytes = size;
    memcpy((*list)->recipe, planned->recipe, size);
    return *list;
}

/* Forms that pushed each other out would be made anew by every job, and gain nothing. */
static bool has_plenty(const struct pool *pool, uint64_t size)
{
    struct pool_usage usage = pool_usage(pool);
    return usage.used + usage.offered + size <= usage.limit / 4 * 3;
}

enum status form_take(struct form **list, const struct plan_form *planned, struct pool *pool,
                      struct waiter *waiter, struct form **out)
{
    *out = NULL;
    struct form *form = find_or_add(list, planned);
    if (!form)
        return STATUS_OK;
    if (!form->spare.block.home) {
        if (!has_plenty(pool, planned->size))
            return STATUS_OK;
        struct error shortage;
        enum status status = pool_take(pool, planned->size, waiter, &form->spare.block, &shortage);
        if (status != STATUS_OK)
            return status == STATUS_PENDING ? status : STATUS_OK;
        form->made = false;
    } else if (form->users == 0) {
        block_withdraw(&form->spare);
    }
    form->users++;
    *out = form;
    return STATUS_OK;
}

void form_release(struct form *form)
{
    if (form && --form->users == 0)
        block_offer(&form->spare);
}

void forms_free(struct form *list)
{
    for (struct form *next; list; list = next) {
        next = list->next;
        assert(list->users == 0);
        block_withdraw(&list->spare);
        block_release(&list->spare.block);
        free(list);
    }
}
