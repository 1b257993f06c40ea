/* Collects the times that one stage of a benchmark took. */
#include "cli/bench/samples.h"

#include <math.h>

#include "cli/io/need.h"

static void add_ns(struct samples *samples, uint64_t ns)
{
    if ((samples->count & (samples->count - 1)) == 0) { /* Zero, or a power of two. */
        uint64_t *grown = reallocarray(samples->ns, 2 * samples->count + 1, sizeof *grown);
        need_memory(grown != NULL);
        samples->ns = grown;
    }
    samples->ns[samples->count++] = ns;
}

void samples_add(struct samples *samples, double ms)
{
    add_ns(samples, (uint64_t)fmin(fmax(ms * 1e6, 0), 0x1p62));
}

void samples_move(struct samples *to, struct samples *from)
{
    for (size_t i = 0; i < from->count; i++)
        add_ns(to, from->ns[i]);
    samples_free(from);
}

struct bench_timing samples_timing(struct samples *samples)
{
    return timing_summarise(samples->ns, samples->count);
}

void samples_free(struct samples *samples)
{
    free(samples->ns);
    *samples = (struct samples){0};
}
