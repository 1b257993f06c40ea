/* Pointers by number, for numbers that come in long runs. A zeroed one is empty. Neighbours share a
 * page, so it is many times smaller than a table of them, and adding the next one seldom misses the
 * processor's cache. */
#pragma once

#include "base/containers/table.h"

struct numbered {
    struct table pages;
};

void *numbered_find(const struct numbered *numbered, uint64_t number);
/* The number must be absent. The value is not NULL. */
void numbered_insert(struct numbered *numbered, uint64_t number, void *value);
/* The number must be present. */
void numbered_remove(struct numbered *numbered, uint64_t number);
/* Once it is empty. */
void numbered_free(struct numbered *numbered);
