/* Reads a saved report. */
#include "cli/report/report.h"

#include "cli/core/whole_file.h"
#include "proto/json/json.h"

#define A_REPORT "a benchmark's report"
#define REPORT_ADVICE "; gpuctl bench --output writes one"

static enum outcome parse_report(const struct cli *cli, const char *path, const struct text *text,
                                 json_t **out)
{
    struct json_document document;
    struct error err;
    bool is_json = json_document_load(text->chars, text->length, (struct json_limits){0}, &document,
                                      &err) == STATUS_OK;
    json_t *report = json_object_get(document.root, "report");
    report = report ? report : document.root;
    *out = json_is_array(json_object_get(report, "cases")) ? json_incref(report) : NULL;
    json_document_free(&document);
    return *out ? OUTCOME_DONE
                : cli_fail(cli, GPUSERVE_ERROR_FILE, "%s is not " A_REPORT " (%s)" REPORT_ADVICE,
                           path, is_json ? "it has no cases" : err.detail);
}

enum outcome report_load(const struct cli *cli, const char *path, json_t **out)
{
    static const struct whole_file_kind kind = {.what = A_REPORT REPORT_ADVICE};
    struct text text = {0};
    enum outcome outcome = whole_file_read(cli, path, kind, &text);
    if (outcome == OUTCOME_DONE)
        outcome = parse_report(cli, path, &text, out);
    text_free(&text);
    return outcome;
}
