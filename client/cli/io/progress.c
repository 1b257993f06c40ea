/* A progress bar on standard error. */
#include "cli/io/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "proto/text/text.h"
#include "src/core/clock.h"

enum { REDRAW_MS = 150 };

struct phrase progress_bar(double share)
{
    struct phrase bar = {"["};
    for (int i = 1; i <= PROGRESS_BAR_WIDTH; i++)
        bar.chars[i] = i <= share * PROGRESS_BAR_WIDTH ? '#' : '.';
    bar.chars[PROGRESS_BAR_WIDTH + 1] = ']';
    return bar;
}

static bool is_due(struct progress *progress)
{
    double now_ms = clock_ms();
    if (now_ms < progress->next_ms)
        return false;
    bool due = progress->next_ms > 0 && isatty(STDERR_FILENO);
    progress->next_ms = now_ms + REDRAW_MS;
    progress->shown |= due;
    return due;
}

void progress_show(struct progress *progress, double share, const char *doing)
{
    if (is_due(progress))
        fprintf(stderr, "\r%s %3d%% %s\033[K", progress_bar(share).chars, (int)(share * 100),
                doing);
}

void progress_show_bytes(void *context, uint64_t done, uint64_t total)
{
    if (total > 0)
        progress_show(context, (double)done / (double)total, size_text(done).chars);
    else if (is_due(context))
        fprintf(stderr, "\r%s\033[K", size_text(done).chars);
}

void progress_clear(struct progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}
