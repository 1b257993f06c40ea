/* What the cache keeps, and for how long. */
#include "base/containers/cache.h"
#include "unit.h"

enum {
    RECORD_BYTES = 10000,
    ROOM_FOR = 10,
    BUDGET = RECORD_BYTES * ROOM_FOR + RECORD_BYTES * 9 / 10
};

struct record {
    struct cached cached;
    int value;
};

static void keep(struct cache *cache, int key, int value, size_t size)
{
    struct record *record = cached_create(size);
    record->value = value;
    cache_keep(cache, &key, sizeof key, &record->cached);
    cached_release(&record->cached);
}

/* Or -1. */
static int value_of(struct cache *cache, int key)
{
    struct record *record = cache_find(cache, &key, sizeof key);
    if (!record)
        return -1;
    int value = record->value;
    cached_release(&record->cached);
    return value;
}

TEST(the_least_recently_used_goes_first)
{
    struct cache *cache = cache_create(BUDGET);
    for (int key = 0; key < ROOM_FOR; key++)
        keep(cache, key, key, RECORD_BYTES);
    assert_int_equal(value_of(cache, 0), 0);
    keep(cache, ROOM_FOR, ROOM_FOR, RECORD_BYTES);
    for (int key = 0; key <= ROOM_FOR; key++)
        assert_int_equal(value_of(cache, key), key == 1 ? -1 : key);
    cache_destroy(cache);
}

TEST(a_large_record_pushes_nothing_out)
{
    struct cache *cache = cache_create(BUDGET);
    keep(cache, 0, 0, RECORD_BYTES);
    keep(cache, 1, 1, BUDGET - RECORD_BYTES / 2);
    assert_int_equal(value_of(cache, 0), 0);
    assert_int_equal(value_of(cache, 1), -1);
    cache_destroy(cache);
}

TEST(a_referenced_record_outlives_its_eviction)
{
    struct cache *cache = cache_create(BUDGET);
    keep(cache, 0, 1, RECORD_BYTES);
    struct record *first = cache_find(cache, &(int){0}, sizeof(int));
    keep(cache, 0, 2, RECORD_BYTES);
    assert_int_equal(value_of(cache, 0), 2);
    cache_destroy(cache);
    assert_int_equal(first->value, 1);
    cached_release(&first->cached);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_recently_used_goes_first),
        cmocka_unit_test(a_large_record_pushes_nothing_out),
        cmocka_unit_test(a_referenced_record_outlives_its_eviction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
