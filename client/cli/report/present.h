/* All that is done with a report: printed, compared, saved, plotted and judged. */
#pragma once

#include <jansson.h>

#include "cli/core/output.h"

enum report_form { FORM_JSON, FORM_HTML, FORM_SVG, FORM_COUNT };

/* The options' values, or NULL. */
struct presentation_params {
    const char *paths[FORM_COUNT];
    const char *chart; /* The one for FORM_SVG. */
    const char *compare, *fail_below;
};

struct presentation {
    struct output outputs[FORM_COUNT]; /* With no file, unless it was asked for. */
    const struct chart *chart;
    json_t *old;
    double least_ratio;
};

/* Checks the options, and opens the files, so that a mistake does not cost a whole run. After a
 * success, the caller must call presentation_finish. */
MUST_USE enum outcome presentation_open(const struct cli *cli,
                                        const struct presentation_params *params,
                                        struct presentation *out);

/* Unless `so_far` is OUTCOME_DONE, it only drops the files. They are kept, though, when it is the
 * report that fails: for a wrong result or a low ratio. */
MUST_USE enum outcome presentation_finish(const struct cli *cli, struct presentation *presentation,
                                          json_t *report, enum outcome so_far);
