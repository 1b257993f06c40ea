/* The roofline: each case's speed against its work for each byte, under the best rates measured. */
#include <math.h>

#include "cli/report/cases/section.h"
#include "cli/report/plot/chart.h"
#include "cli/report/plot/svg.h"

#define ROOF "stroke='#222' stroke-width='2'"

struct roofs {
    double gflops, gb_per_s;
};

static double intensity_of(const json_t *entry)
{
    return entry_figure(entry, "gflops", NULL) / entry_figure(entry, "gb_per_s", NULL);
}

/* Cases that are timed over the wire say little of the device. */
static bool belongs(const json_t *entry)
{
    return entry_figure(entry, "gflops", NULL) > 0 && entry_figure(entry, "gb_per_s", NULL) > 0 &&
           entry_layout(entry)->on_roofline;
}

static double best_in(const json_t *report, const char *category, const char *key)
{
    double best = 0;
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(report, "cases"), index, entry) {
        if (entry_is_in(entry, category))
            best = fmax(best, entry_figure(entry, key, NULL));
    }
    return best;
}

/* A roof is left out unless the suite that measures it ran. The frame holds their meeting point. */
static void draw_roofs(FILE *file, const struct frame *frame, struct roofs roofs)
{
    double ridge = frame->x.low;
    if (roofs.gb_per_s > 0) {
        ridge =
            fmin((roofs.gflops > 0 ? roofs.gflops : frame->y.high) / roofs.gb_per_s, frame->x.high);
        double start = fmax(frame->x.low, frame->y.low / roofs.gb_per_s);
        struct point from = frame_place(frame, start, start * roofs.gb_per_s);
        struct point to = frame_place(frame, ridge, ridge * roofs.gb_per_s);
        svg_line(file, from, to, ROOF);
        svg_text(file, (struct point){(from.x + 4 * to.x) / 5 - 8, (from.y + 4 * to.y) / 5 - 10},
                 SVG_RIGHT, "%s GB/s", figure_text(roofs.gb_per_s).chars);
    }
    if (roofs.gflops > 0) {
        struct point to = frame_place(frame, frame->x.high, roofs.gflops);
        svg_line(file, frame_place(frame, ridge, roofs.gflops), to, ROOF);
        svg_text(file, (struct point){to.x - 4, to.y - 14}, SVG_RIGHT, "%s GFLOP/s",
                 figure_text(roofs.gflops).chars);
    }
}

static void draw(FILE *file, const json_t *report, struct frame *frame, json_t *groups)
{
    struct roofs roofs = {best_in(report, "matmul", "gflops"),
                          best_in(report, "bandwidth", "gb_per_s")};
    if (roofs.gflops > 0)
        scale_include(&frame->y, roofs.gflops);
    if (roofs.gflops > 0 && roofs.gb_per_s > 0)
        scale_include(&frame->x, roofs.gflops / roofs.gb_per_s);
    svg_begin(file, report, FRAME_HEIGHT, "Roofline, from the best of matmul and bandwidth");
    frame_draw(file, frame);
    draw_roofs(file, frame, roofs);

    size_t series = 0, index;
    const char *label;
    const json_t *cases, *entry;
    json_object_foreach (groups, label, cases) {
        json_array_foreach (cases, index, entry)
            svg_mark(file,
                     frame_place(frame, intensity_of(entry), entry_figure(entry, "gflops", NULL)),
                     series, entry_speeds(entry).chars);
        frame_key(file, series++, label);
    }
    svg_end(file);
}

bool chart_roofline(FILE *file, const json_t *report)
{
    struct frame frame = {{.base = 10, .title = "Operations for each byte of inputs and result"},
                          {.base = 10, .title = "GFLOP/s"}};
    json_t *groups = json_object();
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(report, "cases"), index, entry) {
        if (!belongs(entry))
            continue;
        chart_group(groups, reply_string(entry, "category"), entry);
        scale_include(&frame.x, intensity_of(entry));
        scale_include(&frame.y, entry_figure(entry, "gflops", NULL));
    }
    bool has_cases = json_object_size(groups) > 0;
    if (has_cases)
        draw(file, report, &frame, groups);
    json_decref(groups);
    return has_cases;
}
