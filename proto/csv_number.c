/* One cell of CSV as a number. */
#include "proto/csv_number.h"

#include <math.h>
#include <stdlib.h>

#include "proto/element_text.h"
#include "proto/tensor.h"

enum {
    GROUP_DIGITS = 3,
    MAX_EXPONENT = 100000, /* Any greater one means the same for every dtype. */
};

static bool at_digit(const struct csv_span *text)
{
    return text->start < text->end && *text->start >= '0' && *text->start <= '9';
}

/* Leaves any digits that there is no room for, so that the cell is not a number. */
static size_t take_digits(struct csv_span *text, struct csv_number *number)
{
    size_t before = number->digit_count;
    while (at_digit(text) && number->digit_count < CSV_MAX_DIGITS)
        number->digits[number->digit_count++] = *text->start++;
    return number->digit_count - before;
}

/* True for a minus, the typographic one too. */
static bool take_sign(struct csv_span *text)
{
    return !csv_span_take(text, "+") &&
           (csv_span_take(text, "-") || csv_span_take(text, "\xE2\x88\x92"));
}

static bool take_group_separator(struct csv_span *text, char decimal)
{
    /* With the no-break space, the narrow one and the typographic apostrophe. */
    static const char *const separators[] = {" ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"};
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (csv_span_take(text, separators[i]))
            return true;
    return csv_span_take(text, decimal == '.' ? "," : ".");
}

static bool take_exponent(struct csv_span *text, struct csv_number *number)
{
    bool negative = take_sign(text);
    if (!at_digit(text))
        return false;
    int32_t exponent = 0;
    for (; at_digit(text); text->start++)
        if (exponent < MAX_EXPONENT)
            exponent = exponent * 10 + (*text->start - '0');
    number->exponent += negative ? -exponent : exponent;
    return true;
}

static bool parse_word(struct csv_span text, struct csv_number *number)
{
    static const char *const infinities[] = {"inf", "infinity"};
    if (csv_span_is_among(text, infinities, COUNT_OF(infinities)))
        number->kind = CSV_INFINITE;
    else if (csv_span_take(&text, "nan") && text.start == text.end)
        number->kind = CSV_NAN;
    return number->kind != CSV_FINITE;
}

static bool parse_digits(struct csv_span text, char decimal, struct csv_number *number)
{
    size_t whole = take_digits(&text, number);
    bool may_group = whole >= 1 && whole <= GROUP_DIGITS && number->digits[0] != '0';
    while (decimal && may_group && take_group_separator(&text, decimal))
        if (take_digits(&text, number) != GROUP_DIGITS)
            return false;

    if ((decimal != ',' && csv_span_take(&text, ".")) ||
        (decimal != '.' && csv_span_take(&text, ","))) {
        number->mark = text.start[-1];
        number->exponent = -(int32_t)take_digits(&text, number);
        number->doubtful = may_group && number->exponent == -GROUP_DIGITS && text.start == text.end;
    }
    number->plain = !number->mark && text.start == text.end;
    if (csv_span_take(&text, "e") && !take_exponent(&text, number))
        return false;
    return number->digit_count > 0 && text.start == text.end;
}

bool csv_number_parse(struct csv_span text, char decimal, struct csv_number *out)
{
    /* Member by member, as the digits are many and need no clearing. */
    out->kind = CSV_FINITE;
    out->digit_count = 0;
    out->exponent = 0;
    out->mark = 0;
    out->doubtful = out->plain = false;

    static const char *const truths[] = {"true", "false"};
    if (!at_digit(&text) && csv_span_is_among(text, truths, COUNT_OF(truths))) {
        const char *digit = csv_span_take(&text, "true") ? "1" : "0";
        text = (struct csv_span){digit, digit + 1};
    }
    out->negative = take_sign(&text);
    return parse_digits(text, decimal, out) || parse_word(text, out);
}

/* With no decimal mark in the text, the locale cannot matter. */
static double magnitude_as_double(const struct csv_number *number)
{
    if (number->kind != CSV_FINITE)
        return number->kind == CSV_NAN ? NAN : INFINITY;
    struct element_text exponent = element_text(DTYPE_I32, &number->exponent);
    char text[CSV_MAX_DIGITS + 1 + sizeof exponent.chars];
    memcpy(text, number->digits, number->digit_count);
    text[number->digit_count] = 'e';
    memcpy(text + number->digit_count + 1, exponent.chars, sizeof exponent.chars);
    return strtod(text, NULL);
}

static enum status store_float(const struct csv_number *number, enum dtype dtype, void *to,
                               struct error *err)
{
    double value = copysign(magnitude_as_double(number), number->negative ? -1 : 1);
    dtype_convert(to, dtype, &value, DTYPE_F64, 1);
    dtype_convert(&value, DTYPE_F64, to, dtype, 1);
    if (isinf(value) && number->kind == CSV_FINITE)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "is too large for %s; change the value or the dtype", dtype_name(dtype));
    return STATUS_OK;
}

/* False for a fraction, or beyond 64 bits. Takes 1.20e+01, as numpy.savetxt writes integers. */
static bool magnitude_as_integer(const struct csv_number *number, uint64_t *out)
{
    *out = 0;
    int64_t whole_digits = (int64_t)number->digit_count + number->exponent;
    for (size_t i = 0; i < number->digit_count; i++) {
        unsigned digit = (unsigned)(number->digits[i] - '0');
        if ((int64_t)i >= whole_digits ? digit != 0 : *out > (UINT64_MAX - digit) / 10)
            return false;
        if ((int64_t)i < whole_digits)
            *out = *out * 10 + digit;
    }
    for (int32_t i = 0; *out && i < number->exponent; i++, *out *= 10)
        if (*out > UINT64_MAX / 10)
            return false;
    return number->kind == CSV_FINITE;
}

static enum status store_integer(const struct csv_number *number, enum dtype dtype, void *to,
                                 struct error *err)
{
    uint64_t bits;
    if (!magnitude_as_integer(number, &bits) ||
        (number->negative && bits > (uint64_t)INT64_MAX + 1))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "is not a whole number that %s holds; change the value or the dtype",
                         dtype_name(dtype));
    bits = number->negative ? 0 - bits : bits;
    struct tensor value = {.type.dtype = number->negative ? DTYPE_I64 : DTYPE_U64, .data = &bits};
    if (tensor_convert_exact(to, dtype, &value, err) != STATUS_OK)
        return error_set(err, err->status, "is out of range: %s", err->detail);
    return STATUS_OK;
}

enum status csv_number_store(const struct csv_number *number, enum dtype dtype, void *to,
                             struct error *err)
{
    return dtype_kind(dtype) == DTYPE_KIND_FLOAT ? store_float(number, dtype, to, err)
                                                 : store_integer(number, dtype, to, err);
}
