/* A table of pages, each of which exists while it holds a value. */
#include "base/containers/sparse_array.h"

#include <assert.h>
#include <stdlib.h>

#include "base/system/alloc.h"

enum { PAGE_VALUES = 32 };

struct page {
    uint64_t index;
    size_t count;
    void *values[PAGE_VALUES];
};

static struct page *find_page(const struct sparse_array *array, uint64_t number)
{
    uint64_t index = number / PAGE_VALUES;
    return table_find(&array->pages, &index, sizeof index);
}

void *sparse_array_find(const struct sparse_array *array, uint64_t number)
{
    const struct page *page = find_page(array, number);
    return page ? page->values[number % PAGE_VALUES] : NULL;
}

void sparse_array_insert(struct sparse_array *array, uint64_t number, void *value)
{
    struct page *page = find_page(array, number);
    if (!page) {
        page = NEW(struct page);
        page->index = number / PAGE_VALUES;
        table_insert(&array->pages, &page->index, sizeof page->index, page);
    }
    assert(value && !page->values[number % PAGE_VALUES]);
    page->values[number % PAGE_VALUES] = value;
    page->count++;
}

void sparse_array_remove(struct sparse_array *array, uint64_t number)
{
    struct page *page = find_page(array, number);
    assert(page && page->values[number % PAGE_VALUES]);
    page->values[number % PAGE_VALUES] = NULL;
    if (--page->count == 0)
        free(table_remove(&array->pages, &page->index, sizeof page->index));
}

void sparse_array_free(struct sparse_array *array)
{
    assert(array->pages.count == 0);
    table_free(&array->pages);
}
