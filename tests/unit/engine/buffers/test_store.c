/* Which version a name stands for, as writers start or are abandoned in any order. */
#include "engine/buffers/store.h"
#include "unit.h"

static struct namespaces namespaces;

/* Held by the caller as well as the store, as a job holds what it writes. */
static struct version *plan(struct store *store)
{
    struct version *version = version_create(&(struct array_type){.dtype = DTYPE_F32});
    store_put(store, "space", "x", version);
    return version;
}

static void abandon(struct store *store, struct version *version)
{
    version_enter(version, VERSION_ABANDONED);
    store_fall_back(store, "space", "x");
    version_release(version);
}

TEST(a_name_falls_back_past_every_abandoned_version)
{
    struct store store = {.namespaces = &namespaces};
    struct version *first = plan(&store);
    version_enter(first, VERSION_READY);
    struct version *second = plan(&store);
    struct version *third = plan(&store);

    abandon(&store, second);
    assert_ptr_equal(store_find(&store, "space", "x"), third);
    abandon(&store, third);
    assert_ptr_equal(store_find(&store, "space", "x"), first);
    assert_null(store_find(&store, "other", "x"));
    version_release(first);
    store_free(&store);
}

TEST(a_name_that_was_never_written_goes)
{
    struct store store = {.namespaces = &namespaces};
    abandon(&store, plan(&store));
    assert_null(store_find(&store, "space", "x"));
    assert_int_equal(store.buffer_count, 0);
    assert_int_equal(namespaces.by_name.count, 0);
    store_free(&store);
}

TEST(a_deleted_version_does_not_come_back)
{
    struct store store = {.namespaces = &namespaces};
    struct version *first = plan(&store);
    version_enter(first, VERSION_READY);
    struct version *second = plan(&store);
    store_remove(&store, "space", "x");
    struct version *third = plan(&store);

    abandon(&store, third);
    abandon(&store, second);
    assert_null(store_find(&store, "space", "x"));
    assert_int_equal(first->refcount, 1);
    version_release(first);
    store_free(&store);
}

TEST(a_writer_lets_go_of_the_old_contents_once_its_work_is_sent)
{
    struct store store = {.namespaces = &namespaces};
    struct version *first = plan(&store);
    struct version *second = plan(&store);
    assert_int_equal(first->refcount, 2);
    version_enter(second, VERSION_WRITING);
    assert_int_equal(first->refcount, 2);
    version_enter(second, VERSION_SENT);
    assert_int_equal(first->refcount, 1);

    abandon(&store, first);
    assert_ptr_equal(store_find(&store, "space", "x"), second);
    version_release(second);
    store_free(&store);
}

TEST(names_come_in_order_without_those_being_freed)
{
    struct store store = {.namespaces = &namespaces};
    for (const char *name = "cadb"; *name; name++) {
        struct version *version = version_create(&(struct array_type){.dtype = DTYPE_F32});
        version->absent = *name == 'b';
        store_put(&store, "space", (char[]){*name, '\0'}, version);
        version_release(version);
    }
    assert_string_equal(store_name_after(&store, "space", "", NULL), "a");
    assert_string_equal(store_name_after(&store, "space", "a", NULL), "c");
    assert_string_equal(store_name_after(&store, "space", "cc", NULL), "d");
    assert_null(store_name_after(&store, "space", "d", NULL));
    assert_null(store_name_after(&store, "other", "", NULL));
    store_free(&store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_falls_back_past_every_abandoned_version),
        cmocka_unit_test(a_name_that_was_never_written_goes),
        cmocka_unit_test(a_deleted_version_does_not_come_back),
        cmocka_unit_test(a_writer_lets_go_of_the_old_contents_once_its_work_is_sent),
        cmocka_unit_test(names_come_in_order_without_those_being_freed),
    };
    namespaces_init(&namespaces, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
