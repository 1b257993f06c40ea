/* A benchmark's report, for a person. */
#include "cli/report.h"

#include "cli/reply.h"
#include "cli/report_layout.h"
#include "cli/table.h"
#include "cli/terminal.h"

static bool is_verified(const json_t *entry)
{
    return json_is_true(json_object_get(entry, "verified"));
}

const json_t *report_find_unverified(const json_t *report)
{
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(report, "cases"), index, entry) {
        if (!is_verified(entry))
            return entry;
    }
    return NULL;
}

/* Three significant digits or more, and never an exponent. */
static void add_figure(struct table *table, const json_t *value, double unit)
{
    enum { MAX_DECIMALS = 6 };
    double figure = json_number_value(value) / unit;
    int decimals = 0;
    for (double scaled = figure; scaled > 0 && scaled < 100 && decimals < MAX_DECIMALS; decimals++)
        scaled *= 10;
    if (json_is_number(value))
        table_add(table, "%.*f", decimals, figure);
    else
        table_add(table, "-");
}

static void add_cell(struct table *table, const struct column *column, const json_t *entry)
{
    const json_t *value = json_object_get(entry, column->key);
    if (column->inner_key)
        value = json_object_get(value, column->inner_key);
    if (column->kind == COLUMN_TEXT || column->kind == COLUMN_COUNT)
        table_add(table, "%s", reply_text(value).chars);
    else if (column->kind == COLUMN_CHECK)
        table_add(table, "%s", is_verified(entry) ? "ok" : "WRONG");
    else if (column->kind == COLUMN_ERROR && json_is_number(value))
        table_add(table, "%.1e", json_number_value(value));
    else
        add_figure(table, value, column->kind == COLUMN_THOUSANDS ? 1000 : 1);
}

static const struct layout *layout_at(const json_t *cases, size_t index)
{
    return layout_for(reply_string(json_array_get(cases, index), "category"));
}

/* Of the cases from `index` on that share a layout. Returns the index after them. */
static size_t print_table(const json_t *cases, size_t index)
{
    const struct layout *layout = layout_at(cases, index);
    char alignment[LAYOUT_MAX_COLUMNS + 1] = "";
    struct table table = {.alignment = alignment};
    for (size_t i = 0; layout->columns[i].heading; i++) {
        enum column_kind kind = layout->columns[i].kind;
        alignment[i] = kind == COLUMN_TEXT || kind == COLUMN_CHECK ? 'l' : 'r';
        table_add(&table, "%s", layout->columns[i].heading);
    }
    for (; index < json_array_size(cases) && layout_at(cases, index) == layout; index++)
        for (const struct column *column = layout->columns; column->heading; column++)
            add_cell(&table, column, json_array_get(cases, index));
    printf("\n");
    table_finish(&table);
    printf("\n%s\n", layout->legend);
    return index;
}

/* Of a case, or of the report itself, which has no name. */
static void print_notes(const json_t *owner)
{
    const char *name = json_string_value(json_object_get(owner, "name"));
    size_t index;
    const json_t *note;
    json_array_foreach (json_object_get(owner, "notes"), index, note)
        terminal_line(stdout, "Note%s%s: %s", name ? " on " : "", name ? name : "",
                      reply_text(note).chars);
}

void report_print(const json_t *report)
{
    const json_t *device = json_object_get(report, "device");
    const json_t *cases = json_object_get(report, "cases");
    terminal_line(stdout, "%s on %s, %s of memory", reply_string(report, "suite"),
                  reply_string(device, "name"),
                  reply_size(json_object_get(device, "memory_bytes")).chars);
    for (size_t next = 0; next < json_array_size(cases);)
        next = print_table(cases, next);

    size_t index;
    const json_t *entry;
    json_array_foreach (cases, index, entry)
        print_notes(entry);
    print_notes(report);
    reply_warn_of_cpu(device);
}
