/* Prints, compares, saves and judges a report. It is shown and saved before it is judged, so that
 * the user can see what went wrong. */
#include "cli/report/present.h"

#include <math.h>

#include "cli/io/need.h"
#include "cli/io/terminal.h"
#include "cli/report/cases/section.h"
#include "cli/report/compare.h"
#include "cli/report/plot/chart.h"
#include "cli/report/report.h"

static enum outcome read_least_ratio(const struct args *args,
                                     const struct presentation_params *params, double *out)
{
    if (!params->fail_below)
        return OUTCOME_DONE;
    if (!params->compare)
        return args_misused(args, "--fail-below needs an older report: give --compare too");
    char *end;
    *out = strtod(params->fail_below, &end);
    if (*end || !(*out > 0 && isfinite(*out)))
        return args_misused(args, "--fail-below is '%s', and must be a ratio above 0, such as 0.9",
                            params->fail_below);
    return OUTCOME_DONE;
}

static enum outcome read_chart(const struct args *args, const struct presentation_params *params,
                               const struct chart **out)
{
    if (params->chart && !params->paths[REPORT_SVG])
        return args_misused(args, "--chart says which one --svg writes: give that too");
    *out = params->chart ? chart_find(params->chart) : chart_at(0);
    return *out ? OUTCOME_DONE
                : args_misused(args, "there is no chart '%s'; use " CHART_NAMES, params->chart);
}

static enum outcome close_all(const struct cli *cli, struct presentation *presentation,
                              enum outcome so_far)
{
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        if (presentation->outputs[i].file)
            so_far = output_finish(cli, &presentation->outputs[i], so_far);
    return so_far;
}

static size_t count_on_stdout(const struct presentation *presentation)
{
    size_t count = 0;
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        count += presentation->outputs[i].file == stdout;
    return count;
}

static enum outcome open_all(const struct cli *cli, const struct presentation_params *params,
                             struct presentation *out)
{
    STEP(read_least_ratio(&cli->args, params, &out->least_ratio));
    STEP(read_chart(&cli->args, params, &out->chart));
    if (params->compare)
        STEP(report_load(cli, params->compare, &out->old));
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        if (params->paths[i])
            STEP(output_open(cli, params->paths[i], &out->outputs[i]));
    if (count_on_stdout(out) > 1)
        return args_misused(&cli->args, "only one file can go to standard output");
    return OUTCOME_DONE;
}

enum outcome presentation_open(const struct cli *cli, const struct presentation_params *params,
                               struct presentation *out)
{
    *out = (struct presentation){0};
    enum outcome outcome = open_all(cli, params, out);
    return outcome == OUTCOME_DONE ? outcome : presentation_finish(cli, out, NULL, outcome);
}

static enum outcome write_files(const struct cli *cli, const struct presentation *presentation,
                                const json_t *report)
{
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

enum outcome presentation_finish(const struct cli *cli, struct presentation *presentation,
                                 json_t *report, enum outcome so_far)
{
    if (so_far == OUTCOME_DONE && presentation->old)
        need_memory(json_object_set_new(report, "comparison",
                                        compare_reports(presentation->old, report)) == 0);
    if (so_far == OUTCOME_DONE)
        so_far = write_files(cli, presentation, report);
    bool prints = count_on_stdout(presentation) == 0;
    /* The files come first, since a reader of the tables may stop early, as `head` does. */
    enum outcome saved = close_all(cli, presentation, so_far);
    if (so_far == OUTCOME_DONE && prints)
        print(cli, presentation, report);
    json_decref(presentation->old);
    STEP(saved);
    return judge(cli, report, presentation->least_ratio);
}
