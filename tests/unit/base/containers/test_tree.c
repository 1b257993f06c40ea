/* A tree keeps its order, and no order of keys makes its calls cost more than a logarithm. */
#include "base/containers/tree.h"
#include "base/system/alloc.h"
#include "unit.h"

enum { COUNT = 1 << 14, LOG_COUNT = 14 };

static struct item {
    int key;
    struct tree_node node;
} items[COUNT];

static size_t comparisons;

static int key_of(const struct tree_node *node)
{
    return node ? CONTAINER_OF(node, struct item, node)->key : -1;
}

static int compare(const void *key, const struct tree_node *node)
{
    comparisons++;
    return *(const int *)key - key_of(node);
}

/* With the even numbers, in the order that an odd stride gives. */
static struct tree fill(int stride)
{
    struct tree tree = {0};
    for (int i = 0; i < COUNT; i++) {
        items[i].key = 2 * (i * stride % COUNT);
        tree_insert(&tree, compare, &items[i].key, &items[i].node);
    }
    return tree;
}

TEST(it_finds_each_key_and_its_neighbours)
{
    struct tree tree = fill(7919);
    for (int key = 0; key < 2 * COUNT; key += 4)
        assert_int_equal(key_of(tree_remove(&tree, compare, &key)), key);
    assert_null(tree_remove(&tree, compare, &(int){0}));

    for (int key = 0; key < 2 * COUNT; key++) {
        int after = (key + 2) / 4 * 4 + 2, before = (key + 1) / 4 * 4 - 2;
        assert_int_equal(key_of(tree_find(&tree, compare, &key)), key % 4 == 2 ? key : -1);
        assert_int_equal(key_of(tree_after(&tree, compare, &key)), after < 2 * COUNT ? after : -1);
        assert_int_equal(key_of(tree_before(&tree, compare, &key)), before > 0 ? before : -1);
    }
    size_t left = 0;
    while (tree_pop(&tree))
        left++;
    assert_int_equal(left, COUNT / 2);
}

/* The mean depth of a random tree is 1.39 times the logarithm. */
TEST(sorted_keys_cost_a_logarithm_each)
{
    comparisons = 0;
    struct tree tree = fill(1);
    int listed = 0;
    for (int key = -1; (key = key_of(tree_after(&tree, compare, &key))) >= 0;)
        listed++;
    assert_int_equal(listed, COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_non_null(tree_remove(&tree, compare, &items[i].key));
    assert_in_range(comparisons, COUNT, 3 * COUNT * 3 * LOG_COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_each_key_and_its_neighbours),
        cmocka_unit_test(sorted_keys_cost_a_logarithm_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
