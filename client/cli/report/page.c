/* Writes a report as an HTML page: the warnings, each chart that has cases, the tables and the
 * notes. */
#include "cli/report/report.h"

#include "cli/report/cases/remarks.h"
#include "cli/report/cases/section.h"
#include "cli/report/plot/chart.h"
#include "cli/report/plot/markup.h"

static const char head[] =
    "<!DOCTYPE html>\n"
    "<html lang='en'>\n"
    "<meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
    "style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; "
    "max-width: 900px; margin: 2em auto; padding: 0 1em }\n"
    "svg { display: block; max-width: 100%; height: auto; margin: 2em 0 }\n"
    "details { overflow-x: auto; margin: .5em 0 }\n"
    "summary { cursor: pointer; font-weight: 600 }\n"
    "table { border-collapse: collapse; font-size: 13px; white-space: nowrap; "
    "font-variant-numeric: tabular-nums }\n"
    "th, td { padding: 2px 8px; border-bottom: 1px solid #ddd; text-align: left }\n"
    ".figure { text-align: right }\n"
    ".warning { background: #fff4d6; padding: .5em 1em }\n"
    "</style>\n";

/* Enough to see a short table at once, without a long one burying the rest. */
enum { MAX_OPEN_ROWS = 40 };

static void write_cell(FILE *file, const char *tag, const struct column *column, const char *text)
{
    fprintf(file, "<%s%s>", tag, column_is_numeric(column) ? " class='figure'" : "");
    markup_text(file, "%s", text);
    fprintf(file, "</%s>", tag);
}

static void write_section(FILE *file, const json_t *cases, const struct section *section)
{
    fprintf(file, "<details%s><summary>",
            section->end - section->first <= MAX_OPEN_ROWS ? " open" : "");
    markup_text(file, "%s", reply_string(json_array_get(cases, section->first), "category"));
    fputs("</summary>\n<table>\n<tr>", file);
    for (size_t i = 0; i < section->column_count; i++)
        write_cell(file, "th", section->columns[i], section->columns[i]->heading);
    for (size_t row = section->first; row < section->end; row++) {
        fputs("</tr>\n<tr>", file);
        for (size_t i = 0; i < section->column_count; i++)
            write_cell(file, "td", section->columns[i],
                       column_text(section->columns[i], json_array_get(cases, row)).chars);
    }
    fputs("</tr>\n</table>\n<p>", file);
    markup_text(file, "%s", section->layout->legend);
    fputs("</p></details>\n", file);
}

static void write_lines(FILE *file, json_t *lines, const char *opening)
{
    size_t index;
    const json_t *line;
    json_array_foreach (lines, index, line) {
        fputs(opening, file);
        markup_text(file, "%s", json_string_value(line));
        fputs("</p>\n", file);
    }
    json_decref(lines);
}

static void write_heading(FILE *file, const json_t *report)
{
    const json_t *device = json_object_get(report, "device");
    fputs("<title>", file);
    markup_text(file, "%s on %s", reply_string(report, "suite"), reply_string(device, "name"));
    fputs("</title>\n<h1>", file);
    markup_text(file, "%s", reply_string(device, "name"));
    fputs("</h1>\n<p>", file);
    markup_text(file, "Suite %s of gpuserve %s, with %s of memory and the driver %s.",
                reply_string(report, "suite"), reply_string(report, "version"),
                reply_size(json_object_get(device, "memory_bytes")).chars,
                reply_string(device, "driver"));
    fputs("</p>\n", file);
}

void report_write_page(FILE *file, const json_t *report)
{
    fputs(head, file);
    write_heading(file, report);
    write_lines(file, remarks_warnings(report), "<p class='warning'>Warning: ");
    for (const struct chart *chart = charts; chart->name; chart++)
        chart->draw(file, report);

    const json_t *cases = json_object_get(report, "cases");
    fputs("<h2>Every case</h2>\n", file);
    for (struct section section = {0}; section_next(cases, &section);)
        write_section(file, cases, &section);
    write_lines(file, remarks_notes(report), "<p>Note: ");
    fputs("</html>\n", file);
}
