/* Prints, compares, saves and judges a report. It is shown and saved before it is judged, so that
 * the user can see what went wrong. */
#include "cli/report/present.h"

#include <math.h>

#include "cli/core/output.h"
#include "cli/io/need.h"
#include "cli/io/terminal.h"
#include "cli/report/cases/section.h"
#include "cli/report/compare.h"
#include "cli/report/plot/chart.h"
#include "cli/report/report.h"

enum report_file { REPORT_JSON, REPORT_HTML, REPORT_SVG, REPORT_FILE_COUNT };

struct presentation {
    struct output outputs[REPORT_FILE_COUNT]; /* With no file, unless it was asked for. */
    const struct chart *chart;
    json_t *old;
    double least_ratio;
};

static enum outcome read_least_ratio(const struct args *args, double *out)
{
    const char *text = args_value(args, "fail-below");
    if (!text)
        return OUTCOME_DONE;
    if (!args_value(args, "compare"))
        return args_misused(args, "--fail-below needs an older report: give --compare too");
    char *end;
    *out = strtod(text, &end);
    if (*end || !(*out > 0 && isfinite(*out)))
        return args_misused(args, "--fail-below is '%s', and must be a ratio above 0, such as 0.9",
                            text);
    return OUTCOME_DONE;
}

static enum outcome read_chart(const struct args *args, const struct chart **out)
{
    const char *name = args_value(args, "chart");
    if (name && !args_value(args, "svg"))
        return args_misused(args, "--chart says which one --svg writes: give that too");
    for (*out = charts; (*out)->name; ++*out)
        if (!name || strcmp((*out)->name, name) == 0)
            return OUTCOME_DONE;
    return args_misused(args, "there is no chart '%s'; use " CHART_NAMES, name);
}

static size_t count_on_stdout(const struct presentation *presentation)
{
    size_t count = 0;
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        count += presentation->outputs[i].file == stdout;
    return count;
}

static enum outcome prepare(const struct cli *cli, struct presentation *out)
{
    static const char *const file_options[REPORT_FILE_COUNT] = {"output", "html", "svg"};
    const struct args *args = &cli->args;
    STEP(read_least_ratio(args, &out->least_ratio));
    STEP(read_chart(args, &out->chart));
    if (args_value(args, "compare"))
        STEP(report_load(cli, args_value(args, "compare"), &out->old));
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        if (args_value(args, file_options[i]))
            STEP(output_open(cli, args_value(args, file_options[i]), &out->outputs[i]));
    if (count_on_stdout(out) > 1)
        return args_misused(&cli->args, "only one file can go to standard output");
    return OUTCOME_DONE;
}

static enum outcome write_files(const struct cli *cli, const struct presentation *presentation,
                                json_t *report)
{
    if (presentation->old)
        need_memory(json_object_set_new(report, "comparison",
                                        compare_reports(presentation->old, report)) == 0);
    FILE *json = presentation->outputs[REPORT_JSON].file;
    FILE *html = presentation->outputs[REPORT_HTML].file;
    FILE *svg = presentation->outputs[REPORT_SVG].file;
    if (svg && !presentation->chart->draw(svg, report))
        return cli_fail(cli, GPUSERVE_ERROR_OTHER,
                        "the report has no cases for the %s chart; gpuctl bench all gives them",
                        presentation->chart->name);
    if (json)
        terminal_json(json, report);
    if (html)
        report_write_page(html, report);
    return OUTCOME_DONE;
}

static void print(const struct cli *cli, const struct presentation *presentation,
                  const json_t *report)
{
    if (cli->json) {
        terminal_json(stdout, report);
        return;
    }
    report_print(report);
    if (presentation->old)
        compare_print(presentation->old, report, json_object_get(report, "comparison"));
}

static enum outcome judge(const struct cli *cli, const json_t *report, double least_ratio)
{
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(report, "cases"), index, entry) {
        if (entry_is_wrong(entry))
            return cli_fail(cli, GPUSERVE_ERROR_OTHER, "%s did not match the CPU's result",
                            reply_string(entry, "name"));
    }
    if (least_ratio == 0)
        return OUTCOME_DONE;
    const json_t *worst = compare_worst(json_object_get(report, "comparison"));
    if (!worst)
        return cli_fail(cli, GPUSERVE_ERROR_OTHER,
                        "the reports have no case in common, so --fail-below has nothing to judge; "
                        "run both with the same options");
    double ratio = reply_number(worst, "ratio");
    if (ratio < least_ratio)
        return cli_fail(cli, GPUSERVE_ERROR_OTHER,
                        "%s runs at %.3f times its old speed, and --fail-below is %g",
                        entry_title(worst).chars, ratio, least_ratio);
    return OUTCOME_DONE;
}

enum outcome report_present(struct cli *cli, report_source *source, const void *context)
{
    struct presentation presentation = {0};
    json_t *report = NULL;
    enum outcome outcome = prepare(cli, &presentation);
    if (outcome == OUTCOME_DONE)
        outcome = source(cli, context, &report);
    if (outcome == OUTCOME_DONE)
        outcome = write_files(cli, &presentation, report);

    /* The files come first, since a reader of the tables may stop early, as `head` does. */
    bool prints = outcome == OUTCOME_DONE && count_on_stdout(&presentation) == 0;
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        if (presentation.outputs[i].file)
            outcome = output_finish(cli, &presentation.outputs[i], outcome);
    if (prints)
        print(cli, &presentation, report);
    if (outcome == OUTCOME_DONE)
        outcome = judge(cli, report, presentation.least_ratio);
    json_decref(presentation.old);
    json_decref(report);
    return outcome;
}
