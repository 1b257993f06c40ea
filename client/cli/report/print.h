/* A benchmark's report, on a terminal. */
#pragma once

#include <jansson.h>

void report_print(const json_t *report);
