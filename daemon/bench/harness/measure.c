/* Compiles, warms up, and then samples wall time and device time, within a case's time budget. */
#include "bench/harness/measure.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/numeric.h"
#include "bench/harness/job_window.h"
#include "proto/bench/timing.h"

/* An idle GPU runs at a fraction of its clock rate, and needs up to a second of work to speed up.
 * It stays fast through the pauses between cases, so later cases need only a short warm-up. Light
 * jobs leave it mostly idle, so they do not count as a warm-up for heavy ones. */
#define HEAVY_JOB_NS (NS_PER_MS / 10)
#define GPU_WARMUP_NS NS_PER_SECOND
#define CPU_WARMUP_NS (200 * NS_PER_MS)
#define STAYS_WARM_NS (5 * NS_PER_SECOND)
#define WARMUP_ROUND_NS (100 * NS_PER_MS)
#define DEFAULT_CASE_NS (500 * NS_PER_MS)
/* Work to keep queued, so that the device does not wait for the host between jobs. */
#define QUEUED_NS (20 * NS_PER_MS)

enum {
    QUICK_DIVISOR = 5,
    ALL_DIVISOR = 3,  /* For a suite that is one of many. */
    WALL_DIVISOR = 3, /* This and the next divide a case's time. */
    WARMUP_DIVISOR = 5,
    MIN_ITERS = 3, /* The fewest with a median that one outlier cannot move. */
};

/* The part of a case's progress that its iterations make up. */
#define PROGRESS_START 0.2
#define PROGRESS_SPAN 0.7

static uint64_t time_allowed(const struct suite_run *run, uint64_t ns)
{
    return run->options.quick ? ns / QUICK_DIVISOR : ns;
}

static uint64_t case_time(const struct suite_run *run)
{
    uint64_t ns = run->case_ns ? run->case_ns : DEFAULT_CASE_NS;
    return time_allowed(run, run->part_count > 1 ? ns / ALL_DIVISOR : ns);
}

uint64_t measure_end_ns(const struct suite_run *run)
{
    return run->options.iters ? NO_DEADLINE : clock_ns() + case_time(run);
}

bool measure_is_over(const struct suite_run *run, uint64_t done, uint64_t end_ns)
{
    uint64_t now_ns = clock_ns();
    return now_ns >= run->deadline_ns || (now_ns >= end_ns && done >= MIN_ITERS);
}

void measure_progress(struct suite_run *run, uint64_t done, uint64_t wanted)
{
    run_progress(run, PROGRESS_START + PROGRESS_SPAN * (double)done / (double)wanted);
}

void measure_note_cut(struct suite_run *run, struct bench_case *result, uint64_t wanted)
{
    if (clock_ns() >= run->deadline_ns && result->iterations < wanted)
        RUN_NOTE(run, &result->notes,
                 "max_secs ended it after %" PRIu64 " of %" PRIu64 " iterations",
                 result->iterations, wanted);
}

static unsigned depth_for(uint64_t job_ns)
{
    return (unsigned)min_u64(divide_up(QUEUED_NS, job_ns) + 1, JOB_WINDOW_MAX_DEPTH);
}

static uint64_t iterations_for(const struct suite_run *run, uint64_t job_ns)
{
    if (run->options.iters)
        return run->options.iters;
    return min_u64(max_u64(case_time(run) / job_ns, MIN_ITERS), BENCH_MAX_ITERS);
}

static enum status advance(struct suite_run *run, struct job_window *window, struct error *err)
{
    window->kernel_namespace = run->kernel_namespace;
    enum status status = job_window_advance(run->client, window, err);
    if (status != STATUS_OK)
        job_window_abandon(run->client, window);
    return status;
}

enum status measure_once(struct suite_run *run, const struct program *program,
                         struct job_sample *out, struct error *err)
{
    struct job_window once = {.program = program, .count = 1, .depth = 1, .gpu_ns = &out->gpu_ns};
    uint64_t start_ns = clock_ns();
    TRY(advance(run, &once, err));
    out->wall_ns = max_u64(clock_ns() - start_ns, 1);
    out->compile_ns = once.compile_ns;
    if (!caps_has(run->caps, FEATURE_TIMESTAMPS))
        out->gpu_ns = out->wall_ns - out->compile_ns;
    return STATUS_OK;
}

static enum status compile(struct suite_run *run, const struct program *program,
                           struct bench_case *result, struct error *err)
{
    struct job_window first = {.program = program, .count = 1, .depth = 1};
    TRY(advance(run, &first, err));
    result->kernel = RUN_PRINTF(run, "%s", first.kernels);
    result->compile_ms = ns_to_ms(first.compile_ns);
    return STATUS_OK;
}

static bool is_heavy(const struct suite_run *run, uint64_t job_ns)
{
    return run->caps->type != DEVICE_CPU && job_ns >= HEAVY_JOB_NS;
}

/* Leaves at least half of what remains of max_secs for the timing. */
static uint64_t warm_up_end_ns(const struct suite_run *run, uint64_t start_ns, uint64_t job_ns)
{
    uint64_t left_ns = max_u64(run->deadline_ns, start_ns) - start_ns;
    uint64_t warm_ns = is_heavy(run, job_ns) ? run->busy_ns : run->used_ns;
    uint64_t full_ns = run->caps->type == DEVICE_CPU ? CPU_WARMUP_NS : GPU_WARMUP_NS;
    bool is_warm = warm_ns > 0 && start_ns - warm_ns <= STAYS_WARM_NS;
    uint64_t wanted_ns = is_warm ? case_time(run) / WARMUP_DIVISOR : time_allowed(run, full_ns);
    return start_ns + min_u64(wanted_ns, left_ns / 2);
}

/* Runs rounds that double in length up to a limit, and gives the wall time of a job in the last. */
static enum status warm_up(struct suite_run *run, const struct program *program, uint64_t *job_ns,
                           struct error *err)
{
    uint64_t began_ns = clock_ns();
    uint64_t count = 1;
    unsigned depth = 1;
    do {
        struct job_window round = {.program = program, .count = count, .depth = depth};
        uint64_t start_ns = clock_ns();
        while (round.ended < round.count)
            TRY(advance(run, &round, err));
        *job_ns = max_u64((clock_ns() - start_ns) / count, 1);
        depth = depth_for(*job_ns);
        if (count * *job_ns < WARMUP_ROUND_NS)
            count *= 2;
    } while (clock_ns() < warm_up_end_ns(run, began_ns, *job_ns));
    return STATUS_OK;
}

/* Jobs that were in flight together tend to end together, so the host's clock is read once for each
 * full window, and each job in it gets an equal share. */
static enum status sample_wall(struct suite_run *run, struct job_window *queued, uint64_t *wall_ns,
                               struct error *err)
{
    uint64_t sampled = 0, sampled_ns = clock_ns();
    while (queued->ended < queued->count) {
        TRY(advance(run, queued, err));
        uint64_t now_ns = clock_ns(), jobs = queued->ended - sampled;
        if (jobs < queued->depth && queued->ended < queued->count)
            continue;
        while (sampled < queued->ended)
            wall_ns[sampled++] = (now_ns - sampled_ns) / jobs;
        sampled_ns = now_ns;
    }
    return STATUS_OK;
}

static enum status time_wall(struct suite_run *run, const struct program *program, uint64_t job_ns,
                             struct bench_case *result, struct error *err)
{
    uint64_t count =
        min_u64(divide_up(case_time(run) / WALL_DIVISOR, job_ns), iterations_for(run, job_ns));
    struct job_window queued = {.program = program, .count = count, .depth = depth_for(job_ns)};
    uint64_t *wall_ns = alloc_zeroed(count, sizeof *wall_ns);
    enum status status = sample_wall(run, &queued, wall_ns, err);
    if (status == STATUS_OK)
        result->wall_ms = timing_summarise(wall_ns, count);
    free(wall_ns);
    return status;
}

static enum status sample_compute(struct suite_run *run, struct job_window *alone, uint64_t end_ns,
                                  struct error *err)
{
    while (alone->ended < alone->count) {
        TRY(advance(run, alone, err));
        if (measure_is_over(run, alone->submitted, end_ns))
            alone->count = alone->submitted;
        measure_progress(run, alone->ended, alone->count);
    }
    return STATUS_OK;
}

/* Runs one job at a time. Jobs that are queued together overlap on the device, so a job's
 * timestamps would include some of its neighbours' work and miss some of its own. */
static enum status time_compute(struct suite_run *run, const struct program *program,
                                uint64_t job_ns, struct bench_case *result, struct error *err)
{
    uint64_t count = iterations_for(run, job_ns);
    uint64_t end_ns = measure_end_ns(run);
    uint64_t *gpu_ns = alloc_zeroed(count, sizeof *gpu_ns);
    struct job_window alone = {.program = program, .count = count, .depth = 1, .gpu_ns = gpu_ns};
    enum status status = sample_compute(run, &alone, end_ns, err);
    if (status == STATUS_OK) {
        result->iterations = alone.ended;
        result->compute_ms = timing_summarise(gpu_ns, alone.ended);
    }
    free(gpu_ns);
    return status;
}

enum status measure_program(struct suite_run *run, const struct program *program,
                            struct bench_case *result, struct error *err)
{
    uint64_t start_ns = clock_ns(), job_ns;
    TRY(compile(run, program, result, err));
    TRY(warm_up(run, program, &job_ns, err));
    result->warmup_ms = ns_to_ms(clock_ns() - start_ns) - result->compile_ms;
    TRY(time_wall(run, program, job_ns, result, err));

    engine_client_set_deadline(run->client, NO_DEADLINE);
    TRY(time_compute(run, program, job_ns, result, err));
    measure_note_cut(run, result, iterations_for(run, job_ns));
    run->used_ns = clock_ns();
    if (is_heavy(run, job_ns))
        run->busy_ns = run->used_ns;
    if (!caps_has(run->caps, FEATURE_TIMESTAMPS)) {
        result->compute_ms = result->wall_ms;
        RUN_NOTE(run, &result->notes, "the device has no timestamps, so compute_ms is wall time");
    }
    return STATUS_OK;
}
