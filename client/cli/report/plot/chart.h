/* The charts of a report. Each is an <svg> element that can also stand alone as a file. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Writes nothing, and returns false, if the report has no cases for it. */
typedef bool chart_draw_fn(FILE *file, const json_t *report);

struct chart {
    const char *name;
    chart_draw_fn *draw;
};

#define CHART_NAMES "matmul, roofline, stages, reduce or fused"

/* The first is the default, and one with no name ends them. */
extern const struct chart charts[];

chart_draw_fn chart_matmul, chart_roofline, chart_stages, chart_reduce, chart_fused;

/* Adds a case to the array that `groups`, an object, has for this label. Labels keep their order.
 */
void chart_group(json_t *groups, const char *label, const json_t *entry);
