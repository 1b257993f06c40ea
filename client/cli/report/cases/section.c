/* Finds a column's value in a case, and writes it as the column's kind says. */
#include "cli/report/cases/section.h"

#include <string.h>

/* Figures are kept within these, so that their ratios and logarithms are finite. */
#define LEAST_FIGURE 1e-9
#define GREATEST_FIGURE 1e15

static const json_t *value_at(const json_t *entry, const char *key, const char *inner_key)
{
    const json_t *value = json_object_get(entry, key);
    return inner_key ? json_object_get(value, inner_key) : value;
}

const struct layout *entry_layout(const json_t *entry)
{
    return layout_for(reply_string(entry, "category"));
}

bool entry_is_in(const json_t *entry, const char *category)
{
    return strcmp(reply_string(entry, "category"), category) == 0;
}

static bool is_verified(const json_t *entry)
{
    return json_is_true(json_object_get(entry, "verified"));
}

bool entry_is_wrong(const json_t *entry)
{
    return !is_verified(entry) && !entry_is_in(entry, "kernel");
}

double entry_figure(const json_t *entry, const char *key, const char *inner_key)
{
    double figure = json_number_value(value_at(entry, key, inner_key));
    return figure >= LEAST_FIGURE && figure <= GREATEST_FIGURE ? figure : 0;
}

struct reply_text entry_title(const json_t *entry)
{
    struct reply_text text;
    snprintf(text.chars, sizeof text.chars, "%s %s %s", reply_string(entry, "name"),
             reply_string(entry, "dtype"), reply_string(entry, "variant"));
    return text;
}

struct reply_text entry_speeds(const json_t *entry)
{
    struct reply_text text;
    snprintf(text.chars, sizeof text.chars, "%.400s: %.32s GFLOP/s, %.32s GB/s",
             entry_title(entry).chars, figure_text(entry_figure(entry, "gflops", NULL)).chars,
             figure_text(entry_figure(entry, "gb_per_s", NULL)).chars);
    return text;
}

struct reply_text figure_text(double figure)
{
    enum { MAX_DECIMALS = 6 };
    int decimals = 0;
    for (double scaled = figure; scaled > 0 && scaled < 100 && decimals < MAX_DECIMALS; decimals++)
        scaled *= 10;
    struct reply_text text;
    snprintf(text.chars, sizeof text.chars, "%.*f", decimals, figure);
    return text;
}

bool column_is_numeric(const struct column *column)
{
    return column->kind != COLUMN_TEXT && column->kind != COLUMN_CHECK;
}

struct reply_text column_text(const struct column *column, const json_t *entry)
{
    const json_t *value = value_at(entry, column->key, column->inner_key);
    struct reply_text text = {"-"};
    if (column->kind == COLUMN_CHECK)
        snprintf(text.chars, sizeof text.chars, "%s",
                 is_verified(entry) ? "ok" : (entry_is_wrong(entry) ? "WRONG" : "not checked"));
    else if (value && (column->kind == COLUMN_TEXT || column->kind == COLUMN_COUNT))
        text = reply_text(value);
    else if (json_is_number(value) && column->kind == COLUMN_ERROR)
        snprintf(text.chars, sizeof text.chars, "%.1e", json_number_value(value));
    else if (json_is_number(value))
        text = figure_text(json_number_value(value) / (column->kind == COLUMN_THOUSANDS ? 1e3 : 1));
    return text;
}

static bool is_used(const struct column *column, const json_t *cases, const struct section *section)
{
    for (size_t i = section->first; i < section->end; i++)
        if (value_at(json_array_get(cases, i), column->key, column->inner_key))
            return true;
    return column->kind == COLUMN_CHECK;
}

bool section_next(const json_t *cases, struct section *section)
{
    size_t first = section->end;
    if (first >= json_array_size(cases))
        return false;
    *section = (struct section){
        .layout = entry_layout(json_array_get(cases, first)), .first = first, .end = first};
    while (section->end < json_array_size(cases) &&
           entry_layout(json_array_get(cases, section->end)) == section->layout)
        section->end++;
    for (const struct column *column = section->layout->columns; column->heading; column++)
        if (is_used(column, cases, section))
            section->columns[section->column_count++] = column;
    return true;
}
