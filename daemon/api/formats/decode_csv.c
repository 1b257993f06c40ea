/* CSV bodies, parsed once they are whole: the shape, and what a comma means, depend on every row.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/core/parse_budget.h"
#include "api/core/query.h"
#include "api/formats/csv/csv.h"
#include "api/formats/decoder.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "proto/json/writer.h"

#define MAX_BYTES (128 * MIB)
/* A digit and its delimiter become an f64 at most. Only empty cells grow more than this. */
#define MAX_GROWTH 4
/* A body of this many bytes parses in a fraction of a millisecond. */
#define INLINE_BYTES (4 * KIB)

struct csv_state {
    struct upload_stream *stream;
    struct csv_options options;
    bool parsed;
    bool form_typed;
    struct csv_report report;
};

/* Takes one of `marks`, or its name. */
static enum status read_mark(const struct url *url, const char *name, const char *marks, char *out,
                             struct error *err)
{
    const char *text = query_text(url, name);
    if (!text)
        return STATUS_OK;
    const char *names[8];
    size_t count = 0, chosen = 0;
    for (; marks[count]; count++)
        names[count] = csv_mark_name(marks[count]);
    if (strlen(text) == 1 && strchr(marks, *text))
        chosen = (size_t)(strchr(marks, *text) - marks);
    else
        TRY(query_choice(url, name, names, count, &chosen, err));
    *out = marks[chosen];
    return STATUS_OK;
}

static enum status read_skip(const struct url *url, struct csv_options *options, struct error *err)
{
    const char *text = query_text(url, "skip");
    options->skip_given = text != NULL;
    if (text && !strcmp(text, "0"))
        return STATUS_OK;
    return query_count(url, "skip", MAX_BYTES, &options->skip, err);
}

static enum status read_empty_rows(const struct url *url, struct csv_options *options,
                                   struct error *err)
{
    static const char *const words[] = {"skip", "nan"};
    size_t chosen = SIZE_MAX;
    TRY(query_choice(url, "empty_rows", words, COUNT_OF(words), &chosen, err));
    if (chosen != SIZE_MAX)
        options->empty_rows = chosen == 0 ? CSV_EMPTY_ROWS_SKIP : CSV_EMPTY_ROWS_NAN;
    return STATUS_OK;
}

static enum status read_options(const struct upload_stream *stream, struct csv_options *out,
                                struct error *err)
{
    const struct url *url = &stream->request->url;
    *out = (struct csv_options){.dtype = stream->asked.type.dtype,
                                .columns = query_text(url, "columns")};
    TRY(read_mark(url, "delimiter", ",;\t |", &out->delimiter, err));
    TRY(read_mark(url, "decimal", ".,", &out->decimal, err));
    TRY(read_empty_rows(url, out, err));
    return read_skip(url, out, err);
}

static enum status check_csv(const struct upload_stream *stream, struct error *err)
{
    TRY(read_options(stream, &(struct csv_options){0}, err));
    const char *advice = "PUT large arrays as .npy or with format=raw";
    return request_limit_body(stream->request, (struct body_limit){"a CSV body", MAX_BYTES, advice},
                              err);
}

static enum status parse(void *state, struct error *err)
{
    struct csv_state *csv = state;
    const char *bytes = alloc_checked_text(&csv->stream->request->held_body);
    size_t size = csv->stream->request->held_body.length;
    if (csv->form_typed && size > 0 && !memchr(bytes, '\n', size) && !memchr(bytes, '\r', size))
        return error_set(err, STATUS_BAD_REQUEST,
                         "the CSV came as a form and has no newline, as when curl -d @FILE has run "
                         "its rows together; send it with curl -T FILE, or end it with a newline");
    return csv_read(bytes, size, &csv->options, &csv->stream->parsed, &csv->report, err);
}

/* A flat table is left for the upload stream to shape, because that also applies ?order=. */
static enum status choose_shape(const struct csv_state *csv, const struct upload_stream *stream,
                                struct shape *shape, struct error *err)
{
    const struct shape *asked = &stream->asked.type.shape;
    uint64_t count = shape_count(shape);
    if (count == 0 && (!stream->shape_asked || shape_count(asked) > 0))
        return error_set(
            err, STATUS_BAD_REQUEST,
            "the CSV has no row of numbers (lines of header: %" PRIu64 ", comment: "
            "%" PRIu64 ", empty: %" PRIu64 "); if it is meant to be empty, add ?shape=0",
            csv->report.header_lines, csv->report.comment_lines, csv->report.empty_lines);
    if (stream->shape_asked && count != shape_count(asked))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the CSV holds %" PRIu64 " numbers, of shape %s, but ?shape= says %s, "
                         "which takes %" PRIu64 "; change it or leave it out",
                         count, shape_text(shape).chars, shape_text(asked).chars,
                         shape_count(asked));
    if (stream->shape_asked && shape->rank != 1)
        *shape = *asked;
    return STATUS_OK;
}

/* In the worst case each byte is a missing value, and becomes a whole element. But a large text
 * takes seconds to parse, so it reserves only enough to keep a second large text waiting, and
 * leaves the rest of the budget to smaller bodies. */
static uint64_t bytes_to_reserve(const struct csv_state *csv, const struct request *request)
{
    enum dtype dtype = csv->options.dtype == DTYPE_NONE ? DTYPE_F64 : csv->options.dtype;
    return min_u64(request->held_body.length * dtype_size(dtype),
                   request->settings->max_held_bytes / 3);
}

static enum status await_numbers(struct csv_state *csv, struct upload_stream *stream,
                                 struct error *err)
{
    struct request *request = stream->request;
    uint64_t text_bytes = request->held_body.length;
    csv->stream = stream;
    csv->form_typed = request_is_form(request);
    TRY(read_options(stream, &csv->options, err));
    csv->options.max_bytes =
        max_u64(request->settings->max_held_bytes, MAX_GROWTH * (text_bytes + 1));
    TRY(parse_budget_reserve(request, bytes_to_reserve(csv, request)));
    TRY(request_work(request, parse, csv, text_bytes > INLINE_BYTES, err));
    text_free(&request->held_body);
    parse_budget_release(request);
    csv->parsed = true;

    /* The numbers have taken the text's place in memory, and may have to wait for the device. */
    uint64_t bytes = array_bytes(&stream->parsed.type);
    return bytes > text_bytes ? request_charge(request, bytes - text_bytes, err) : STATUS_OK;
}

static enum status finish_csv(void *state, struct upload_stream *stream, struct error *err)
{
    struct csv_state *csv = state;
    if (!csv->parsed)
        TRY(await_numbers(csv, stream, err));
    struct element_layout layout = {.type = stream->parsed.type};
    TRY(choose_shape(csv, stream, &layout.type.shape, err));
    TRY(upload_stream_open(stream, &layout, err));
    size_t left = array_bytes(&layout.type) - stream->received, taken;
    if (left == 0)
        return STATUS_OK;
    return upload_stream_write(stream, (char *)stream->parsed.data + stream->received, left, &taken,
                               err);
}

static void describe_csv(const void *state, struct text *out)
{
    const struct csv_report *report = &((const struct csv_state *)state)->report;
    json_write_count(out, "rows", report->rows);
    json_write_string(out, "delimiter", csv_mark_name(report->delimiter));
    json_write_string(out, "decimal", csv_mark_name(report->decimal));
    if (report->missing)
        json_write_count(out, "missing", report->missing);
    json_write_object(out, "skipped");
    json_write_count(out, "header_lines", report->header_lines);
    json_write_count(out, "comment_lines", report->comment_lines);
    json_write_count(out, "empty_lines", report->empty_lines);
    if (report->empty_rows)
        json_write_count(out, "empty_rows", report->empty_rows);
    if (report->index_columns)
        json_write_count(out, "index_columns", report->index_columns);
    json_write_string(out, "header", report->header_lines ? report->header : NULL);
    json_write_object_end(out);
}

const struct decoder csv_decoder = {
    .state_size = sizeof(struct csv_state),
    .check = check_csv,
    .finish = finish_csv,
    .describe = describe_csv,
};
