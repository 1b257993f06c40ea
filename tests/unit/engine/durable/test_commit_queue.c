/* The order of commits, and what they do to names. A fake disk writer, defined here, replaces the
 * real one at link time, so each test decides when and how a write ends. */
#include "common.h"
#include "engine/durable/commit_queue.h"

static struct namespaces namespaces;
static struct store store;
static struct commit_queue *queue;
static struct disk_write_request *writes[8];
static size_t write_count;
static const struct error disk_full = {.status = STATUS_OUT_OF_MEMORY, .detail = "disk full"};

void disk_writer_start(const struct disk_writer_env *env, struct disk_write_request *request)
{
    (void)env;
    writes[write_count++] = request;
}

static void end_write(size_t index, const struct error *failure)
{
    assert_true(index < write_count);
    writes[index]->done(writes[index], failure);
}

/* The store and the commit keep the version alive. */
static struct version *add(struct commit *commit, const char *namespace, const char *name)
{
    struct version *version = version_create(&(struct array_type){.dtype = DTYPE_F32});
    version->durability = DURABILITY_ON_DISK;
    store_put(&store, namespace, name, version);
    commit_add(commit, name, version);
    version_release(version);
    return version;
}

static void submit(struct commit *commit)
{
    commit_submit(commit, NULL, NULL);
    commit_release(commit);
}

static struct version *put(const char *namespace, const char *name)
{
    struct commit *commit = commit_begin(queue, namespace);
    struct version *version = add(commit, namespace, name);
    submit(commit);
    return version;
}

static void ignore_wake(struct waiter *waiter)
{
    (void)waiter;
}

static void note_outcome(void *context, const struct error *failure)
{
    *(enum status *)context = failure ? failure->status : STATUS_OK;
}

static int set_up(void **state)
{
    (void)state;
    write_count = 0;
    namespaces_init(&namespaces, NULL);
    store = (struct store){.namespaces = &namespaces};
    queue = commit_queue_create(&store, &(struct disk_writer_env){0});
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    assert_false(commit_queue_is_busy(queue));
    commit_queue_destroy(queue);
    store_free(&store);
    assert_int_equal(namespaces.by_name.count, 0);
    namespaces_free(&namespaces);
    return 0;
}

TEST(a_version_stays_planned_until_it_is_on_disk)
{
    struct commit *commit = commit_begin(queue, "n");
    const struct version *version = add(commit, "n", "x");
    commit_note_idempotency_key(commit, "retry-me", (uint64_t[]){1, 2});
    assert_false(commit_queue_is_busy(queue));
    enum status outcome = STATUS_PENDING;
    commit_submit(commit, note_outcome, &outcome);

    struct waiter waiter = {.wake = ignore_wake};
    struct error err;
    assert_int_equal(commit_await(commit, &waiter, &err), STATUS_PENDING);
    assert_true(commit_queue_is_busy(queue));
    assert_int_equal(version->state, VERSION_PLANNED);
    assert_string_equal(writes[0]->key.key, "retry-me");

    end_write(0, NULL);
    assert_null(waiter.list);
    assert_ok(commit_await(commit, &waiter, &err));
    assert_ok(outcome);
    assert_int_equal(version->state, VERSION_READY);
    commit_release(commit);
}

TEST(all_of_a_refused_commit_falls_back)
{
    const struct version *old = put("n", "x");
    end_write(0, NULL);
    struct commit *commit = commit_begin(queue, "n");
    add(commit, "n", "x");
    add(commit, "n", "y");
    commit_submit(commit, NULL, NULL);
    end_write(1, &disk_full);

    struct error err;
    assert_refused(commit_await(commit, NULL, &err), &err, STATUS_OUT_OF_MEMORY, "disk full");
    assert_ptr_equal(store_find(&store, "n", "x"), old);
    assert_null(store_find(&store, "n", "y"));
    commit_release(commit);
}

TEST(a_deletion_takes_effect_only_if_the_disk_agrees)
{
    const struct version *old = put("n", "x");
    end_write(0, NULL);
    for (size_t attempt = 1; attempt <= 2; attempt++) {
        assert_ptr_equal(store_find(&store, "n", "x"), old);
        struct version *absence = version_create_absent();
        store_put(&store, "n", "x", absence);
        struct commit *commit = commit_begin(queue, "n");
        commit_add(commit, "x", absence);
        version_release(absence);
        submit(commit);
        assert_int_equal(writes[attempt]->items.items[0].durability, DURABILITY_REMOVING);
        end_write(attempt, attempt == 1 ? &disk_full : NULL);
    }
    assert_int_equal(store.buffer_count, 0);
}

TEST(namespaces_take_turns_and_each_writes_one_commit_at_a_time)
{
    put("a", "first");
    put("a", "second");
    put("b", "x");
    put("c", "x");
    put("d", "x");
    assert_int_equal(write_count, 3);
    assert_string_equal(writes[1]->namespace, "b");

    end_write(0, NULL);
    assert_int_equal(write_count, 4);
    assert_string_equal(writes[3]->namespace, "d");
    end_write(1, NULL);
    assert_string_equal(writes[4]->items.items[0].name, "second");
    for (size_t i = 2; i < 5; i++)
        end_write(i, NULL);
}

/* Returns what the earlier of two commits does with the name "x", after the later has ended. */
static enum durability after_being_overtaken(const struct error *failure_of_later)
{
    struct commit *earlier = commit_begin(queue, "n");
    const struct version *version = add(earlier, "n", "x");
    add(earlier, "n", "y");
    const struct version *later = put("n", "x");
    end_write(0, failure_of_later);

    submit(earlier);
    enum durability durability = writes[1]->items.items[0].durability;
    assert_int_equal(writes[1]->items.items[1].durability, DURABILITY_ON_DISK);
    end_write(1, NULL);
    assert_ptr_equal(store_find(&store, "n", "x"), failure_of_later ? version : later);
    return durability;
}

TEST(an_overtaken_commit_leaves_the_shared_name_alone)
{
    assert_int_equal(after_being_overtaken(NULL), DURABILITY_NONE);
}

TEST(a_commit_that_failed_overtakes_nothing)
{
    assert_int_equal(after_being_overtaken(&disk_full), DURABILITY_ON_DISK);
}

TEST(a_commit_that_is_never_submitted_holds_up_no_other)
{
    struct commit *cancelled = commit_begin(queue, "n");
    add(cancelled, "n", "x");
    const struct version *version = put("n", "x");
    commit_release(cancelled);
    end_write(0, NULL);
    assert_int_equal(write_count, 1);
    assert_int_equal(version->state, VERSION_READY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_version_stays_planned_until_it_is_on_disk, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(all_of_a_refused_commit_falls_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_deletion_takes_effect_only_if_the_disk_agrees, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(namespaces_take_turns_and_each_writes_one_commit_at_a_time,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_overtaken_commit_leaves_the_shared_name_alone, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_commit_that_failed_overtakes_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_commit_that_is_never_submitted_holds_up_no_other, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
