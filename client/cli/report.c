/* A benchmark's report, for a person. */
#include "cli/report.h"

#include "cli/reply.h"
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
static void add_figure(struct table *table, const json_t *value)
{
    enum { MAX_DECIMALS = 6 };
    double figure = json_number_value(value);
    int decimals = 0;
    for (double scaled = figure; scaled > 0 && scaled < 100 && decimals < MAX_DECIMALS; decimals++)
        scaled *= 10;
    if (json_is_number(value))
        table_add(table, "%.*f", decimals, figure);
    else
        table_add(table, "-");
}

static void add_timing(struct table *table, const json_t *entry, const char *stage, const char *key)
{
    add_figure(table, json_object_get(json_object_get(entry, stage), key));
}

static void add_case(struct table *table, const json_t *entry)
{
    const json_t *error = json_object_get(entry, "max_error");
    table_add(table, "%s", reply_string(entry, "name"));
    table_add(table, "%s", reply_string(entry, "dtype"));
    table_add(table, "%s", reply_string(entry, "variant"));
    add_figure(table, json_object_get(entry, "gflops"));
    add_timing(table, entry, "compute_ms", "p50_ms");
    add_timing(table, entry, "compute_ms", "min_ms");
    add_timing(table, entry, "wall_ms", "p50_ms");
    table_add(table, "%s", reply_text(json_object_get(entry, "iterations")).chars);
    if (json_is_number(error))
        table_add(table, "%.1e", json_number_value(error));
    else
        table_add(table, "-");
    table_add(table, "%s", is_verified(entry) ? "ok" : "WRONG");
    table_add(table, "%s", reply_string(entry, "kernel"));
}

static void print_cases(const json_t *cases)
{
    static const char *const headings[] = {
        "case",    "dtype", "variant",   "GFLOP/s", "p50 ms", "min ms",
        "wall ms", "iters", "max error", "check",   "kernel",
    };
    struct table table = {.alignment = "lllrrrrrrll"};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_add(&table, "%s", headings[i]);

    size_t index;
    const json_t *entry;
    json_array_foreach (cases, index, entry)
        add_case(&table, entry);
    table_finish(&table);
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
    printf("\n");
    print_cases(cases);
    printf("\np50 and min are the device's time for one op; wall is the host's. "
           "Errors are relative, against f64.\n");

    size_t index;
    const json_t *entry;
    json_array_foreach (cases, index, entry)
        print_notes(entry);
    print_notes(report);
    reply_warn_of_cpu(device);
}
