/* Works the reference out a line at a time, just ahead of the result. */
#include "bench/harness/compare.h"

#include <inttypes.h>
#include <string.h>

#include "base/system/clock.h"

static void work_out_line(struct comparison *comparison)
{
    uint64_t start_ns = clock_ns();
    memset(comparison->line, 0, comparison->line_length * sizeof *comparison->line);
    comparison->reference(comparison->context, comparison->seen / comparison->line_length,
                          comparison->line);
    comparison->reference_ns += clock_ns() - start_ns;
}

static enum status compare(struct comparison *comparison, double value, struct expected expected,
                           struct error *err)
{
    if (value == expected.value)
        return STATUS_OK;
    struct tolerance tolerance = comparison->tolerance;
    double allowed = fmax(tolerance.absolute, tolerance.relative * expected.magnitude);
    double error = fabs(value - expected.value);
    if (isnan(error) || error > allowed)
        return error_set(err, STATUS_INTERNAL,
                         "the device's result is wrong: element %" PRIu64
                         " is %.9g, and must be within %.3g of %.9g",
                         comparison->seen, value, allowed, expected.value);
    comparison->max_error = fmax(comparison->max_error, error / allowed * tolerance.relative);
    return STATUS_OK;
}

enum status comparison_feed(struct comparison *comparison, const double *values, size_t count,
                            struct error *err)
{
    for (const double *end = values + count; values < end;) {
        uint64_t place = comparison->seen % comparison->line_length;
        if (place == 0)
            work_out_line(comparison);
        for (; place < comparison->line_length && values < end; place++, comparison->seen++)
            TRY(compare(comparison, *values++, comparison->line[place], err));
    }
    return STATUS_OK;
}
