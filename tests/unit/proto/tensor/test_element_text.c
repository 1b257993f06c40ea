/* Elements as text, checked against the C library's printf and strtod. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common.h"
#include "proto/tensor/element_text.h"

#define assert_prints(dtype, type, value, expected)                                                \
    assert_string_equal(element_text(DTYPE_##dtype, &(type){value}).chars, expected)

TEST(integers_and_booleans)
{
    assert_prints(I8, int8_t, -128, "-128");
    assert_prints(I16, int16_t, -1, "-1");
    assert_prints(I32, int32_t, 0, "0");
    assert_prints(I64, int64_t, INT64_MIN, "-9223372036854775808");
    assert_prints(U8, uint8_t, 255, "255");
    assert_prints(U64, uint64_t, UINT64_MAX, "18446744073709551615");
    assert_prints(BOOL, uint8_t, 0, "false");
    assert_prints(BOOL, uint8_t, 2, "true");
}

TEST(floats_have_one_spelling)
{
    assert_prints(F32, float, 19, "19");
    assert_prints(F32, float, 1200, "1200");
    assert_prints(F32, float, -12.5F, "-12.5");
    assert_prints(F32, float, 0.1F, "0.1");
    assert_prints(F32, float, 0, "0");
    assert_prints(F32, float, -0.0F, "-0.0");
    assert_prints(F32, float, FLT_MAX, "3.4028235e38");
    assert_prints(F32, float, -NAN, "NaN");
    assert_prints(F32, float, -INFINITY, "-Infinity");
    assert_prints(F64, double, 0.1F, "0.10000000149011612");
    assert_prints(F64, double, 0.00012, "0.00012");
    assert_prints(F64, double, 0.000012, "1.2e-5");
    assert_prints(F64, double, 1e15, "1000000000000000");
    assert_prints(F64, double, 1e16, "1e16");
    assert_prints(F64, double, 1e23, "1e23");
    assert_prints(F64, double, DBL_TRUE_MIN, "5e-324");
    assert_prints(F64, double, -DBL_MAX, "-1.7976931348623157e308");
    assert_prints(F16, uint16_t, 0x2e66, "0.1");
    assert_prints(F16, uint16_t, 0x7c00, "Infinity");
    assert_prints(BF16, uint16_t, 0x4049, "3.14");
}

static bool reads_back(const char *chars, enum dtype dtype, uint64_t bits)
{
    uint64_t back = 0;
    dtype_convert(&back, dtype, &(double){strtod(chars, NULL)}, DTYPE_F64, 1);
    bool directly = true;
    if (dtype == DTYPE_F32)
        directly = strtof(chars, NULL) == (float)strtod(chars, NULL);
    return back == bits && directly;
}

static int significant_digits(const char *chars)
{
    const char *first = strpbrk(chars, "123456789");
    int count = 0;
    int seen = 0;
    for (const char *at = first; at && *at && *at != 'e'; at++) {
        seen += *at != '.';
        if (*at != '.' && *at != '0')
            count = seen;
    }
    return count;
}

static void check_shortest(enum dtype dtype, uint64_t bits)
{
    double value;
    dtype_convert(&value, DTYPE_F64, &bits, dtype, 1);
    struct element_text text = element_text(dtype, &bits);
    assert_int_equal(text.length, strlen(text.chars));
    assert_int_equal(text.finite, isfinite(value) != 0);
    if (!text.finite)
        return;
    if (!reads_back(text.chars, dtype, bits))
        fail_msg("%s %a reads back wrongly from %s", dtype_name(dtype), value, text.chars);

    int digits = significant_digits(text.chars);
    char rival[400];
    snprintf(rival, sizeof rival, "%.*g", digits - 1, value);
    if (digits > 1 && reads_back(rival, dtype, bits))
        fail_msg("%s: %s is shorter than %s", dtype_name(dtype), rival, text.chars);
    snprintf(rival, sizeof rival, "%.*g", digits, value);
    if (reads_back(rival, dtype, bits) && strtold(rival, NULL) != strtold(text.chars, NULL))
        fail_msg("%s: %s is nearer than %s", dtype_name(dtype), rival, text.chars);
}

TEST(every_half_is_shortest)
{
    for (uint64_t bits = 0; bits <= UINT16_MAX; bits++) {
        check_shortest(DTYPE_F16, bits);
        check_shortest(DTYPE_BF16, bits);
    }
}

TEST(floats_around_each_power_of_two_are_shortest)
{
    for (uint64_t offset = 0; offset < 5; offset++) {
        for (uint64_t exponent = 1; exponent < 256; exponent++)
            check_shortest(DTYPE_F32, (exponent << 23) + offset - 2);
        for (uint64_t exponent = 1; exponent < 2048; exponent++)
            check_shortest(DTYPE_F64, (exponent << 52) + offset - 2);
    }
}

TEST(random_and_subnormal_floats_are_shortest)
{
    uint64_t seed = 1;
    for (unsigned i = 0; i < 50000; i++) {
        check_shortest(DTYPE_F32, next_random(&seed) >> (32 + (i % 4 ? 0 : i / 4 % 32)));
        check_shortest(DTYPE_F64, next_random(&seed) >> (i % 4 ? 0 : i / 4 % 64));
    }
}

/* 7.038531e-26 is so near the midpoint of these two that, as a double, it rounds to the other. */
TEST(a_float_survives_being_read_as_a_double)
{
    assert_true(strtof("7.038531e-26", NULL) != (float)strtod("7.038531e-26", NULL));
    check_shortest(DTYPE_F32, 0x15ae43fd);
    check_shortest(DTYPE_F32, 0x15ae43fe);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_and_booleans),
        cmocka_unit_test(floats_have_one_spelling),
        cmocka_unit_test(every_half_is_shortest),
        cmocka_unit_test(floats_around_each_power_of_two_are_shortest),
        cmocka_unit_test(random_and_subnormal_floats_are_shortest),
        cmocka_unit_test(a_float_survives_being_read_as_a_double),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
