/* Reads a saved report. */
#pragma once

#include <jansson.h>

#include "cli/core/cli.h"

/* Takes a report, or the job that has it; "-" is standard input. The caller owns *out. */
MUST_USE enum outcome report_load(const struct cli *cli, const char *path, json_t **out);
