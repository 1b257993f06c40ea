/* One cell of CSV as a number. */
#include "api/formats/csv/number.h"

#include <math.h>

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
    /* In local variables, which the stores to `digits` cannot alias. */
    struct csv_span rest = *text;
    size_t before = number->digit_count, count = before;
    while (at_digit(&rest) && count < CSV_MAX_DIGITS)
        number->digits[count++] = *rest.start++;
    text->start = rest.start;
    number->digit_count = count;
    return count - before;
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
    out->doubtful = false;

    static const char *const truths[] = {"true", "false"};
    bool starts_with_letter = csv_span_size(text) > 0 && *text.start > '9';
    if (starts_with_letter && csv_span_is_among(text, truths, COUNT_OF(truths))) {
        const char *digit = csv_span_take(&text, "true") ? "1" : "0";
        text = (struct csv_span){digit, digit + 1};
    }
    out->negative = take_sign(&text);
    return parse_digits(text, decimal, out) || parse_word(text, out);
}

struct numeral csv_number_value(const struct csv_number *number)
{
    if (number->kind == CSV_FINITE)
        return numeral_from_digits(number->negative, number->digits, number->digit_count,
                                   number->exponent);
    double magnitude = number->kind == CSV_NAN ? NAN : INFINITY;
    return (struct numeral){.nearest = copysign(magnitude, number->negative ? -1 : 1)};
}

static const char *add_digits(const char *at, const char *end, uint64_t *value)
{
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        *value = *value * 10 + (uint64_t)(*at - '0');
    return at;
}

const char *csv_number_scan_plain(struct csv_span text, bool point, struct numeral *out)
{
    enum { MAX_DIGITS = 19 }; /* 64 bits hold any so many. */
    bool negative = text.start < text.end && *text.start == '-';
    uint64_t digits = 0;
    const char *first = text.start + negative, *at = add_digits(first, text.end, &digits);
    ptrdiff_t whole = at - first, fraction = 0;
    if (point && at < text.end && *at == '.') {
        first = at + 1;
        at = add_digits(first, text.end, &digits);
        fraction = at - first;
    }
    if (whole == 0 || whole + fraction > MAX_DIGITS)
        return NULL;
    *out = numeral_from_decimal(negative, digits, -fraction);
    return at;
}

bool csv_is_missing(struct csv_span text)
{
    /* With Excel's #N/A in other languages, and the \N of databases' dumps. */
    static const char *const words[] = {"",     "na",  "n/a",  "<na>", "null", "none",
                                        "#n/a", "#na", "#n/d", "#n/b", "#nv",  "\\n"};
    return csv_span_is_among(text, words, COUNT_OF(words));
}
