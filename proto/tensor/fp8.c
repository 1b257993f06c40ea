/* Widens 8-bit floats, as the OCP's FP8 and MX specifications and PyTorch's dtypes define them. */
#include "proto/tensor/fp8.h"

#include <math.h>
#include <string.h>

#include "proto/base/attributes.h"

enum { SIGN_BIT = 0x80 };

static const struct fp8_format {
    const char *name;
    int fraction_bits, bias;
    enum {
        SPECIALS_IEEE,        /* The greatest exponent holds infinity and the NaNs. */
        NAN_IS_ALL_ONES,      /* With either sign. There is no infinity. */
        NAN_IS_NEGATIVE_ZERO, /* There is no infinity. */
        POWER_OF_TWO,         /* All 8 bits are the exponent, and all ones is NaN. */
    } kind;
} formats[] = {
    {"F8_E4M3", 3, 7, NAN_IS_ALL_ONES},          {"F8_E5M2", 2, 15, SPECIALS_IEEE},
    {"F8_E4M3FNUZ", 3, 8, NAN_IS_NEGATIVE_ZERO}, {"F8_E5M2FNUZ", 2, 16, NAN_IS_NEGATIVE_ZERO},
    {"F8_E8M0", 0, 127, POWER_OF_TWO},
};

const struct fp8_format *fp8_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (!strcmp(name, formats[i].name))
            return &formats[i];
    return NULL;
}

const char *fp8_name(const struct fp8_format *format)
{
    return format->name;
}

float fp8_to_float(const struct fp8_format *format, uint8_t bits)
{
    if (format->kind == POWER_OF_TWO)
        return bits == UINT8_MAX ? NAN : ldexpf(1, bits - format->bias);
    int all_ones = SIGN_BIT - 1, magnitude = bits & all_ones, one = 1 << format->fraction_bits;
    if ((format->kind == NAN_IS_ALL_ONES && magnitude == all_ones) ||
        (format->kind == NAN_IS_NEGATIVE_ZERO && bits == SIGN_BIT))
        return NAN;

    int exponent = magnitude / one, fraction = magnitude % one;
    float value = ldexpf((float)(exponent ? one + fraction : fraction),
                         (exponent ? exponent : 1) - format->bias - format->fraction_bits);
    if (format->kind == SPECIALS_IEEE && exponent == all_ones / one)
        value = fraction ? NAN : INFINITY;
    return bits & SIGN_BIT ? -value : value;
}
