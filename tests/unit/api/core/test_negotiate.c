/* The Accept and Range headers. */
#include "api/core/negotiate.h"
#include "proto/base/attributes.h"
#include "unit.h"

TEST(the_best_liked_type_wins)
{
    static const char *const types[] = {"application/json", "application/x-npy", "text/csv"};
    static const struct {
        const char *header;
        size_t index;
    } cases[] = {
        {NULL, 0},
        {"", 0},
        {"*/*", 0},
        {"image/png", 0},
        {"Application/X-NPY", 1},
        {"application/x-npy2", 0},
        {"text/*", 2},
        {"*/*, text/csv", 2},
        {"application/json;q=0.5, application/x-npy; v=1; q=0.6", 1},
        {"application/json;q=0, */*", 1},
        {"text/csv;q=0", 0},
        {";;,, ;q=,text/csv;", 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(negotiate_type(cases[i].header, types, COUNT_OF(types)), cases[i].index);
}

TEST(one_range_selects_a_part)
{
    static const struct {
        const char *header;
        struct byte_range expected;
    } cases[] = {
        {"bytes=0-0", {RANGE_PART, 0, 1}},
        {"bytes=9-", {RANGE_PART, 9, 1}},
        {"bytes=2-99999999999999999999999", {RANGE_PART, 2, 8}},
        {"bytes=-3", {RANGE_PART, 7, 3}},
        {"bytes=-11", {RANGE_PART, 0, 10}},
        {"bytes=10-", {RANGE_OUTSIDE, 0, 0}},
        {"bytes=-0", {RANGE_OUTSIDE, 0, 0}},
        {NULL, {RANGE_WHOLE, 0, 10}},
        {"bytes=", {RANGE_WHOLE, 0, 10}},
        {"bytes=-", {RANGE_WHOLE, 0, 10}},
        {"bytes=5-4", {RANGE_WHOLE, 0, 10}},
        {"bytes=0-1,3-4", {RANGE_WHOLE, 0, 10}},
        {"rows=0-1", {RANGE_WHOLE, 0, 10}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct byte_range actual = negotiate_range(cases[i].header, 10);
        assert_int_equal(actual.kind, cases[i].expected.kind);
        assert_int_equal(actual.offset, cases[i].expected.offset);
        assert_int_equal(actual.size, cases[i].expected.size);
    }
    assert_int_equal(negotiate_range("bytes=-1", 0).kind, RANGE_OUTSIDE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_best_liked_type_wins),
                                       cmocka_unit_test(one_range_selects_a_part)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
