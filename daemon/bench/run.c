#include "bench/run.h"

#include <stdarg.h>
#include <stdio.h>

void run_progress(struct run *run, double fraction)
{
    job_report_progress(run->job, ((double)run->case_index + fraction) / (double)run->case_count);
}

const char *run_printf(struct run *run, const char *format, ...)
{
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return arena_string(&run->arena, line);
}

void run_note(struct run *run, struct bench_notes *notes, const char *note)
{
    const char **slot = ARRAY_PUSH(&run->arena, notes);
    *slot = note;
}
