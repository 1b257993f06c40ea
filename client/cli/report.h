/* A benchmark's report, for a person. */
#pragma once

#include <jansson.h>

void report_print(const json_t *report);

/* The first case that is not marked as verified, or NULL. */
const json_t *report_find_unverified(const json_t *report);
