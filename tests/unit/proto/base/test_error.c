/* Statuses and error records. */
#include "common.h"

TEST(codes_go_both_ways)
{
    enum status status = STATUS_OK;
#define X(name, code, http)                                                                        \
    assert_true(status_parse(status_code(STATUS_##name), &status));                                \
    assert_int_equal(status, STATUS_##name);
#include "proto/tables/errors.def"
#undef X
    assert_string_equal(status_code(STATUS_TOO_LARGE), "too_large");
    assert_int_equal(status_http(STATUS_TOO_LARGE), 413);
    assert_false(status_parse("", &status));
    assert_false(status_parse("TOO_LARGE", &status));
}

TEST(pointers_grow_outwards_and_setting_clears_them)
{
    struct error err;
    assert_int_equal(error_set(&err, STATUS_CONFLICT, "%d", 7), STATUS_CONFLICT);
    assert_int_equal(error_within(&err, "/b"), STATUS_CONFLICT);
    assert_int_equal(error_within(&err, "/ops/%d", 0), STATUS_CONFLICT);
    assert_string_equal(err.pointer, "/ops/0/b");

    assert_int_equal(error_set(&err, STATUS_EXPIRED, "%s at %s", err.detail, err.pointer),
                     STATUS_EXPIRED);
    assert_string_equal(err.detail, "7 at /ops/0/b");
    assert_string_equal(err.pointer, "");
}

TEST(details_are_utf8)
{
    static const char *const cases[][2] = {
        {"\xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80", "\xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80"},
        {"\xff-\x80", "?-?"},
        {"\xc0\xaf", "??"},           /* Overlong. */
        {"\xed\xa0\x80", "???"},      /* A surrogate. */
        {"\xf4\x90\x80\x80", "????"}, /* Beyond U+10FFFF. */
        {"\xe2\x82", "??"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_int_equal(error_set(&err, STATUS_CONFLICT, "%s", cases[i][0]), STATUS_CONFLICT);
        assert_string_equal(err.detail, cases[i][1]);
    }
}

TEST(cutting_leaves_no_half_character)
{
    struct error err;
    assert_int_equal(error_set(&err, STATUS_CONFLICT, "%510s\xc3\xa9", ""), STATUS_CONFLICT);
    assert_string_equal(err.detail + 509, " ?");
    assert_int_equal(error_within(&err, "\xc3\xa9"), STATUS_CONFLICT);
    assert_int_equal(error_within(&err, "%254s", ""), STATUS_CONFLICT);
    assert_string_equal(err.pointer + 253, " ?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codes_go_both_ways),
        cmocka_unit_test(pointers_grow_outwards_and_setting_clears_them),
        cmocka_unit_test(details_are_utf8),
        cmocka_unit_test(cutting_leaves_no_half_character),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
