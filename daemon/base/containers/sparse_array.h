/* Maps numbers to pointers, for numbers that are mostly consecutive. Neighbours share a page, so it
 * is many times smaller than a hash table and has fewer cache misses. A zeroed array is empty. */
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
/* The array must be empty. */
void sparse_array_free(struct sparse_array *array);
