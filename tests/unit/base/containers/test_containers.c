/* The containers, each against a plain array that does the same job slowly. */
#include <string.h>

#include "base/containers/arena.h"
#include "base/containers/free_list.h"
#include "base/containers/heap.h"
#include "base/containers/sparse_array.h"
#include "base/containers/table.h"
#include "base/system/alloc.h"
#include "unit.h"

enum { ITEMS = 300, ROUNDS = 20000 };

static size_t draw(uint64_t *seed, size_t below)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % below;
}

TEST(a_table_finds_what_is_in_it_through_any_removals)
{
    struct table table = {0};
    size_t keys[ITEMS];
    bool present[ITEMS] = {0};
    size_t count = 0;
    uint64_t seed = 1;
    for (size_t i = 0; i < ITEMS; i++)
        keys[i] = i;

    for (int round = 0; round < ROUNDS; round++) {
        size_t *key = &keys[draw(&seed, ITEMS)];
        assert_ptr_equal(table_find(&table, key, sizeof *key), present[*key] ? key : NULL);
        if (present[*key])
            assert_ptr_equal(table_remove(&table, key, sizeof *key), key);
        else
            table_insert(&table, key, sizeof *key, key);
        count = present[*key] ? count - 1 : count + 1;
        present[*key] = !present[*key];
    }

    size_t cursor = 0;
    for (const size_t *key; (key = table_next(&table, &cursor)); count--)
        assert_true(present[*key]);
    assert_int_equal(count, 0);
    table_free(&table);
}

TEST(a_table_gives_its_memory_back_as_it_empties)
{
    struct table table = {0};
    size_t keys[ITEMS];
    for (size_t i = 0; i < ITEMS; i++) {
        keys[i] = i;
        table_insert(&table, &keys[i], sizeof *keys, &keys[i]);
    }
    for (size_t i = 1; i < ITEMS; i++)
        assert_ptr_equal(table_remove(&table, &keys[i], sizeof *keys), &keys[i]);
    assert_ptr_equal(table_find(&table, keys, sizeof *keys), keys);
    assert_in_range(table.capacity, 2, 64);
    table_free(&table);
}

struct ranked {
    struct heap_node node;
    size_t rank;
};

static bool ranks_lower(const struct heap_node *a, const struct heap_node *b)
{
    return ((const struct ranked *)a)->rank < ((const struct ranked *)b)->rank;
}

TEST(a_heap_keeps_its_least_first_through_any_removals)
{
    struct heap heap = {.before = ranks_lower};
    struct ranked items[ITEMS];
    uint64_t seed = 2;
    for (size_t i = 0; i < ITEMS; i++)
        items[i] = (struct ranked){.rank = i};

    for (int round = 0; round < ROUNDS; round++) {
        struct heap_node *node = &items[draw(&seed, ITEMS)].node;
        if (round % 5 == 4 && heap.count > 0)
            heap_remove(&heap, heap_first(&heap));
        else if (node->position)
            heap_remove(&heap, node);
        else
            heap_push(&heap, node);

        size_t least = 0;
        while (least < ITEMS && !items[least].node.position)
            least++;
        assert_ptr_equal(heap_first(&heap), least < ITEMS ? &items[least].node : NULL);
    }
    heap_free(&heap);
}

TEST(allocations_never_overlap_and_freed_spans_coalesce)
{
    enum { SPACE = 4096 };
    struct free_list spans = {0};
    uint64_t offsets[ITEMS] = {0};
    size_t sizes[ITEMS] = {0};
    char taken[SPACE] = {0};
    uint64_t seed = 3;
    free_list_give(&spans, 0, SPACE);

    for (int round = 0; round < ROUNDS + ITEMS; round++) {
        size_t i = round < ROUNDS ? draw(&seed, ITEMS) : (size_t)(round - ROUNDS);
        size_t size = 1 + draw(&seed, 64);
        if (sizes[i]) {
            free_list_give(&spans, offsets[i], sizes[i]);
            memset(taken + offsets[i], 0, sizes[i]);
            sizes[i] = 0;
        } else if (round < ROUNDS && free_list_take(&spans, size, &offsets[i])) {
            assert_true(offsets[i] + size <= SPACE);
            assert_null(memchr(taken + offsets[i], 1, size));
            memset(taken + offsets[i], 1, size);
            sizes[i] = size;
        }
    }
    assert_true(free_list_take(&spans, SPACE, &offsets[0]));
    assert_false(free_list_take(&spans, 1, &offsets[0]));
    free_list_free(&spans);
}

TEST(a_free_list_takes_the_best_fit)
{
    struct free_list spans = {0};
    free_list_give(&spans, 0, 100);
    free_list_give(&spans, 200, 30);
    free_list_give(&spans, 300, 10);
    uint64_t offset = 0;
    assert_true(free_list_take(&spans, 20, &offset));
    assert_int_equal(offset, 200);
    free_list_free(&spans);
}

TEST(an_array_keeps_its_items_as_it_grows)
{
    struct arena arena = {0};
    ARRAY(size_t) numbers = {0};
    for (size_t i = 0; i < ROUNDS; i++) {
        size_t *number = ARRAY_PUSH(&arena, &numbers);
        assert_int_equal(*number, 0);
        *number = i;
        memset(arena_alloc(&arena, i % 7, 1), 1, i % 7);
    }
    for (size_t i = 0; i < ROUNDS; i++)
        assert_int_equal(numbers.items[i], i);
    arena_free(&arena);
}

TEST(sparse_array_values_are_found_and_their_pages_freed)
{
    struct sparse_array numbered = {0};
    bool present[ITEMS] = {0};
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        size_t i = draw(&seed, ITEMS);
        assert_ptr_equal(sparse_array_find(&numbered, UINT64_MAX - i),
                         present[i] ? &present[i] : NULL);
        if (present[i])
            sparse_array_remove(&numbered, UINT64_MAX - i);
        else
            sparse_array_insert(&numbered, UINT64_MAX - i, &present[i]);
        present[i] = !present[i];
    }
    for (size_t i = 0; i < ITEMS; i++)
        if (present[i])
            sparse_array_remove(&numbered, UINT64_MAX - i);
    assert_int_equal(numbered.pages.count, 0);
    sparse_array_free(&numbered);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sparse_array_values_are_found_and_their_pages_freed),
        cmocka_unit_test(a_table_finds_what_is_in_it_through_any_removals),
        cmocka_unit_test(a_heap_keeps_its_least_first_through_any_removals),
        cmocka_unit_test(allocations_never_overlap_and_freed_spans_coalesce),
        cmocka_unit_test(a_free_list_takes_the_best_fit),
        cmocka_unit_test(a_table_gives_its_memory_back_as_it_empties),
        cmocka_unit_test(an_array_keeps_its_items_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
