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

static struct page *find_page(const struct numbered *numbered, uint64_t number)
{
    uint64_t index = number / PAGE_VALUES;
    return table_find(&numbered->pages, &index, sizeof index);
}

void *numbered_find(const struct numbered *numbered, uint64_t number)
{
    const struct page *page = find_page(numbered, number);
    return page ? page->values[number % PAGE_VALUES] : NULL;
}

void numbered_insert(struct numbered *numbered, uint64_t number, void *value)
{
    struct page *page = find_page(numbered, number);
    if (!page) {
        page = NEW(struct page);
        page->index = number / PAGE_VALUES;
        table_insert(&numbered->pages, &page->index, sizeof page->index, page);
    }
    assert(value && !page->values[number % PAGE_VALUES]);
    page->values[number % PAGE_VALUES] = value;
    page->count++;
}

void numbered_remove(struct numbered *numbered, uint64_t number)
{
    struct page *page = find_page(numbered, number);
    assert(page && page->values[number % PAGE_VALUES]);
    page->values[number % PAGE_VALUES] = NULL;
    if (--page->count == 0)
        free(table_remove(&numbered->pages, &page->index, sizeof page->index));
}

void numbered_free(struct numbered *numbered)
{
    assert(numbered->pages.count == 0);
    table_free(&numbered->pages);
}
