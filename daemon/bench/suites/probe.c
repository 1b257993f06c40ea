/* The probe suite: the smallest kernels that there can be, to find where a driver goes wrong. */
#include "bench/harness/bench_case.h"
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"
#include "bench/harness/wgsl.h"

#define CASE_NS (20 * NS_PER_MS)

enum { COUNT = 256 };

static const struct probe_kernel {
    const char *entry, *detail;
    uint64_t groups;
    bool copies;
} probes[] = {
    {"no_bindings", "a kernel with no bindings, which has only to end", 1, false},
    {"copy", "a copy, in workgroups of 1", COUNT, true},
    {"copy_64", "a copy, in workgroups of 64", COUNT / 64, true},
    {"shared_memory", "a copy through shared memory, with a barrier", COUNT / 64, true},
};

static void expect_copy(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    const struct case_spec *spec = context;
    for (size_t i = 0; i < COUNT; i++)
        out[i].value = input_at(&spec->buffers[0].input, i);
}

static enum status run_probe(struct suite_run *run, const struct probe_kernel *probe,
                             struct error *err)
{
    const struct array_type type = {DTYPE_F32, {1, {COUNT}}};
    struct case_spec spec = {
        .entry = {.name = RUN_PRINTF(run, "probe_%s", probe->entry),
                  .category = "probe",
                  .variant = "wgsl",
                  .detail = probe->detail,
                  .kernel = probe->copies ? "bench/probe.wgsl" : "bench/probe_empty.wgsl",
                  .dtype = DTYPE_F32},
    };
    if (probe->copies) {
        spec.buffers[0] = (struct bench_buffer){"x", .input.type = type};
        spec.buffers[1] = (struct bench_buffer){"y", .input.type = type, .zeros = true};
        spec.results[0] = (struct case_result){"y", type, expect_copy};
    }
    const struct wgsl_call call = {.source = wgsl_source(spec.entry.kernel),
                                   .entry = probe->entry,
                                   .buffers = {spec.buffers[0].name, spec.buffers[1].name},
                                   .groups = {probe->groups}};
    spec.program.ops = (struct ops){wgsl_op(&spec.arena, &call), 1};
    return case_run(run, &spec, err);
}

enum status probe_suite_check(const struct suite_run *run, struct error *err)
{
    return check_wgsl_suite(run, err);
}

enum status probe_suite_run(struct suite_run *run, struct error *err)
{
    run->case_count = COUNT_OF(probes);
    run->case_ns = CASE_NS;
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        TRY(run_probe(run, &probes[i], err));
    return STATUS_OK;
}
