/* The table of charts. */
#include "cli/report/plot/chart.h"

#include <string.h>

#include "cli/io/need.h"
#include "proto/base/attributes.h"

const struct chart charts[] = {
    {"matmul", chart_matmul}, {"roofline", chart_roofline}, {"stages", chart_stages},
    {"reduce", chart_reduce}, {"fused", chart_fused},       {NULL, NULL},
};

void chart_group(json_t *groups, const char *label, const json_t *entry)
{
    if (!json_object_get(groups, label))
        need_memory(json_object_set_new_nocheck(groups, label, json_array()) == 0);
    need_memory(json_array_append(json_object_get(groups, label), (json_t *)entry) == 0);
}
