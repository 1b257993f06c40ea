/* Written numbers reach each dtype exactly, or rounded once, and choose their default dtype. */
#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common.h"
#include "proto/tensor/dtype_default.h"
#include "proto/tensor/element_text.h"

static struct numeral read_numeral(const char *text)
{
    if (strcmp(text, "nan") == 0 || strcmp(text, "inf") == 0)
        return (struct numeral){.nearest = text[0] == 'n' ? NAN : INFINITY};
    const char *digits = text + (text[0] == '-'), *point = strchr(text, '.');
    size_t length = strcspn(digits, "e");
    int64_t exponent = digits[length] ? strtoll(digits + length + 1, NULL, 10) : 0;
    exponent -= point ? digits + length - point - 1 : 0;
    struct numeral numeral = numeral_from_digits(text[0] == '-', digits, length, exponent);

    /* JSON takes quicker ways to the same number. */
    struct json_token token = {.end = text, .limit = text + strlen(text)};
    assert_in_range(json_token_next(&token), JSON_TOKEN_INTEGER, JSON_TOKEN_REAL);
    struct numeral scanned = json_token_numeral(&token);
    assert_memory_equal(&scanned, &numeral, sizeof numeral);
    return numeral;
}

static void check_against_libc(const char *text)
{
    struct numeral numeral = read_numeral(text);
    double wide = 0, wanted_wide = strtod(text, NULL);
    float narrow = 0, wanted_narrow = strtof(text, NULL);
    bool right = numeral_store(&numeral, DTYPE_F64, &wide) == !isinf(wanted_wide) &&
                 numeral_store(&numeral, DTYPE_F32, &narrow) == !isinf(wanted_narrow) &&
                 wide == wanted_wide && narrow == wanted_narrow &&
                 !signbit(wide) == !signbit(wanted_wide);
    fesetround(FE_DOWNWARD);
    right &= (strtod(text, NULL) < wanted_wide) == (numeral.excess < 0);
    fesetround(FE_UPWARD);
    right &= (strtod(text, NULL) > wanted_wide) == (numeral.excess > 0);
    fesetround(FE_TONEAREST);
    if (!right)
        fail_msg("%s gave %a with excess %d, and %a", text, wide, numeral.excess, narrow);
}

TEST(floats_are_those_of_the_c_library)
{
    static const char *const edges[] = {"0",
                                        "-0.0",
                                        "0e999999",
                                        "1e-999999",
                                        "1e999999",
                                        "2.4703282292062327e-324",
                                        "2.4703282292062328e-324",
                                        "4.9e-324",
                                        "2.2250738585072011e-308",
                                        "1.7976931348623158e308",
                                        "1.7976931348623159e308",
                                        "18446744073709551615e308",
                                        "18446744073709551615e-343",
                                        "9007199254740993",
                                        "9007199254740993.0000000000000000001",
                                        "3.4028235677973366e38",
                                        "3.4028235677973367e38",
                                        "7.006492321624085e-46",
                                        "7.006492321624086e-46",
                                        "1e23"};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        check_against_libc(edges[i]);

    uint64_t seed = 1;
    char text[1200];
    for (int i = 0; i < 30000; i++) {
        uint64_t digits = next_random(&seed) >> next_random(&seed) % 64;
        int exponent = i % 2 ? (int)(next_random(&seed) % 700) - 360 : i / 2 % 60 - 35;
        (void)snprintf(text, sizeof text, "%s%" PRIu64 "e%d", i % 3 ? "" : "-", digits, exponent);
        check_against_libc(text);
    }
    for (int i = 0; i < 10000; i++) { /* Midpoints of f32, cut to any number of digits. */
        int exponent = (int)(next_random(&seed) % 270) - 170;
        double midpoint = ldexp((double)(next_random(&seed) >> 39 | 1 << 24 | 1), exponent);
        (void)snprintf(text, sizeof text, "%.*e", 14 + i % (i % 5 ? 8 : 100), midpoint);
        check_against_libc(text);
    }
    (void)snprintf(text, sizeof text, "9007199254740993.%01000d", 1);
    check_against_libc(text);
}

TEST(each_dtype_gets_the_number_or_refuses_it)
{
    static const struct {
        const char *text;
        enum dtype dtype;
        const char *stored;
    } cases[] = {
        {"65519.999999999999999999", DTYPE_F16, "65500"},
        {"65520", DTYPE_F16, NULL},
        {"-70000", DTYPE_F16, NULL},
        {"inf", DTYPE_F16, "Infinity"},
        {"nan", DTYPE_BF16, "NaN"},
        {"3.4e38", DTYPE_BF16, NULL},
        {"2049", DTYPE_F16, "2048"},
        {"2049.0000000000001", DTYPE_F16, "2050"},
        {"258.99999999999999", DTYPE_BF16, "258"},
        {"-1e-999", DTYPE_F16, "-0.0"},
        {"18446744073709551615", DTYPE_U64, "18446744073709551615"},
        {"18446744073709551616", DTYPE_U64, NULL},
        {"18446744073709551615", DTYPE_I64, NULL},
        {"-9223372036854775808", DTYPE_I64, "-9223372036854775808"},
        {"-9223372036854775809", DTYPE_I64, NULL},
        {"9.007199254740993000e15", DTYPE_I64, "9007199254740993"},
        {"9007199254740992.5", DTYPE_I64, NULL},
        {"1.00000000000000000001", DTYPE_I32, NULL},
        {"1e-999", DTYPE_I32, NULL},
        {"-0.0", DTYPE_U8, "0"},
        {"-1", DTYPE_U8, NULL},
        {"128", DTYPE_I8, NULL},
        {"nan", DTYPE_I8, NULL},
        {"1.0", DTYPE_BOOL, "true"},
        {"2", DTYPE_BOOL, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct numeral numeral = read_numeral(cases[i].text);
        uint64_t bits = 0;
        bool stored = numeral_store(&numeral, cases[i].dtype, &bits);
        assert_string_equal(stored ? element_text(cases[i].dtype, &bits).chars : cases[i].text,
                            cases[i].stored ? cases[i].stored : cases[i].text);
        assert_int_equal(stored, cases[i].stored != NULL);
    }
}

TEST(the_default_dtype_changes_no_whole_number)
{
    static const struct {
        const char *first, *second, *outcome;
    } cases[] = {
        {"0.1", "16777216", "f32"},
        {"nan", "inf", "f32"},
        {"1700000001.5", "4294967296", "f32"},
        {"6.022e23", "1e-60", "f32"},
        {"18446744073709551616", "1", "f32"},
        {"0.1", "-16777217", "f64"},
        {"1700000001.0", "nan", "f64"},
        {"1.70000006e9", "1", "f64"},
        {"1e39", "1", "f64"},
        {"1.2345678901234568e18", "0.5", "f64"},
        {"9007199254740993", "-1.0", "i64"},
        {"9007199254740993", "9223372036854775808", "u64"},
        {"9007199254740993", "0.5", "f64 would change 9007199254740993"},
        {"nan", "-9007199254740993", "f64 would change -9007199254740993"},
        {"18446744073709551615", "-1", "f64 would change 18446744073709551615"},
        {"18446744073709551617", "1", "whole number near 1.8446744073709552e19"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct numeral first = read_numeral(cases[i].first), second = read_numeral(cases[i].second);
        struct dtype_default choice = {0};
        dtype_default_add(&choice, &first);
        dtype_default_add(&choice, &second);
        enum dtype dtype = DTYPE_NONE;
        struct error err;
        enum status status = dtype_default_choose(&choice, &dtype, &err);
        if (strchr(cases[i].outcome, ' '))
            assert_refused(status, &err, STATUS_INVALID_ARGUMENT, cases[i].outcome);
        else
            assert_string_equal(dtype_name(dtype), cases[i].outcome);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_are_those_of_the_c_library),
        cmocka_unit_test(each_dtype_gets_the_number_or_refuses_it),
        cmocka_unit_test(the_default_dtype_changes_no_whole_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
