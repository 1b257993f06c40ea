/* Names, and the nearest known word. */
#include "common.h"
#include "proto/text/name.h"

TEST(names_follow_the_pattern)
{
    struct error err;
    assert_ok(name_check("buffer", "0layer.w_1-B", &err));
    static const char *const bad[] = {"", "_t", ".", "-a", "a b", "a/b", "a\n", "caf\xc3\xa9"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(name_check("namespace", bad[i], &err), &err, STATUS_INVALID_ARGUMENT,
                       "namespace name");
}

TEST(names_have_a_longest_length)
{
    char name[NAME_MAX_LENGTH + 2] = "";
    struct error err;
    memset(name, 'a', NAME_MAX_LENGTH);
    assert_ok(name_check("buffer", name, &err));
    name[NAME_MAX_LENGTH] = 'a';
    assert_refused(name_check("buffer", name, &err), &err, STATUS_INVALID_ARGUMENT, "at most 200");
}

TEST(operands_may_be_temporaries)
{
    struct error err;
    assert_ok(name_check_operand("_", &err));
    assert_ok(name_check_operand("_h.1", &err));
    assert_ok(name_check_operand("x", &err));
    assert_refused(name_check_operand("_a b", &err), &err, STATUS_INVALID_ARGUMENT, "_a b");
    assert_refused(name_check_operand("", &err), &err, STATUS_INVALID_ARGUMENT, "must start");
}

TEST(nearest_goes_by_edits)
{
    static const char *const known[] = {"axis", "transpose_a", "transpose_b", "keepdims"};
    assert_string_equal(name_nearest("transposeb", known, 4), "transpose_b");
    assert_string_equal(name_nearest("keep_dims", known, 4), "keepdims");
    assert_string_equal(name_nearest("", known, 4), "axis");
    assert_null(name_nearest("axis", NULL, 0));

    char word[5000] = "keepdims";
    memset(word + 8, 'z', sizeof word - 9);
    assert_string_equal(name_nearest(word, known, 4), "keepdims");
}

TEST(only_a_slip_is_similar)
{
    static const char *const known[] = {"run", "wait", "run", "matmul"};
    assert_string_equal(name_similar("wiat", known, 4), "wait");
    assert_string_equal(name_hint("mat_mull", known, 4).chars, "did you mean \"matmul\"?");
    assert_null(name_similar("sum", known, 4));
    assert_null(name_similar("status", known, 4));
    assert_string_equal(name_hint("sum", known, 4).chars,
                        "the nearest known one is \"run\", and the choices are: run, wait, matmul");

    char endless[5000] = "";
    memset(endless, 'z', sizeof endless - 1);
    assert_string_equal(name_list((const char *[]){"a", endless, "b"}, 3).chars, "a, ...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_follow_the_pattern),
        cmocka_unit_test(names_have_a_longest_length),
        cmocka_unit_test(operands_may_be_temporaries),
        cmocka_unit_test(nearest_goes_by_edits),
        cmocka_unit_test(only_a_slip_is_similar),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
