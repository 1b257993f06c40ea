/* The parts that charts are drawn with. Positions are in pixels, from the top left. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "cli/report/plot/markup.h"

enum { SVG_WIDTH = 900, SVG_MARGIN = 16, SVG_TOP = 72 /* Below the title. */ };

struct point {
    double x, y;
};

/* The title goes above the name of the report's device. */
void svg_begin(FILE *file, const json_t *report, double height, const char *title);
void svg_end(FILE *file);

/* `attributes` is markup, such as one of these; the formatted text is escaped. */
void svg_text(FILE *file, struct point at, const char *attributes, const char *format, ...)
    PRINTF_LIKE(4, 5);
#define SVG_LEFT ""
#define SVG_CENTRE "text-anchor='middle'"
#define SVG_RIGHT "text-anchor='end'"

void svg_line(FILE *file, struct point from, struct point to, const char *attributes);

/* These two have a tip that shows under the pointer, unless it is NULL. */
void svg_box(FILE *file, struct point at, struct point size, const char *colour, const char *tip);
/* Each series has a shape as well as a colour. */
void svg_mark(FILE *file, struct point at, size_t series, const char *tip);
const char *svg_colour(size_t series);

/* A logarithmic scale has a tick at each power of its base; a linear one starts at 0. */
struct scale {
    double low, high;
    double base; /* 0 if it is linear. */
    const char *title;
};

/* Widens a scale, which starts zeroed, to take a value above 0. */
void scale_include(struct scale *scale, double value);

/* A plot of y against x, with a key on its right. */
struct frame {
    struct scale x, y;
};
enum { FRAME_HEIGHT = 480 };

/* Rounds the scales out to their ticks, and draws the axes. */
void frame_draw(FILE *file, struct frame *frame);
struct point frame_place(const struct frame *frame, double x, double y);
void frame_key(FILE *file, size_t series, const char *label);
