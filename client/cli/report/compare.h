/* A report beside an older one, case by case. */
#pragma once

#include <jansson.h>

/* A new array, with an object for each case that both have: its "name", "dtype" and "variant", the
 * "unit" of its "old" and "new" figures, and their "ratio", which is above 1 if the new is faster.
 */
json_t *compare_reports(const json_t *old, const json_t *report);

void compare_print(const json_t *old, const json_t *report, const json_t *rows);

/* The row with the lowest ratio, or NULL if there is none. */
const json_t *compare_worst(const json_t *rows);
