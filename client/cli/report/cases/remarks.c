/* Gathers a report's notes, and looks for reasons to doubt its times. */
#include "cli/report/cases/remarks.h"

#include <string.h>

#include "cli/io/need.h"
#include "cli/report/cases/section.h"
#include "proto/bench/timing.h"

/* A note that begins with these words is shown as a warning. */
#define OTHER_JOBS "other jobs"

PRINTF_LIKE(2, 3) static void add_line(json_t *lines, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    char *line = need_vformat(format, list);
    va_end(list);
    /* A text that was cut short may end within a character. */
    need_memory(json_array_append_new(lines, json_string_nocheck(line)) == 0);
    free(line);
}

struct reply_text remarks_device(const json_t *report)
{
    const json_t *device = json_object_get(report, "device");
    struct reply_text text;
    snprintf(text.chars, sizeof text.chars, "%s, %s of memory", reply_string(device, "name"),
             reply_size(json_object_get(device, "memory_bytes")).chars);
    return text;
}

static void add_own_notes(json_t *lines, const json_t *report, bool warnings)
{
    size_t index;
    const json_t *note;
    json_array_foreach (json_object_get(report, "notes"), index, note) {
        struct reply_text text = reply_text(note);
        if ((strncmp(text.chars, OTHER_JOBS, strlen(OTHER_JOBS)) == 0) == warnings)
            add_line(lines, "%s", text.chars);
    }
}

json_t *remarks_notes(const json_t *report)
{
    json_t *lines = json_array();
    size_t index, note_index;
    const json_t *entry, *note;
    json_array_foreach (json_object_get(report, "cases"), index, entry) {
        json_array_foreach (json_object_get(entry, "notes"), note_index, note)
            add_line(lines, "%s: %s", entry_title(entry).chars, reply_text(note).chars);
    }
    add_own_notes(lines, report, false);
    return lines;
}

/* Returns the median time over the least if the spread is wide, and otherwise 1. */
static double wide_spread_of(const json_t *entry)
{
    const char *stage = entry_layout(entry)->steady_stage;
    double median = stage ? entry_figure(entry, stage, "p50_ms") : 0;
    double least = stage ? entry_figure(entry, stage, "min_ms") : 0;
    return timing_is_noisy((struct bench_timing){.min_ms = least, .p50_ms = median})
               ? median / least
               : 1;
}

static void warn_of_spread(json_t *lines, const json_t *cases)
{
    size_t index, count = 0;
    const json_t *entry, *worst = NULL;
    json_array_foreach (cases, index, entry) {
        count += wide_spread_of(entry) > 1;
        if (!worst || wide_spread_of(entry) > wide_spread_of(worst))
            worst = entry;
    }
    if (count > 0)
        add_line(lines,
                 "the spread of times is wide in %zu of %zu cases, so the machine may be busy. In "
                 "%s, the median is %.2f times the least.",
                 count, json_array_size(cases), entry_title(worst).chars, wide_spread_of(worst));
}

json_t *remarks_warnings(const json_t *report)
{
    json_t *lines = json_array();
    warn_of_spread(lines, json_object_get(report, "cases"));
    add_own_notes(lines, report, true);
    if (reply_is_cpu(json_object_get(report, "device")))
        add_line(lines, CPU_WARNING);
    return lines;
}
