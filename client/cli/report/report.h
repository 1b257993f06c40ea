/* Reads a saved benchmark report, and shows a report on a terminal or as a web page. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "cli/core/cli.h"

/* The file holds a report, or the job that has one; "-" is standard input. The caller owns *out. */
MUST_USE enum outcome report_load(const struct cli *cli, const char *path, json_t **out);

void report_print(const json_t *report);

/* The page has no script and fetches nothing. A failed write shows in ferror(file). */
void report_write_page(FILE *file, const json_t *report);
