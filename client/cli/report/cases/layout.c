/* The table of categories. */
#include "cli/report/cases/layout.h"

#include <string.h>

#include "proto/base/attributes.h"

/* clang-format off */
#define TEXT(heading, key) {heading, COLUMN_TEXT, key, NULL}
#define COUNT(heading, key, inner_key) {heading, COLUMN_COUNT, key, inner_key}
#define FIGURE(heading, key, inner_key) {heading, COLUMN_FIGURE, key, inner_key}
#define MEDIAN(heading, stage) FIGURE(heading, stage, "p50_ms")
#define ITERS COUNT("iters", "iterations", NULL)
#define MAX_ERROR {"max error", COLUMN_ERROR, "max_error", NULL}
#define CHECK {"check", COLUMN_CHECK, "verified", NULL}
#define NAME TEXT("case", "name")
#define GFLOPS FIGURE("GFLOP/s", "gflops", NULL)
#define GB_PER_S FIGURE("GB/s", "gb_per_s", NULL)
#define DEVICE_TIMES MEDIAN("p50 ms", "compute_ms"), FIGURE("min ms", "compute_ms", "min_ms")

#define BY_RATE(unit, key) {unit, key, NULL, false}
#define BY_TIME(stage) {"ms", stage, "p50_ms", true}

static const struct layout layouts[] = {
    {"matmul",
     "p50 and min are the device's time for one op; wall is the host's. "
     "Errors are relative, against f64.",
     BY_RATE("GFLOP/s", "gflops"), "compute_ms", true,
     {NAME, TEXT("dtype", "dtype"), TEXT("variant", "variant"), GFLOPS,
      FIGURE("x tiled16", "ratio_to_tiled16", NULL), DEVICE_TIMES, MEDIAN("wall ms", "wall_ms"),
      ITERS, MAX_ERROR, CHECK, TEXT("method", "method"), TEXT("kernel", "kernel")}},
    {"tune",
     "A case is [batch x] m x k x n. The gain is over the present kernel, by the device's time.",
     BY_RATE("GFLOP/s", "gflops"), "compute_ms", true,
     {NAME, TEXT("dtype", "dtype"), TEXT("precision", "variant"), TEXT("winner", "kernel"),
      MEDIAN("p50 ms", "compute_ms"), GFLOPS, TEXT("present", "present"),
      FIGURE("gain", "gain", NULL), MAX_ERROR, CHECK}},
    {"bandwidth",
     "GB/s counts the inputs and the result, over the device's median time.",
     BY_RATE("GB/s", "gb_per_s"), "compute_ms", true,
     {NAME, TEXT("dtype", "dtype"), GB_PER_S, DEVICE_TIMES, ITERS, MAX_ERROR, CHECK,
      TEXT("kernel", "kernel")}},
    {"profile",
     "From f64 in the daemon's memory and back. Compute is the device's median; CPU is the check.",
     BY_TIME("compute_ms"), "compute_ms", true,
     {NAME, TEXT("dtype", "dtype"), MEDIAN("upload ms", "upload_ms"),
      MEDIAN("compute ms", "compute_ms"), MEDIAN("download ms", "download_ms"),
      MEDIAN("total ms", "total_ms"), MEDIAN("CPU ms", "cpu_ms"), GFLOPS, GB_PER_S, MAX_ERROR,
      CHECK}},
    {"reduce",
     "Column sums of rows x columns. p50 and min are the device's time.",
     BY_RATE("GB/s", "gb_per_s"), "compute_ms", true,
     {NAME, TEXT("dtype", "dtype"), TEXT("order", "order"), GB_PER_S, DEVICE_TIMES, ITERS,
      MAX_ERROR, CHECK, TEXT("kernel", "kernel")}},
    {"fused",
     "Column sums of sines. The speed-up is over two kernels, by the device's time.",
     BY_RATE("GB/s", "gb_per_s"), "compute_ms", true,
     {NAME, TEXT("dtype", "dtype"), TEXT("order", "order"), TEXT("variant", "variant"), GB_PER_S,
      DEVICE_TIMES, FIGURE("speed-up", "speedup", NULL), MAX_ERROR, CHECK}},
    {"barrier",
     "One workgroup repeats each step, by the device's time.",
     {"us/step", "us_per_step", NULL, true}, "compute_ms", false,
     {NAME, FIGURE("us/step", "us_per_step", NULL), COUNT("steps", "steps", NULL),
      COUNT("workgroup", "workgroup", NULL), MEDIAN("p50 ms", "compute_ms"), MAX_ERROR, CHECK,
      TEXT("each step", "detail")}},
    {"cache",
     "Each iteration allocates, uploads and runs a kernel. The speed-up is over compiling afresh.",
     BY_TIME("total_ms"), NULL, false,
     {NAME, TEXT("variant", "variant"), FIGURE("compile ms", "compile_ms", NULL),
      MEDIAN("wall ms", "wall_ms"), MEDIAN("total ms", "total_ms"),
      FIGURE("speed-up", "speedup", NULL), ITERS, CHECK}},
    {"probe",
     "Each is a minimal kernel that was compiled and run.",
     {0}, NULL, false,
     {NAME, FIGURE("compile ms", "compile_ms", NULL), CHECK, TEXT("kernel", "detail")}},
    {"kernel",
     "p50 and min are the device's time for one job; wall is the host's.",
     BY_TIME("compute_ms"), "compute_ms", false,
     {NAME, DEVICE_TIMES, MEDIAN("wall ms", "wall_ms"), FIGURE("compile ms", "compile_ms", NULL),
      ITERS, CHECK, TEXT("kernel", "kernel")}},
    {"transfer",
     "Times are medians by this client's clock, but for GPU, which is the device's part of matmul.",
     BY_TIME("total_ms"), "total_ms", false,
     {NAME, MEDIAN("allocate ms", "allocate_ms"), MEDIAN("upload ms", "upload_ms"),
      MEDIAN("matmul ms", "wall_ms"), MEDIAN("GPU ms", "compute_ms"),
      MEDIAN("download ms", "download_ms"), MEDIAN("total ms", "total_ms"),
      GFLOPS, ITERS, MAX_ERROR, CHECK}},
    {"copy",
     "Between this client's memory and the device's. Every byte is compared.",
     BY_RATE("GB/s", "gb_per_s"), "total_ms", false,
     {NAME, TEXT("size", "detail"), GB_PER_S,
      MEDIAN("p50 ms", "total_ms"), FIGURE("min ms", "total_ms", "min_ms"), ITERS, CHECK}},
    {"async",
     "Total and each are by this client's clock. The speed-up is over the first case.",
     BY_RATE("GFLOP/s", "gflops"), NULL, false,
     {NAME, MEDIAN("total ms", "total_ms"), MEDIAN("each ms", "wall_ms"),
      MEDIAN("GPU ms", "compute_ms"), {"TFLOP/s", COLUMN_THOUSANDS, "gflops", NULL},
      FIGURE("speed-up", "speedup", NULL), COUNT("submitted", "jobs", "submitted"),
      COUNT("executed", "jobs", "executed"), COUNT("failed", "jobs", "failed"), MAX_ERROR, CHECK}},
    {"load",
     "p50 and p99 are of a request, which is spent in wire, queue and device. GPU is of one job.",
     BY_RATE("jobs/s", "jobs_per_s"), NULL, false,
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
