/* Shapes. */
#include "common.h"

TEST(parses_and_prints)
{
    static const struct {
        const char *text, *printed;
        uint64_t count;
    } cases[] = {
        {"", "[]", 1},       {"7", "[7]", 7},         {"2, 3", "[2,3]", 6},
        {"010", "[10]", 10}, {"5,0,5", "[5,0,5]", 0}, {"1,1,1,1,1,1,1,2", "[1,1,1,1,1,1,1,2]", 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct array_type type = {.dtype = DTYPE_F16};
        struct error err;
        assert_ok(shape_parse(cases[i].text, &type.shape, &err));
        assert_string_equal(shape_text(&type.shape).chars, cases[i].printed);
        assert_int_equal(array_bytes(&type), 2 * cases[i].count);
    }
}

TEST(refuses_other_text)
{
    static const char *const bad[] = {"-1", "+1", "2,", ",2", "2,,2", "2x2", "1.5", "2 2", " "};
    struct shape shape;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(shape_parse(bad[i], &shape, &err), &err, STATUS_BAD_REQUEST, "shape");
    assert_refused(shape_parse("1,1,1,1,1,1,1,1,1", &shape, &err), &err, STATUS_INVALID_ARGUMENT,
                   "limit of 8");
}

TEST(counts_cannot_overflow)
{
    static const char *const huge[] = {"576460752303423489", "4294967296,4294967296",
                                       "0,4294967296,4294967296", "18446744073709551617"};
    struct shape shape;
    struct error err;
    assert_ok(shape_parse("576460752303423488", &shape, &err));
    for (size_t i = 0; i < COUNT_OF(huge); i++)
        assert_refused(shape_parse(huge[i], &shape, &err), &err, STATUS_OUT_OF_MEMORY, "2^59");

    shape.rank = SHAPE_MAX_RANK;
    memset(shape.dims, 0xff, sizeof shape.dims);
    assert_string_equal(strrchr(shape_text(&shape).chars, ','), ",18446744073709551615]");
}

TEST(equality_ignores_unused_extents)
{
    assert_true(shape_equal(&(struct shape){1, {2, 8}}, &(struct shape){1, {2, 9}}));
    assert_false(shape_equal(&(struct shape){2, {2, 8}}, &(struct shape){2, {2, 9}}));
    assert_false(shape_equal(&(struct shape){1, {2, 1}}, &(struct shape){2, {2, 1}}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_and_prints),
        cmocka_unit_test(refuses_other_text),
        cmocka_unit_test(counts_cannot_overflow),
        cmocka_unit_test(equality_ignores_unused_extents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
