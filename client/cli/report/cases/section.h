/* Reads a report's cases for display: in runs of one category, and cell by cell. A report may come
 * from any file, so every part may be missing or of another type. */
#pragma once

#include "cli/core/reply.h"
#include "cli/report/cases/layout.h"

/* The cases from `first` up to `end`, and the columns that any of them has a value for. */
struct section {
    const struct layout *layout;
    size_t first, end;
    const struct column *columns[LAYOUT_MAX_COLUMNS];
    size_t column_count;
};

/* Moves to the next section, and returns false after the last. Start with a zeroed one. */
bool section_next(const json_t *cases, struct section *section);

bool column_is_numeric(const struct column *column);
struct reply_text column_text(const struct column *column, const json_t *entry);

const struct layout *entry_layout(const json_t *entry);
bool entry_is_in(const json_t *entry, const char *category);
/* Whether the case failed its check. A user's own job has nothing to be checked against, so it is
 * never wrong. */
bool entry_is_wrong(const json_t *entry);

/* A figure, or 0 if there is none that a measurement could give. `inner_key` may be NULL. */
double entry_figure(const json_t *entry, const char *key, const char *inner_key);

/* Its name, with its dtype and variant. */
struct reply_text entry_title(const json_t *entry);
/* The same, and its GFLOP/s and GB/s. */
struct reply_text entry_speeds(const json_t *entry);

/* Three significant digits or more, and never an exponent. */
struct reply_text figure_text(double figure);
