/* Holds the histograms' bounds, and finds a duration's bucket. */
#include "base/containers/histogram.h"

#include "base/system/clock.h"

const uint64_t histogram_bounds_us[HISTOGRAM_BOUNDS] = {
    50,     100,    250,    500,     1000,    2500,    5000,     10000,    25000,     50000,
    100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000, 30000000, 120000000, 600000000,
};

void histogram_add(struct histogram *histogram, uint64_t ns)
{
    unsigned bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && ns > histogram_bounds_us[bucket] * NS_PER_US)
        bucket++;
    histogram->counts[bucket]++;
    histogram->seconds += (double)ns / NS_PER_SECOND;
}
