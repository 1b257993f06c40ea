/* The barrier suite: what a step costs when one workgroup loops and synchronises by itself. The
 * reference repeats every pass of kernels/bench/barrier.wgsl, and must get the same numbers. */
#include <inttypes.h>

#include "bench/harness/bench_case.h"
#include "bench/harness/measure.h"
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"
#include "bench/harness/wgsl.h"

#define FILE_NAME "bench/barrier.wgsl"
/* A user's kernel cannot be interrupted, so none is given steps that would take longer. */
#define LONGEST_NS (500 * NS_PER_MS)

enum { N = 1560, TERMS = 60, MODULUS = 4096, WEIGHT_SCALE = 8 }; /* As in the kernels. */
enum {
    DEFAULT_WORKGROUP = 256,
    DEFAULT_STEPS = 2048,
    QUICK_STEPS = 32,
    MAX_STEPS = 1000000,
    STEP_GROWTH = 8,    /* The factor between tries, on the way up to the steps that are wanted. */
    SHORT_LOOPS = 65000 /* A driver without long_loops allows a thread few more iterations. */
};

enum barrier_work { WORK_ALONE, WORK_EXCHANGE, WORK_ELEMENTS, WORK_DOTS };

static const struct pattern {
    const char *entry, *detail;
    enum barrier_work work;
    uint64_t passes; /* In a step. */
} patterns[] = {
    {"empty_loop", "a loop with one multiply-add and no barrier", WORK_ALONE, 1},
    {"workgroup_barriers", "14 workgroup barriers", WORK_EXCHANGE, 14},
    {"storage_barriers", "14 storage barriers", WORK_EXCHANGE, 14},
    {"elementwise", "10 x (a pass over 1560 floats, a storage barrier)", WORK_ELEMENTS, 10},
    {"dot_products", "4 x (1560 dot products of length 60, a storage barrier)", WORK_DOTS, 4},
};

struct loop_model {
    const struct pattern *pattern;
    uint64_t workgroup, steps;
    uint64_t count; /* How many values there are. */
    double values[N], weights[TERMS][N];
};

static double wrap(double value)
{
    return value - MODULUS * floor(value / MODULUS);
}

static void simulate_pass(struct loop_model *model)
{
    enum barrier_work work = model->pattern->work;
    uint64_t count = model->count, shift = work == WORK_ALONE ? 0 : count / 2 + 1;
    double sums[N] = {0};
    for (size_t i = 0; work != WORK_DOTS && i < count; i++)
        sums[i] = 5 * model->values[(i + shift) % count] + 1;
    for (size_t term = 0; work == WORK_DOTS && term < TERMS; term++)
        for (size_t first = 0; first < N; first += N / TERMS)
            for (size_t i = 0; i < N / TERMS; i++)
                sums[first + i] +=
                    model->weights[term][first + i] * model->values[i * TERMS + term];
    for (size_t i = 0; i < count; i++)
        model->values[i] = wrap(sums[i]);
}

static enum status compute_reference(struct suite_run *run, struct case_spec *spec,
                                     struct error *err)
{
    struct loop_model *model = spec->context;
    for (size_t i = 0; i < N; i++) {
        model->values[i] = wrap(floor(input_at(&spec->buffers[0].input, i) * (double)MODULUS));
        for (size_t term = 0; term < TERMS; term++)
            model->weights[term][i] =
                floor(input_at(&spec->buffers[1].input, term * N + i) * (double)WEIGHT_SCALE);
    }
    uint64_t start_ns = clock_ns();
    for (uint64_t pass = 0; pass < model->steps * model->pattern->passes; pass++) {
        TRY(engine_client_check(run->client, err));
        simulate_pass(model);
    }
    spec->cpu_ns += clock_ns() - start_ns;
    return STATUS_OK;
}

static void expect_values(const void *context, uint64_t line, struct expected *out)
{
    (void)line;
    const struct loop_model *model = ((const struct case_spec *)context)->context;
    for (size_t i = 0; i < model->count; i++)
        out[i].value = model->values[i];
}

static void set_steps(struct case_spec *spec, uint64_t steps)
{
    struct loop_model *model = spec->context;
    model->steps = steps;
    const struct wgsl_call call = {.source = wgsl_source(FILE_NAME),
                                   .entry = model->pattern->entry,
                                   .buffers = {"seeds", "weights", "state", "result"},
                                   .values = {steps},
                                   .value_count = 1,
                                   .workgroup = model->workgroup,
                                   .groups = {1}};
    spec->program.ops = (struct ops){wgsl_op(&spec->arena, &call), 1};
}

/* Such a driver also counts each loop's final test as an iteration. */
static uint64_t steps_within_short_loops(const struct loop_model *model)
{
    uint64_t each = model->pattern->work == WORK_DOTS ? TERMS + 2 : 1;
    uint64_t pass = divide_up(model->count, model->workgroup) * each + 2;
    return SHORT_LOOPS / (model->pattern->passes * pass + 2);
}

/* Raises the steps towards those that are wanted, for as long as a dispatch stays short. */
static enum status find_steps(struct suite_run *run, struct case_spec *spec, uint64_t wanted,
                              struct error *err)
{
    const struct loop_model *model = spec->context;
    while (model->steps < wanted) {
        struct job_sample sample;
        TRY(measure_once(run, &spec->program, &sample, err));
        uint64_t most = max_u64(model->steps * LONGEST_NS / sample.wall_ns, model->steps);
        uint64_t next = min_u64(model->steps * STEP_GROWTH, wanted);
        set_steps(spec, min_u64(next, most));
        if (most < next)
            break;
    }
    return STATUS_OK;
}

static enum status measure_steps(struct suite_run *run, struct case_spec *spec, struct error *err)
{
    const struct loop_model *model = spec->context;
    uint64_t wanted = run->options.quick ? QUICK_STEPS : DEFAULT_STEPS;
    wanted = run->options.steps ? run->options.steps : wanted;
    uint64_t allowed = wanted;
    if (!caps_has(run->caps, FEATURE_LONG_LOOPS))
        allowed = min_u64(wanted, steps_within_short_loops(model));

    struct job_sample first;
    set_steps(spec, min_u64(allowed, QUICK_STEPS));
    TRY(measure_once(run, &spec->program, &first, err));
    TRY(find_steps(run, spec, allowed, err));
    if (model->steps < wanted)
        RUN_NOTE(run, &spec->entry.notes, "it took %" PRIu64 " of %" PRIu64 " steps: %s",
                 model->steps, wanted,
                 model->steps < allowed ? "more would take over half a second"
                                        : "this driver cuts long loops short");
    TRY(measure_program(run, &spec->program, &spec->entry, err));
    spec->entry.compile_ms = ns_to_ms(first.compile_ns);

    run_figure(run, &spec->entry, "workgroup", (double)model->workgroup);
    run_figure(run, &spec->entry, "steps", (double)model->steps);
    run_figure(run, &spec->entry, "us_per_step",
               spec->entry.compute_ms.p50_ms * 1000 / (double)model->steps);
    return compute_reference(run, spec, err);
}

static enum status run_pattern(struct suite_run *run, const struct pattern *pattern,
                               struct error *err)
{
    uint64_t workgroup = run->options.workgroup
                             ? run->options.workgroup
                             : min_u64(DEFAULT_WORKGROUP, run->caps->max_workgroup_size);
    uint64_t count = pattern->work >= WORK_ELEMENTS ? N : workgroup;
    const struct array_type result = {DTYPE_F32, {1, {count}}};
    struct case_spec spec = {
        .entry = {.name = RUN_PRINTF(run, "barrier_%s", pattern->entry),
                  .category = "barrier",
                  .variant = "wgsl",
                  .detail = pattern->detail,
                  .kernel = FILE_NAME,
                  .dtype = DTYPE_F32},
        .buffers = {{"seeds", .input.type = {DTYPE_F32, {1, {N}}}},
                    {"weights", .input.type = {DTYPE_F32, {2, {TERMS, N}}}},
                    {"state", .input.type = {DTYPE_F32, {2, {2, N}}}, .zeros = true},
                    {"result", .input.type = result, .zeros = true}},
        .results = {{"result", result, expect_values}},
        .measure = measure_steps,
    };
    struct loop_model *model = spec.context = ARENA_NEW(&spec.arena, struct loop_model, 1);
    model->pattern = pattern;
    model->workgroup = workgroup;
    model->count = count;
    return case_run(run, &spec, err);
}

enum status barrier_suite_check(const struct suite_run *run, struct error *err)
{
    TRY(check_wgsl_suite(run, err));
    TRY(check_workgroup(run, err));
    TRY(check_at_most("workgroup", run->options.workgroup, N, err));
    return check_at_most("steps", run->options.steps, MAX_STEPS, err);
}

enum status barrier_suite_run(struct suite_run *run, struct error *err)
{
    run->case_count = COUNT_OF(patterns);
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        TRY(run_pattern(run, &patterns[i], err));
    return STATUS_OK;
}
