/* Pointers by number, for numbers that come in long runs. A zeroed one is empty. Neighbours share a
 * page, so it is many times smaller than a table of them, and adding the next one seldom misses the
 * processor's cache. */
#pragma once

#include "base/containers/table.h"

struct sparse_array {
    struct table pages;
};

void *sparse_array_find(const struct sparse_array *array, uint64_t number);
/* The number must be absent. The value is not NULL. */
void sparse_array_insert(struct sparse_array *array, uint64_t number, void *value);
/* The number must be present. */
void sparse_array_remove(struct sparse_array *array, uint64_t number);
/* Once it is empty. */
void sparse_array_free(struct sparse_array *array);
