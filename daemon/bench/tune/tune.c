/* The tune suite: for each product, it finds the fastest of the kernels that could run it. */
#include "bench/tune/tune.h"

#include <inttypes.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/numeric.h"
#include "bench/harness/buffer_io.h"
#include "bench/harness/suite.h"
#include "bench/tune/cases.h"
#include "bench/tune/run.h"
#include "engine/execution/tuning_holder.h"
#include "proto/bench/matmul_check.h"

/* An idle GPU lowers its clock, and small jobs do not raise it again. So before timing, it gets
 * large products for a share of the time that it has been idle, up to a limit. */
#define MAX_WARM_UP_NS NS_PER_SECOND
#define WARM_UP_MEMORY (256 * MIB)
enum { WARM_UP_SIDE = 2048, WARM_UP_JOBS = 8, IDLE_PER_WARM_UP = 4 };

#define FINAL_NS (50 * NS_PER_MS)
enum { MIN_ROUNDS = 3, MAX_ROUNDS = 25, QUICK_MAX_ROUNDS = 5 };

/* One case while it runs. */
struct tune_case {
    struct tune_runner_ops runner;
    struct suite_run *run;
    struct bench_tuning *tuning;
    struct bench_buffer a, b;
    struct matmul_check *check;
    uint64_t final_end_ns, upload_ns, download_ns;
    struct error last_error; /* From the last kernel that was disqualified. */
    struct bench_case result;
};

static bool needs_warm_up(const struct suite_run *run)
{
    return run->caps->type != DEVICE_CPU && run->memory_limit >= WARM_UP_MEMORY;
}

static enum status warm_up(struct tune_case *state, struct error *err)
{
    struct suite_run *run = state->run;
    if (!needs_warm_up(run))
        return STATUS_OK;
    uint64_t now_ns = clock_ns();
    uint64_t warm_up_ns = min_u64((now_ns - run->busy_ns) / IDLE_PER_WARM_UP, MAX_WARM_UP_NS);
    while (warm_up_ns >= NS_PER_MS && clock_ns() < now_ns + warm_up_ns) {
        struct tune_job jobs[WARM_UP_JOBS];
        for (size_t i = 0; i < WARM_UP_JOBS; i++)
            jobs[i] = (struct tune_job){
                .precision = PRECISION_STRICT, .a = "wake", .b = "wake", .out = "woken"};
        TRY(tune_run(run, jobs, WARM_UP_JOBS, err));
    }
    return STATUS_OK;
}

static struct tune_job job_for(const struct tune_case *state, const struct tune_candidate *entry,
                               const char *out)
{
    return (struct tune_job){.kernel = entry->kernel,
                             .precision = state->tuning->winner.precision,
                             .a = "a",
                             .b = "b",
                             .out = out};
}

static void disqualify(struct tune_case *state, struct tune_candidate *entry,
                       enum candidate_result result, const struct error *why)
{
    entry->result = result;
    state->last_error = *why;
    RUN_NOTE(state->run, &state->result.notes, "%s cannot win: %s",
             matmul_kernel_name(entry->kernel).chars, why->detail);
}

static enum status run_once(struct tune_case *state, struct tune_candidate *entry, const char *out,
                            uint64_t *ns, struct error *err)
{
    struct tune_job job = job_for(state, entry, out);
    TRY(tune_run(state->run, &job, 1, err));
    if (job.error.status != STATUS_OK)
        disqualify(state, entry, CANDIDATE_FAILED, &job.error);
    *ns = job.ns;
    return STATUS_OK;
}

static enum status time_entry(struct tune_runner_ops *runner, struct tune_candidate *entry,
                              uint64_t *ns, struct error *err)
{
    struct tune_case *state = CONTAINER_OF(runner, struct tune_case, runner);
    TRY(warm_up(state, err));
    TRY(run_once(state, entry, "c0", ns, err));
    state->run->busy_ns = clock_ns();
    return STATUS_OK;
}

/* The smaller operand is replaced, so that no result which is left in pooled memory can pass. */
static enum status prepare_check(struct tune_case *state, struct error *err)
{
    bool a_is_smaller = array_bytes(&state->a.input.type) <= array_bytes(&state->b.input.type);
    struct bench_buffer *fresh = a_is_smaller ? &state->a : &state->b;
    fresh->input.seed = random_bits(fresh->input.seed, 0);
    TRY(buffer_io_upload(state->run->client, fresh, NULL, err));

    const struct matmul_winner *product = &state->tuning->winner;
    struct tolerance tolerance =
        matmul_tolerance(product->dtype, product->precision == PRECISION_FAST);
    state->result.tolerance = tolerance.relative;
    state->check = matmul_check_create(&state->a.input, &state->b.input, tolerance);
    if (!state->check)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reference");
    uint64_t start_ns = clock_ns();
    while (!matmul_check_prepare(state->check))
        TRY(engine_client_check(state->run->client, err));
    state->result.cpu_ms = timing_once(clock_ns() - start_ns);
    return STATUS_OK;
}

static enum status check_chunk(void *context, const void *elements, size_t count, struct error *err)
{
    return matmul_check_feed(context, elements, count, err);
}

/* Each correct result keeps its memory until all are checked, so no later kernel can inherit it. */
static enum status check_entry(struct tune_runner_ops *runner, struct tune_candidate *entry,
                               size_t place, struct error *err)
{
    struct tune_case *state = CONTAINER_OF(runner, struct tune_case, runner);
    const char out[] = {'c', (char)('0' + place), '\0'};
    uint64_t ns = 0;
    if (!state->check)
        TRY(prepare_check(state, err));
    TRY(run_once(state, entry, out, &ns, err));
    if (entry->result == CANDIDATE_FAILED)
        return STATUS_OK;

    matmul_check_rewind(state->check);
    state->download_ns = 0;
    enum status status = buffer_io_download(state->run->client, out, check_chunk, state->check,
                                            &state->download_ns, err);
    if (status == STATUS_OK)
        status = matmul_check_finish(state->check, &entry->max_error, err);
    if (status != STATUS_INTERNAL)
        return status;
    disqualify(state, entry, CANDIDATE_WRONG, err);
    return STATUS_OK;
}

static bool wants_more(struct tune_runner_ops *runner, uint64_t rounds)
{
    struct tune_case *state = CONTAINER_OF(runner, struct tune_case, runner);
    const struct bench_options *options = &state->run->options;
    if (rounds == 1) /* The first round includes the warm-up. */
        state->final_end_ns = clock_ns() + FINAL_NS;
    if (options->iters)
        return rounds < options->iters;
    return rounds < MIN_ROUNDS || (rounds < (options->quick ? QUICK_MAX_ROUNDS : MAX_ROUNDS) &&
                                   clock_ns() < state->final_end_ns);
}

static enum status compile_all(struct tune_case *state, struct arena *arena, struct error *err)
{
    struct tune_selection *selection = &state->tuning->selection;
    struct tune_job *jobs = ARENA_NEW(arena, struct tune_job, selection->count);
    for (size_t i = 0; i < selection->count; i++)
        jobs[i] = job_for(state, &selection->entries[i], "c0");
    /* A CPU driver compiles at the dispatch, and many in one submission would look like a hang. */
    size_t together = state->run->caps->type == DEVICE_CPU ? 1 : selection->count;
    for (size_t i = 0; i < selection->count; i += together)
        TRY(tune_run(state->run, &jobs[i], together, err));
    uint64_t compile_ns = 0;
    for (size_t i = 0; i < selection->count; i++) {
        compile_ns = max_u64(compile_ns, jobs[i].compile_ns);
        if (jobs[i].error.status != STATUS_OK)
            disqualify(state, &selection->entries[i], CANDIDATE_FAILED, &jobs[i].error);
    }
    state->result.compile_ms = ns_to_ms(compile_ns);
    return STATUS_OK;
}

static enum status perform(struct tune_case *state, struct arena *arena, struct error *err)
{
    struct suite_run *run = state->run;
    const struct bench_buffer wake = {"wake",
                                      .input.type = {DTYPE_F32, {2, {WARM_UP_SIDE, WARM_UP_SIDE}}}};
    if (needs_warm_up(run))
        TRY(buffer_io_upload(run->client, &wake, NULL, err));
    TRY(buffer_io_upload(run->client, &state->a, &state->upload_ns, err));
    TRY(buffer_io_upload(run->client, &state->b, &state->upload_ns, err));
    TRY(compile_all(state, arena, err));
    run_progress(run, 0.5);
    TRY(tune_select(&state->tuning->selection, &state->runner, err));
    if (state->tuning->selection.winner)
        return STATUS_OK;
    return error_set(err, state->last_error.status, "no kernel is fit for %s: %s",
                     state->result.name, state->last_error.detail);
}

static void describe(struct tune_case *state)
{
    struct suite_run *run = state->run;
    struct bench_case *result = &state->result;
    const struct matmul_winner *product = &state->tuning->winner;
    const char *batch = product->batch > 1 ? RUN_PRINTF(run, "%" PRIu32 "x", product->batch) : "";
    result->name = RUN_PRINTF(run, "tune_%s%" PRIu32 "x%" PRIu32 "x%" PRIu32, batch, product->m,
                              product->k, product->n);
    result->category = "tune";
    result->variant = matmul_precision_names[product->precision];
    result->dtype = product->dtype;
    result->detail = RUN_PRINTF(run, "%s %s @ %s, precision %s", dtype_name(result->dtype),
                                shape_text(&state->a.input.type.shape).chars,
                                shape_text(&state->b.input.type.shape).chars, result->variant);
    *ARRAY_PUSH(&run->arena, &result->input_shapes) = state->a.input.type.shape;
    *ARRAY_PUSH(&run->arena, &result->input_shapes) = state->b.input.type.shape;
    result->tuning = state->tuning;
}

static void report_winner(struct tune_case *state)
{
    struct bench_case *result = &state->result;
    struct matmul_winner *product = &state->tuning->winner;
    const struct tune_candidate *winner = state->tuning->selection.winner;
    product->kernel = winner->kernel;
    result->kernel = RUN_PRINTF(state->run, "%s", matmul_kernel_name(winner->kernel).chars);
    if (state->tuning->selection.too_noisy)
        RUN_NOTE(
            state->run, &result->notes,
            "the times are too noisy to trust, so the present kernel stays; tune again when the "
            "machine is idle");
    result->iterations = state->tuning->selection.rounds;
    result->compute_ms = winner->timing;
    result->upload_ms = timing_once(state->upload_ns);
    result->download_ms = timing_once(state->download_ns);
    result->verified = true;
    result->max_error = winner->max_error;

    double m = product->m, k = product->k, n = product->n, batch = product->batch;
    double bytes = batch * (m * k + k * n + m * n) * (double)dtype_size(product->dtype);
    result->gflops = timing_giga_rate(winner->timing, 2 * batch * m * k * n);
    result->gb_per_s = timing_giga_rate(winner->timing, bytes);
    *ARRAY_PUSH(&state->run->arena, &state->run->report.cases) = *result;
}

static struct input input_of(const struct matmul_winner *product, uint64_t rows, uint64_t columns,
                             uint64_t seed)
{
    struct shape matrix = {2, {rows, columns}}, stack = {3, {product->batch, rows, columns}};
    return (struct input){{product->dtype, product->batch > 1 ? stack : matrix}, seed};
}

static struct bench_tuning *list_candidates(struct suite_run *run, const struct tuning *present,
                                            const struct matmul_winner *product,
                                            struct arena *arena)
{
    struct tune_kernels kernels =
        tune_kernels_choose(run->caps, present, product, run->options.quick, arena);
    struct bench_tuning *tuning = ARENA_NEW(&run->arena, struct bench_tuning, 1);
    tuning->winner = *product;
    tuning->selection.count = kernels.count;
    tuning->selection.entries = ARENA_NEW(&run->arena, struct tune_candidate, kernels.count);
    for (size_t i = 0; i < kernels.count; i++)
        tuning->selection.entries[i].kernel = kernels.items[i];
    return tuning;
}

static enum status run_case(struct suite_run *run, const struct tuning *present,
                            const struct matmul_winner *product, struct error *err)
{
    struct arena arena = {0};
    struct tune_case state = {
        .runner = {time_entry, check_entry, wants_more},
        .run = run,
        .tuning = list_candidates(run, present, product, &arena),
        .a = {"a",
              .input = input_of(product, product->m, product->k, random_bits(run->case_index, 0))},
        .b = {"b",
              .input = input_of(product, product->k, product->n, random_bits(run->case_index, 1))},
    };
    describe(&state);
    enum status status = perform(&state, &arena, err);
    buffer_io_free_all(run->client);
    if (state.check)
        matmul_check_destroy(state.check);
    arena_free(&arena);
    if (status == STATUS_OK)
        report_winner(&state);
    return status;
}

static enum status read_tuning(const struct call *call)
{
    tuning_holder_read(engine_tuning(call->engine), call->context);
    return STATUS_OK;
}

enum status tune_suite_check(const struct suite_run *run, struct error *err)
{
    struct arena arena = {0};
    struct tune_cases cases;
    enum status status = tune_cases_choose(run, &arena, &cases, err);
    arena_free(&arena);
    return status;
}

enum status tune_suite_run(struct suite_run *run, struct error *err)
{
    struct tune_cases cases;
    TRY(tune_cases_choose(run, &run->arena, &cases, err));
    if (cases.too_large)
        RUN_NOTE(run, &run->report.notes,
                 "products that do not fit in the memory limit were left out: %zu",
                 cases.too_large);
    struct tuning present;
    engine_client_insist(run->client, read_tuning, &present);
    engine_client_set_deadline(run->client, run->deadline_ns);

    run->case_count = cases.products.count;
    for (; run->case_index < run->case_count; run->case_index++)
        TRY(run_case(run, &present, &cases.products.items[run->case_index], err));
    return STATUS_OK;
}
