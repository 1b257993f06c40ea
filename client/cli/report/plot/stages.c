/* The chart of where a case's time goes. Totals differ a thousandfold, so each bar shows shares. */
#include "cli/report/cases/section.h"
#include "cli/report/plot/chart.h"
#include "cli/report/plot/svg.h"

enum { LEFT = 270, RIGHT = SVG_WIDTH - 100, TOP = SVG_TOP + 24, ROW = 24, BAR = 18 };
enum { KEY_SPACING = 110, LEAST_LABELLED = 56 };

static const struct {
    const char *label, *key;
} stages[] = {{"upload", "upload_ms"}, {"compute", "compute_ms"}, {"download", "download_ms"}};

static double total_of(const json_t *entry)
{
    double total = 0;
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        total += entry_figure(entry, stages[i].key, "p50_ms");
    return total;
}

/* The chart shows the profile and transfer suites, or the matmul suite if neither of them ran. */
static bool belongs(const json_t *entry, bool is_fallback)
{
    return total_of(entry) > 0 &&
           (is_fallback ? entry_is_in(entry, "matmul")
                        : entry_is_in(entry, "profile") || entry_is_in(entry, "transfer"));
}

static size_t count_bars(const json_t *cases, bool is_fallback)
{
    size_t index, count = 0;
    const json_t *entry;
    json_array_foreach (cases, index, entry)
        count += belongs(entry, is_fallback);
    return count;
}

static void draw_bar(FILE *file, const json_t *entry, const char *label, double y)
{
    svg_text(file, (struct point){LEFT - 8, y}, SVG_RIGHT, "%s", label);
    double x = LEFT, total = total_of(entry);
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        double ms = entry_figure(entry, stages[i].key, "p50_ms");
        double width = ms / total * (RIGHT - LEFT);
        char tip[64];
        snprintf(tip, sizeof tip, "%s: %.32s ms", stages[i].label, figure_text(ms).chars);
        svg_box(file, (struct point){x, y - BAR / 2.0}, (struct point){width, BAR}, svg_colour(i),
                tip);
        if (width >= LEAST_LABELLED)
            svg_text(file, (struct point){x + width / 2, y},
                     SVG_CENTRE " fill='#fff' font-size='11'", "%s", figure_text(ms).chars);
        x += width;
    }
    svg_text(file, (struct point){SVG_WIDTH - SVG_MARGIN, y}, SVG_RIGHT, "%s ms",
             figure_text(total).chars);
}

bool chart_stages(FILE *file, const json_t *report)
{
    const json_t *cases = json_object_get(report, "cases");
    bool is_fallback = count_bars(cases, false) == 0;
    size_t count = count_bars(cases, is_fallback);
    if (count == 0)
        return false;

    svg_begin(file, report, TOP + (double)count * ROW, "Upload, compute and download, in ms");
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        double x = LEFT + (double)i * KEY_SPACING;
        svg_box(file, (struct point){x, SVG_TOP - 6}, (struct point){12, 12}, svg_colour(i), NULL);
        svg_text(file, (struct point){x + 18, SVG_TOP}, SVG_LEFT, "%s", stages[i].label);
    }
    size_t index, row = 0;
    const json_t *entry;
    json_array_foreach (cases, index, entry) {
        if (!belongs(entry, is_fallback))
            continue;
        struct reply_text title = entry_title(entry);
        draw_bar(file, entry, is_fallback ? title.chars : reply_string(entry, "name"),
                 TOP + (double)row++ * ROW);
    }
    svg_end(file);
    return true;
}
