/* Prints a report on a terminal: a table for each category of case, and then the notes and
 * warnings. */
#include "cli/report/report.h"

#include "cli/core/reply.h"
#include "cli/io/table.h"
#include "cli/io/terminal.h"
#include "cli/report/cases/remarks.h"
#include "cli/report/cases/section.h"

static void print_section(const json_t *cases, const struct section *section)
{
    char alignment[LAYOUT_MAX_COLUMNS + 1] = "";
    struct table table = {.alignment = alignment};
    for (size_t i = 0; i < section->column_count; i++) {
        alignment[i] = column_is_numeric(section->columns[i]) ? 'r' : 'l';
        table_add(&table, "%s", section->columns[i]->heading);
    }
    for (size_t row = section->first; row < section->end; row++)
        for (size_t i = 0; i < section->column_count; i++)
            table_add(&table, "%s",
                      column_text(section->columns[i], json_array_get(cases, row)).chars);
    printf("\n");
    table_finish(&table, stdout);
    printf("\n%s\n", section->layout->legend);
}

static void print_lines(json_t *lines, const char *label)
{
    size_t index;
    const json_t *line;
    json_array_foreach (lines, index, line) {
        printf("%s", index == 0 ? "\n" : "");
        terminal_line(stdout, "%s%s", label, json_string_value(line));
    }
    json_decref(lines);
}

void report_print(const json_t *report)
{
    const json_t *cases = json_object_get(report, "cases");
    terminal_line(stdout, "%s on %s", reply_string(report, "suite"), remarks_device(report).chars);
    for (struct section section = {0}; section_next(cases, &section);)
        print_section(cases, &section);
    print_lines(remarks_notes(report), "Note: ");
    print_lines(remarks_warnings(report), "Warning: ");
}
