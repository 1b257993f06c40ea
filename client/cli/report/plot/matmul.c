/* The chart of matmul's speed against size, with a line for each dtype and variant. */
#include <math.h>

#include "cli/report/cases/section.h"
#include "cli/report/plot/chart.h"
#include "cli/report/plot/svg.h"

static double extent_of(const json_t *entry, size_t operand, size_t axis)
{
    const json_t *shape = json_array_get(json_object_get(entry, "input_shapes"), operand);
    return fmin(fmax(json_number_value(json_array_get(shape, axis)), 1), 0x1p32);
}

/* The side of a square product with as much work. */
static double size_of(const json_t *entry)
{
    return round(cbrt(extent_of(entry, 0, 0) * extent_of(entry, 0, 1) * extent_of(entry, 1, 1)));
}

static struct point place(const struct frame *frame, const json_t *entry)
{
    return frame_place(frame, size_of(entry), entry_figure(entry, "gflops", NULL));
}

static void draw_series(FILE *file, const struct frame *frame, const json_t *cases, size_t series)
{
    size_t index;
    const json_t *entry;
    fprintf(file, "<polyline fill='none' stroke='%s' stroke-width='2' points='",
            svg_colour(series));
    json_array_foreach (cases, index, entry)
        fprintf(file, "%.1f,%.1f ", place(frame, entry).x, place(frame, entry).y);
    fputs("'/>\n", file);
    json_array_foreach (cases, index, entry)
        svg_mark(file, place(frame, entry), series, entry_speeds(entry).chars);
}

bool chart_matmul(FILE *file, const json_t *report)
{
    struct frame frame = {{.base = 2, .title = "Side of the matrices"}, {.title = "GFLOP/s"}};
    json_t *groups = json_object();
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(report, "cases"), index, entry) {
        if (!entry_is_in(entry, "matmul") || entry_figure(entry, "gflops", NULL) == 0)
            continue;
        char label[64];
        snprintf(label, sizeof label, "%s %s", reply_string(entry, "dtype"),
                 reply_string(entry, "variant"));
        chart_group(groups, label, entry);
        scale_include(&frame.x, size_of(entry));
        scale_include(&frame.y, entry_figure(entry, "gflops", NULL));
    }

    bool has_cases = json_object_size(groups) > 0;
    if (has_cases) {
        svg_begin(file, report, FRAME_HEIGHT, "Matmul speed by size");
        frame_draw(file, &frame);
        size_t series = 0;
        const char *label;
        const json_t *cases;
        json_object_foreach (groups, label, cases) {
            draw_series(file, &frame, cases, series);
            frame_key(file, series++, label);
        }
        svg_end(file);
    }
    json_decref(groups);
    return has_cases;
}
