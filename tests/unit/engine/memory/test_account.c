/* How accounts share a limit. */
#include "engine/memory/account.h"
#include "unit.h"

enum { LIMIT = 60 };

static uint64_t take_all(struct account *account)
{
    while (account_has_room(account, RESOURCE_QUEUE, 1, LIMIT))
        account->used[RESOURCE_QUEUE]++;
    return account->used[RESOURCE_QUEUE];
}

TEST(one_account_may_have_everything)
{
    struct accounts *accounts = accounts_create();
    assert_int_equal(take_all(accounts_find(accounts, "any")), LIMIT);
    accounts->rest->used[RESOURCE_QUEUE] = 0;
    assert_int_equal(take_all(accounts_open(accounts, "red", 0)), LIMIT);
    accounts_destroy(accounts);
}

TEST(greedy_accounts_leave_each_other_a_part)
{
    struct accounts *accounts = accounts_create();
    struct account *red = accounts_open(accounts, "red", 0);
    struct account *blue = accounts_open(accounts, "blue", 0);
    struct account *rest = accounts_open(accounts, "*", 0);
    assert_ptr_equal(accounts_find(accounts, "green"), rest);
    assert_int_equal(take_all(red), 40);
    assert_int_equal(take_all(blue), 10);
    assert_int_equal(take_all(rest), 10);
    assert_int_equal(account_ceiling(blue, LIMIT), 40);
    red->used[RESOURCE_QUEUE] = 25;
    assert_int_equal(take_all(blue), 25);
    accounts_destroy(accounts);
}

TEST(the_lowest_quota_counts_until_the_next_reload)
{
    struct accounts *accounts = accounts_create();
    struct account *red = accounts_open(accounts, "red", 9);
    accounts_open(accounts, "red", 7);
    accounts_open(accounts, "red", 0);
    red->memory = 8;
    assert_int_equal(account_memory_left(red), 0);

    accounts_close_all(accounts);
    assert_ptr_equal(accounts_open(accounts, "red", 20), red);
    assert_int_equal(account_memory_left(red), 12);
    accounts_destroy(accounts);
}

TEST(the_account_that_keeps_the_most_forgets_first)
{
    struct accounts *accounts = accounts_create();
    struct account *red = accounts_open(accounts, "red", 0);
    struct account *blue = accounts_open(accounts, "blue", 0);
    struct evictable oldest, first, second;
    assert_null(accounts_next_to_evict(accounts, RESOURCE_IDEMPOTENCY_KEYS));
    account_add_evictable(red, RESOURCE_IDEMPOTENCY_KEYS, &oldest, 3);
    account_add_evictable(blue, RESOURCE_IDEMPOTENCY_KEYS, &first, 2);
    account_add_evictable(blue, RESOURCE_IDEMPOTENCY_KEYS, &second, 2);
    assert_ptr_equal(accounts_next_to_evict(accounts, RESOURCE_IDEMPOTENCY_KEYS), &first);
    account_evict(blue, RESOURCE_IDEMPOTENCY_KEYS, &first, 2);
    assert_ptr_equal(accounts_next_to_evict(accounts, RESOURCE_IDEMPOTENCY_KEYS), &oldest);
    accounts_destroy(accounts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_account_may_have_everything),
        cmocka_unit_test(greedy_accounts_leave_each_other_a_part),
        cmocka_unit_test(the_lowest_quota_counts_until_the_next_reload),
        cmocka_unit_test(the_account_that_keeps_the_most_forgets_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
