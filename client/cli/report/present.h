/* All that is done with a report: printed, compared, saved, plotted and judged. */
#pragma once

#include <jansson.h>

#include "cli/core/cli.h"

/* Measures or loads a report. The caller owns a reference to *report, after a failure too. */
typedef enum outcome report_source(struct cli *cli, const void *context, json_t **report);

/* Checks the command's options and opens their files first, so that a mistake does not cost a whole
 * run. Then it gets the report, and writes, prints and judges it. The files are kept if it is the
 * report that fails, for a wrong result or a low ratio. */
MUST_USE enum outcome report_present(struct cli *cli, report_source *source, const void *context);
