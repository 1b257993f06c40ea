/* Writes SVG with presentation attributes alone, which survive where style sheets are stripped. */
#include "cli/report/plot/svg.h"

#include <math.h>

#include "cli/report/cases/remarks.h"

enum { LEFT = 84, RIGHT = SVG_WIDTH - 210, TOP = SVG_TOP, BOTTOM = FRAME_HEIGHT - 56 };
enum { LINEAR_TICKS = 6, KEY_SPACING = 22 };

void svg_begin(FILE *file, const json_t *report, double height, const char *title)
{
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %.0f' width='%d' "
            "height='%.0f' font-family='system-ui, sans-serif' font-size='13' fill='#222'>\n",
            SVG_WIDTH, height, SVG_WIDTH, height);
    svg_box(file, (struct point){0, 0}, (struct point){SVG_WIDTH, height}, "#fff", NULL);
    svg_text(file, (struct point){SVG_MARGIN, 22}, "font-size='18' font-weight='600'", "%s", title);
    svg_text(file, (struct point){SVG_MARGIN, 44}, "fill='#666'", "%s",
             remarks_device(report).chars);
}

void svg_end(FILE *file)
{
    fputs("</svg>\n", file);
}

void svg_text(FILE *file, struct point at, const char *attributes, const char *format, ...)
{
    fprintf(file, "<text x='%.1f' y='%.1f' dy='.35em' %s>", at.x, at.y, attributes);
    va_list list;
    va_start(list, format);
    markup_vtext(file, format, list);
    va_end(list);
    fputs("</text>\n", file);
}

void svg_line(FILE *file, struct point from, struct point to, const char *attributes)
{
    fprintf(file, "<line x1='%.1f' y1='%.1f' x2='%.1f' y2='%.1f' %s/>\n", from.x, from.y, to.x,
            to.y, attributes);
}

static void end_shape(FILE *file, const char *tag, const char *tip)
{
    if (tip) {
        fputs("<title>", file);
        markup_text(file, "%s", tip);
        fputs("</title>", file);
    }
    fprintf(file, "</%s>\n", tag);
}

void svg_box(FILE *file, struct point at, struct point size, const char *colour, const char *tip)
{
    fprintf(file, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'>", at.x, at.y,
            size.x, size.y, colour);
    end_shape(file, "rect", tip);
}

const char *svg_colour(size_t series)
{
    /* The Okabe-Ito palette, less its yellow, stays distinct with any colour blindness. */
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                          "#e69f00", "#56b4e9", "#444444"};
    return colours[series % COUNT_OF(colours)];
}

void svg_mark(FILE *file, struct point at, size_t series, const char *tip)
{
    static const char *const shapes[] = {"m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
                                         "m-4-4h8v8h-8", "m0-5.5l5 9h-10",
                                         "m0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5"};
    fprintf(file, "<path d='M%.1f %.1f%sz' fill='%s' stroke='#fff' stroke-width='.7'>", at.x, at.y,
            shapes[series % COUNT_OF(shapes)], svg_colour(series));
    end_shape(file, "path", tip);
}

void scale_include(struct scale *scale, double value)
{
    scale->low = scale->low > 0 ? fmin(scale->low, value) : value;
    scale->high = fmax(scale->high, value);
}

/* 1, 2 or 5 times a power of ten. */
static double linear_step(double high)
{
    double least = high / LINEAR_TICKS, power = pow(10, floor(log10(least)));
    if (least <= 2 * power)
        return least <= power ? power : 2 * power;
    return least <= 5 * power ? 5 * power : 10 * power;
}

/* Returns how many steps there are between its ticks. */
static int round_out(struct scale *scale)
{
    if (scale->base == 0) {
        double step = linear_step(scale->high), steps = ceil(scale->high / step);
        scale->low = 0;
        scale->high = steps * step;
        return (int)steps;
    }
    const double slack = 1e-9; /* So that an exact power is its own tick. */
    double first = floor(log(scale->low) / log(scale->base) + slack);
    double last = ceil(log(scale->high) / log(scale->base) - slack);
    if (last <= first) {
        first--;
        last++;
    }
    scale->low = pow(scale->base, first);
    scale->high = pow(scale->base, last);
    return (int)(last - first);
}

static double tick_at(const struct scale *scale, int tick, int steps)
{
    return scale->base == 0 ? scale->high * tick / steps : scale->low * pow(scale->base, tick);
}

static double share_of(const struct scale *scale, double value)
{
    return scale->base == 0 ? value / scale->high
                            : log(value / scale->low) / log(scale->high / scale->low);
}

struct point frame_place(const struct frame *frame, double x, double y)
{
    return (struct point){LEFT + share_of(&frame->x, x) * (RIGHT - LEFT),
                          BOTTOM - share_of(&frame->y, y) * (BOTTOM - TOP)};
}

void frame_draw(FILE *file, struct frame *frame)
{
    int x_steps = round_out(&frame->x), y_steps = round_out(&frame->y);
    for (int i = 0; i <= x_steps; i++) {
        double value = tick_at(&frame->x, i, x_steps);
        struct point at = frame_place(frame, value, frame->y.low);
        svg_line(file, at, (struct point){at.x, TOP}, i ? "stroke='#e6e6e6'" : "stroke='#888'");
        svg_text(file, (struct point){at.x, BOTTOM + 16}, SVG_CENTRE, "%.8g", value);
    }
    for (int i = 0; i <= y_steps; i++) {
        double value = tick_at(&frame->y, i, y_steps);
        struct point at = frame_place(frame, frame->x.low, value);
        svg_line(file, at, (struct point){RIGHT, at.y}, i ? "stroke='#e6e6e6'" : "stroke='#888'");
        svg_text(file, (struct point){LEFT - 8, at.y}, SVG_RIGHT, "%.8g", value);
    }
    svg_text(file, (struct point){(LEFT + RIGHT) / 2.0, BOTTOM + 40}, SVG_CENTRE, "%s",
             frame->x.title);
    svg_text(file, (struct point){-(TOP + BOTTOM) / 2.0, SVG_MARGIN},
             SVG_CENTRE " transform='rotate(-90)'", "%s", frame->y.title);
}

void frame_key(FILE *file, size_t series, const char *label)
{
    struct point at = {RIGHT + 28, TOP + 8 + (double)series * KEY_SPACING};
    svg_mark(file, at, series, NULL);
    svg_text(file, (struct point){at.x + 14, at.y}, SVG_LEFT, "%s", label);
}
