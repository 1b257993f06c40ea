/* One cell of CSV as a number, held exactly until its dtype is known. */
#pragma once

#include "api/formats/csv/scan.h"
#include "proto/tensor/numeral.h"

/* Room for the greatest f64 written out in full, with decimals. */
enum { CSV_MAX_DIGITS = 500 };

struct csv_number {
    enum { CSV_FINITE, CSV_INFINITE, CSV_NAN } kind;
    bool negative;
    char digits[CSV_MAX_DIGITS];
    size_t digit_count;
    int32_t exponent; /* The value is digits * 10^exponent. */

    char mark;     /* The decimal mark, or 0 if it has none. */
    bool doubtful; /* The mark stands where one between thousands would, as in 1,234. */
};

/* With a `decimal` of 0, takes either mark and no separators between thousands. Else takes that
 * mark only, and groups of three digits. True and false are 1 and 0. */
bool csv_number_parse(struct csv_span text, char decimal, struct csv_number *out);

struct numeral csv_number_value(const struct csv_number *number);

/* A quicker way for the usual number: reads one like -12, or if `point` like -12.5, from the start
 * of the text. Returns where it ends, or NULL if there is none. */
const char *csv_number_scan_plain(struct csv_span text, bool point, struct numeral *out);

/* Whether a cell is empty, or one of the words for a missing value, such as NA. */
bool csv_is_missing(struct csv_span text);
