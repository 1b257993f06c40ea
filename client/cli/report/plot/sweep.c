/* The heat maps of a sweep over rows and columns: a panel for each variant and workgroup. */
#include <math.h>

#include "cli/report/cases/section.h"
#include "cli/report/plot/chart.h"
#include "cli/report/plot/svg.h"

enum { MAX_STEPS = 16, PANELS_ACROSS = 3 };
enum { PANEL_WIDTH = 292, LABEL_WIDTH = 52, GRID_WIDTH = 216, CELL_HEIGHT = 22, PANEL_EXTRA = 66 };

/* The values that the sweep gave to one of its extents, rising. */
struct steps {
    const char *key;
    double values[MAX_STEPS];
    size_t count;
};

struct sweep {
    struct steps rows, columns;
    struct scale speeds; /* One for all panels, so that they can be compared. */
};

static size_t step_of(const struct steps *steps, const json_t *entry)
{
    size_t step = 0;
    while (step < steps->count && steps->values[step] < entry_figure(entry, steps->key, NULL))
        step++;
    return step;
}

/* False if the case has no such extent, or there is no room for it. */
static bool add_step(struct steps *steps, const json_t *entry)
{
    double value = entry_figure(entry, steps->key, NULL);
    size_t step = step_of(steps, entry);
    if (step < steps->count && steps->values[step] == value)
        return true;
    if (value == 0 || steps->count == MAX_STEPS)
        return false;
    for (size_t i = steps->count++; i > step; i--)
        steps->values[i] = steps->values[i - 1];
    steps->values[step] = value;
    return true;
}

static void draw_cell(FILE *file, const struct sweep *sweep, const json_t *entry,
                      struct point corner, double width)
{
    double speed = entry_figure(entry, "gb_per_s", NULL);
    double range = log(sweep->speeds.high / sweep->speeds.low);
    double heat = range > 0 ? log(speed / sweep->speeds.low) / range : 1;
    char colour[32];
    snprintf(colour, sizeof colour, "rgb(%.0f,%.0f,%.0f)", 240 - 232 * heat, 247 - 179 * heat,
             255 - 115 * heat);
    struct point at = {corner.x + (double)step_of(&sweep->columns, entry) * width,
                       corner.y + (double)step_of(&sweep->rows, entry) * CELL_HEIGHT};
    svg_box(file, at, (struct point){width - 1, CELL_HEIGHT - 1}, colour,
            entry_speeds(entry).chars);
    svg_text(file, (struct point){at.x + width / 2, at.y + CELL_HEIGHT / 2.0},
             heat > 0.65 ? SVG_CENTRE " font-size='11' fill='#fff'"
                         : SVG_CENTRE " font-size='11' fill='#000'",
             "%s", figure_text(speed).chars);
}

static void draw_panel(FILE *file, const struct sweep *sweep, const char *label,
                       const json_t *cases, struct point at)
{
    struct point corner = {at.x + LABEL_WIDTH, at.y + 32};
    double width = GRID_WIDTH / (double)sweep->columns.count;
    svg_text(file, (struct point){corner.x, at.y}, "font-weight='600'", "%s", label);
    for (size_t i = 0; i < sweep->columns.count; i++)
        svg_text(file, (struct point){corner.x + ((double)i + 0.5) * width, corner.y - 10},
                 SVG_CENTRE " font-size='11'", "%g", sweep->columns.values[i]);
    for (size_t i = 0; i < sweep->rows.count; i++)
        svg_text(file, (struct point){corner.x - 6, corner.y + ((double)i + 0.5) * CELL_HEIGHT},
                 SVG_RIGHT " font-size='11'", "%g", sweep->rows.values[i]);
    size_t index;
    const json_t *entry;
    json_array_foreach (cases, index, entry)
        draw_cell(file, sweep, entry, corner, width);
}

static void draw(FILE *file, const json_t *report, const char *title, const struct sweep *sweep,
                 json_t *panels)
{
    double height = PANEL_EXTRA + (double)sweep->rows.count * CELL_HEIGHT;
    double lines = ceil((double)json_object_size(panels) / PANELS_ACROSS);
    svg_begin(file, report, SVG_TOP + lines * height, title);
    size_t panel = 0;
    const char *label;
    const json_t *cases;
    json_object_foreach (panels, label, cases) {
        size_t across = panel % PANELS_ACROSS, down = panel / PANELS_ACROSS;
        struct point at = {SVG_MARGIN + (double)across * PANEL_WIDTH,
                           SVG_TOP + 8 + (double)down * height};
        draw_panel(file, sweep, label, cases, at);
        panel++;
    }
    svg_end(file);
}

static bool chart_sweep(FILE *file, const json_t *report, const char *category, const char *title)
{
    struct sweep sweep = {.rows.key = "rows", .columns.key = "columns"};
    json_t *panels = json_object();
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(report, "cases"), index, entry) {
        double speed = entry_figure(entry, "gb_per_s", NULL);
        if (!entry_is_in(entry, category) || speed == 0 || !add_step(&sweep.rows, entry) ||
            !add_step(&sweep.columns, entry))
            continue;
        char label[64];
        snprintf(label, sizeof label, "%s, workgroup %g", reply_string(entry, "variant"),
                 entry_figure(entry, "workgroup", NULL));
        chart_group(panels, label, entry);
        scale_include(&sweep.speeds, speed);
    }
    bool has_cases = json_object_size(panels) > 0;
    if (has_cases)
        draw(file, report, title, &sweep, panels);
    json_decref(panels);
    return has_cases;
}

bool chart_reduce(FILE *file, const json_t *report)
{
    return chart_sweep(file, report, "reduce", "Column sums in GB/s: rows down, columns across");
}

bool chart_fused(FILE *file, const json_t *report)
{
    return chart_sweep(file, report, "fused",
                       "Column sums of sines in GB/s: rows down, columns across");
}
