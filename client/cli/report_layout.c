/* The columns of a benchmark's table, for each category of case. */
#include "cli/report_layout.h"

#include <string.h>

#include "proto/attributes.h"

/* clang-format off */
#define TEXT(heading, key) {heading, COLUMN_TEXT, key, NULL}
#define COUNT(heading, key, inner_key) {heading, COLUMN_COUNT, key, inner_key}
#define FIGURE(heading, key, inner_key) {heading, COLUMN_FIGURE, key, inner_key}
#define MEDIAN(heading, stage) FIGURE(heading, stage, "p50_ms")
#define ITERS COUNT("iters", "iterations", NULL)
#define MAX_ERROR {"max error", COLUMN_ERROR, "max_error", NULL}
#define CHECK {"check", COLUMN_CHECK, "verified", NULL}

static const struct layout layouts[] = {
    {"matmul",
     "p50 and min are the device's time for one op; wall is the host's. "
     "Errors are relative, against f64.",
     {TEXT("case", "name"), TEXT("dtype", "dtype"), TEXT("variant", "variant"),
      FIGURE("GFLOP/s", "gflops", NULL), MEDIAN("p50 ms", "compute_ms"),
      FIGURE("min ms", "compute_ms", "min_ms"), MEDIAN("wall ms", "wall_ms"), ITERS, MAX_ERROR,
      CHECK, TEXT("kernel", "kernel")}},
    {"tune",
     "A case is [batch x] m x k x n. The gain is over the present kernel, by the device's time.",
     {TEXT("case", "name"), TEXT("dtype", "dtype"), TEXT("precision", "variant"),
      TEXT("winner", "kernel"), MEDIAN("p50 ms", "compute_ms"), FIGURE("GFLOP/s", "gflops", NULL),
      TEXT("present", "present"), FIGURE("gain", "gain", NULL), MAX_ERROR, CHECK}},
    {"transfer",
     "Times are medians by this client's clock, but for GPU, which is the device's part of matmul.",
     {TEXT("case", "name"), MEDIAN("allocate ms", "allocate_ms"), MEDIAN("upload ms", "upload_ms"),
      MEDIAN("matmul ms", "wall_ms"), MEDIAN("GPU ms", "compute_ms"),
      MEDIAN("download ms", "download_ms"), MEDIAN("total ms", "total_ms"),
      FIGURE("GFLOP/s", "gflops", NULL), ITERS, MAX_ERROR, CHECK}},
    {"copy",
     "Between this client's memory and the device's. Every byte is compared.",
     {TEXT("case", "name"), TEXT("size", "detail"), FIGURE("GB/s", "gb_per_s", NULL),
      MEDIAN("p50 ms", "total_ms"), FIGURE("min ms", "total_ms", "min_ms"), ITERS, CHECK}},
    {"async",
     "Total and each are by this client's clock. The speed-up is over the first case.",
     {TEXT("case", "name"), MEDIAN("total ms", "total_ms"), MEDIAN("each ms", "wall_ms"),
      MEDIAN("GPU ms", "compute_ms"), {"TFLOP/s", COLUMN_THOUSANDS, "gflops", NULL},
      FIGURE("speed-up", "speedup", NULL), COUNT("submitted", "jobs", "submitted"),
      COUNT("executed", "jobs", "executed"), COUNT("failed", "jobs", "failed"), MAX_ERROR, CHECK}},
    {"load",
     "p50 and p99 are of a request, which is spent in wire, queue and device. GPU is of one job.",
     {COUNT("connections", "connections", NULL), COUNT("batch", "batch", NULL),
      FIGURE("jobs/s", "jobs_per_s", NULL), MEDIAN("p50 ms", "total_ms"),
      FIGURE("p99 ms", "total_ms", "p99_ms"), MEDIAN("wire ms", "wire_ms"),
      MEDIAN("queue ms", "queue_ms"), MEDIAN("device ms", "device_ms"),
      MEDIAN("GPU ms", "compute_ms"), COUNT("jobs", "jobs", "executed"), CHECK}},
};
/* clang-format on */

const struct layout *layout_for(const char *category)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (strcmp(category, layouts[i].category) == 0)
            return &layouts[i];
    return layouts;
}
