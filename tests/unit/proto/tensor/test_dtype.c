/* Element types, and conversion between them. */
#include <math.h>

#include "common.h"

#define CONVERT(to_type, to, from_type, from, value)                                               \
    (*(to_type *)convert(&(to_type){0}, DTYPE_##to, &(from_type){value}, DTYPE_##from))

static void *convert(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype)
{
    dtype_convert(to, to_dtype, from, from_dtype, 1);
    return to;
}

TEST(parses_both_spellings_in_any_case)
{
    enum dtype dtype;
    struct error err;
    for (enum dtype each = DTYPE_NONE + 1; each < DTYPE_END; each++) {
        assert_ok(dtype_parse(dtype_name(each), &dtype, &err));
        assert_int_equal(dtype, each);
    }
    assert_ok(dtype_parse("UInt16", &dtype, &err));
    assert_int_equal(dtype, DTYPE_U16);

    static const char *const bad[] = {"f33", "", "none", "f3", "f322"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(dtype_parse(bad[i], &dtype, &err), &err, STATUS_BAD_REQUEST, "f32 f16 bf16");
}

struct half_format {
    enum dtype dtype;
    int fraction_bits, bias;
    uint16_t infinity;
};

static const struct half_format halves[] = {{DTYPE_F16, 10, 15, 0x7c00},
                                            {DTYPE_BF16, 7, 127, 0x7f80}};

/* By the format's definition. For infinity's bits it gives the power of two that they displace. */
static double half_value(const struct half_format *format, unsigned bits)
{
    int exponent = (int)(bits >> format->fraction_bits);
    double fraction = ldexp(bits % (1U << format->fraction_bits), -format->fraction_bits);
    return exponent ? ldexp(1 + fraction, exponent - format->bias)
                    : ldexp(fraction, 1 - format->bias);
}

static uint16_t from_double(enum dtype dtype, double value)
{
    return *(uint16_t *)convert(&(uint16_t){0}, dtype, &value, DTYPE_F64);
}

static uint16_t from_float(enum dtype dtype, float value)
{
    return *(uint16_t *)convert(&(uint16_t){0}, dtype, &value, DTYPE_F32);
}

TEST(every_half_widens_exactly_and_comes_back)
{
    for (const struct half_format *format = halves; format < halves + 2; format++) {
        for (unsigned bits = 0; bits <= UINT16_MAX; bits++) {
            unsigned magnitude = bits & 0x7fff;
            double wide;
            convert(&wide, DTYPE_F64, &(uint16_t){(uint16_t)bits}, format->dtype);
            if (magnitude > format->infinity) {
                assert_true(isnan(wide));
                assert_true((from_double(format->dtype, wide) & 0x7fff) > format->infinity);
                continue;
            }
            double value = magnitude < format->infinity ? half_value(format, magnitude) : INFINITY;
            assert_true(wide == (bits >> 15 ? -value : value));
            assert_int_equal(from_double(format->dtype, wide), bits);
            assert_int_equal(from_float(format->dtype, (float)wide), bits);
        }
    }
}

/* A double next to a midpoint is the midpoint as a float, so rounding twice fails here. */
TEST(every_midpoint_between_halves_rounds_once_and_to_even)
{
    for (const struct half_format *format = halves; format < halves + 2; format++) {
        enum dtype dtype = format->dtype;
        for (unsigned low = 0; low < format->infinity; low++) {
            double middle = (half_value(format, low) + half_value(format, low + 1)) / 2;
            assert_int_equal(from_double(dtype, middle), low + low % 2);
            assert_int_equal(from_double(dtype, nextafter(middle, 0)), low);
            assert_int_equal(from_double(dtype, -nextafter(middle, INFINITY)), 0x8000 + low + 1);
            assert_int_equal(from_float(dtype, (float)middle), low + low % 2);
            assert_int_equal(from_float(dtype, nextafterf((float)middle, 0)), low);
            assert_int_equal(from_float(dtype, nextafterf((float)middle, INFINITY)), low + 1);
        }
        assert_int_equal(from_double(dtype, 1e300), format->infinity);
        assert_int_equal(from_double(dtype, -1e-300), 0x8000);
    }
}

TEST(a_nan_with_only_low_bits_stays_nan)
{
    assert_true(CONVERT(uint16_t, BF16, uint32_t, F32, 0x7f800001) > 0x7f80);
    assert_true(CONVERT(uint16_t, F16, uint32_t, F32, 0x7f800001) > 0x7c00);
}

TEST(large_integers_round_once)
{
    const int64_t base = INT64_C(1) << 62;
    const int64_t f32_middle = base + (base >> 24);
    const int64_t bf16_middle = base + (base >> 8);
    assert_true(CONVERT(float, F32, int64_t, I64, f32_middle) == 0x1p62F);
    assert_true(CONVERT(float, F32, int64_t, I64, f32_middle + 1) == 0x1.000002p62F);
    assert_int_equal(CONVERT(uint16_t, BF16, int64_t, I64, bf16_middle), 0x5e80);
    assert_int_equal(CONVERT(uint16_t, BF16, int64_t, I64, -bf16_middle - 1), 0xde81);
    assert_int_equal(CONVERT(uint16_t, BF16, int32_t, I32, (1 << 30) + (1 << 22) + 1), 0x4e81);
    assert_int_equal(CONVERT(uint16_t, BF16, int64_t, I64, INT64_MIN), 0xdf00);
    assert_int_equal(CONVERT(uint16_t, BF16, uint64_t, U64, UINT64_MAX), 0x5f80);
}

TEST(floats_truncate_and_saturate)
{
    assert_int_equal(CONVERT(int8_t, I8, float, F32, -1.9F), -1);
    assert_int_equal(CONVERT(int8_t, I8, float, F32, 300), 127);
    assert_int_equal(CONVERT(int16_t, I16, float, F32, -1e9F), INT16_MIN);
    assert_int_equal(CONVERT(int32_t, I32, float, F32, NAN), 0);
    assert_int_equal(CONVERT(int32_t, I32, float, F32, INFINITY), INT32_MAX);
    assert_int_equal(CONVERT(int64_t, I64, double, F64, 0x1p63), INT64_MAX);
    assert_int_equal(CONVERT(int64_t, I64, double, F64, -INFINITY), INT64_MIN);
    assert_int_equal(CONVERT(uint8_t, U8, double, F64, -3), 0);
    assert_int_equal(CONVERT(uint16_t, U16, double, F64, 1e9), UINT16_MAX);
    assert_int_equal(CONVERT(uint32_t, U32, double, F64, NAN), 0);
    assert_int_equal(CONVERT(uint64_t, U64, double, F64, 0x1p63), UINT64_C(1) << 63);
    assert_int_equal(CONVERT(uint64_t, U64, double, F64, 0x1p64), UINT64_MAX);
}

TEST(integers_wrap_and_all_but_zero_is_true)
{
    assert_int_equal(CONVERT(uint8_t, U8, int32_t, I32, -1), 255);
    assert_int_equal(CONVERT(int8_t, I8, uint16_t, U16, 384), -128);
    assert_int_equal(CONVERT(uint64_t, U64, int8_t, I8, -1), UINT64_MAX);
    assert_int_equal(CONVERT(uint8_t, BOOL, int32_t, I32, 256), 1);
    assert_int_equal(CONVERT(uint8_t, BOOL, double, F64, 1e-300), 1);
    assert_int_equal(CONVERT(uint8_t, BOOL, float, F32, NAN), 1);
    assert_int_equal(CONVERT(uint8_t, BOOL, float, F32, -0.0F), 0);
    assert_int_equal(CONVERT(int32_t, I32, uint8_t, BOOL, 7), 1);
}

TEST(every_pair_converts_unaligned_arrays_within_bounds)
{
    enum { COUNT = 301, GUARD = 0xa5 };
    uint8_t values[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        values[i] = (uint8_t)(i % 101);
    for (enum dtype from = DTYPE_NONE + 1; from < DTYPE_END; from++) {
        for (enum dtype to = DTYPE_NONE + 1; to < DTYPE_END; to++) {
            uint8_t source[1 + 8 * COUNT];
            uint8_t target[2 + 8 * COUNT];
            uint8_t back[COUNT];
            memset(target, GUARD, sizeof target);
            dtype_convert(source + 1, from, values, DTYPE_U8, COUNT);
            dtype_convert(target + 1, to, source + 1, from, COUNT);
            dtype_convert(back, DTYPE_U8, target + 1, to, COUNT);
            assert_int_equal(target[0], GUARD);
            assert_int_equal(target[1 + COUNT * dtype_size(to)], GUARD);
            for (size_t i = 0; i < COUNT; i++)
                assert_int_equal(back[i], from == DTYPE_BOOL || to == DTYPE_BOOL ? values[i] > 0
                                                                                 : values[i]);
            dtype_convert(NULL, to, NULL, from, 0);
        }
    }
}

TEST(exact_conversion_names_the_value_that_does_not_fit)
{
    float values[300] = {[298] = 255};
    uint8_t bytes[300];
    struct tensor tensor = {.type = {DTYPE_F32, {1, {300}}}, .data = values};
    struct error err;
    assert_ok(tensor_convert_exact(bytes, DTYPE_U8, &tensor, &err));
    assert_int_equal(bytes[298], 255);
    values[299] = 0.1F;
    assert_refused(tensor_convert_exact(bytes, DTYPE_U8, &tensor, &err), &err,
                   STATUS_INVALID_ARGUMENT,
                   "0.1 does not fit u8, which holds whole numbers from 0 to 255");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_both_spellings_in_any_case),
        cmocka_unit_test(every_half_widens_exactly_and_comes_back),
        cmocka_unit_test(every_midpoint_between_halves_rounds_once_and_to_even),
        cmocka_unit_test(a_nan_with_only_low_bits_stays_nan),
        cmocka_unit_test(large_integers_round_once),
        cmocka_unit_test(floats_truncate_and_saturate),
        cmocka_unit_test(integers_wrap_and_all_but_zero_is_true),
        cmocka_unit_test(every_pair_converts_unaligned_arrays_within_bounds),
        cmocka_unit_test(exact_conversion_names_the_value_that_does_not_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
