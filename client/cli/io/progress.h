/* A progress bar on standard error, if that is a terminal and the work is not over at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/text/text.h"

enum { PROGRESS_BAR_WIDTH = 30 };

/* "[###.......]", for a share from 0 to 1. */
struct phrase progress_bar(double share);

/* Start with a zeroed one. */
struct progress {
    double next_ms; /* When it is next drawn. */
    bool shown;
};

/* `share` is from 0 to 1. Cheap enough to call often. */
void progress_show(struct progress *progress, double share, const char *doing);

/* A gpuserve_progress, whose context is a struct progress. */
void progress_show_bytes(void *context, uint64_t done, uint64_t total);

/* Call it before printing anything else. */
void progress_clear(struct progress *progress);
