/* All that is done with a report: printed, compared, saved, plotted and judged. */
#pragma once

#include <jansson.h>

#include "cli/core/output.h"

enum report_file { REPORT_JSON, REPORT_HTML, REPORT_SVG, REPORT_FILE_COUNT };

/* The options' values, or NULL. */
struct presentation_params {
    const char *paths[REPORT_FILE_COUNT];
    const char *chart; /* The chart to write as SVG. */
    const char *compare, *fail_below;
};

struct presentation {
    struct output outputs[REPORT_FILE_COUNT]; /* With no file, unless it was asked for. */
    const struct chart *chart;
    json_t *old;
    double least_ratio;
};

/* Checks the options, and opens the files, so that a mistake does not cost a whole run. After a
 * success, the caller must call presentation_finish. */
MUST_USE enum outcome presentation_open(const struct cli *cli,
                                        const struct presentation_params *params,
                                        struct presentation *out);

/* Writes and prints the report, and judges it. If `so_far` is a failure, it only discards the
 * files. They are kept if it is the report that fails, for a wrong result or a low ratio. */
MUST_USE enum outcome presentation_finish(const struct cli *cli, struct presentation *presentation,
                                          json_t *report, enum outcome so_far);
