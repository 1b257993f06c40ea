/* Computes the reference one line at a time, just ahead of the result. */
#include "bench/harness/compare.h"

#include <inttypes.h>
#include <string.h>

#include "base/system/clock.h"

static void compute_line(struct result_check *check)
{
    uint64_t start_ns = clock_ns();
    memset(check->line, 0, check->line_length * sizeof *check->line);
    check->reference(check->context, check->seen / check->line_length, check->line);
    check->reference_ns += clock_ns() - start_ns;
}

static enum status compare(struct result_check *check, double value, struct expected expected,
                           struct error *err)
{
    if (value == expected.value)
        return STATUS_OK;
    struct tolerance tolerance = check->tolerance;
    double allowed = fmax(tolerance.absolute, tolerance.relative * expected.magnitude);
    double error = fabs(value - expected.value);
    if (isnan(error) || error > allowed)
        return error_set(err, STATUS_INTERNAL,
                         "the device's result is wrong: element %" PRIu64
                         " is %.9g, and must be within %.3g of %.9g",
                         check->seen, value, allowed, expected.value);
    check->max_error = fmax(check->max_error, error / allowed * tolerance.relative);
    return STATUS_OK;
}

enum status result_check_feed(struct result_check *check, const double *values, size_t count,
                              struct error *err)
{
    for (const double *end = values + count; values < end;) {
        uint64_t place = check->seen % check->line_length;
        if (place == 0)
            compute_line(check);
        for (; place < check->line_length && values < end; place++, check->seen++)
            TRY(compare(check, *values++, check->line[place], err));
    }
    return STATUS_OK;
}
