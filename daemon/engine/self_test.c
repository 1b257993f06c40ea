/* Runs the probes as ordinary jobs, and remembers their verdicts. */
#include "engine/self_test.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/log.h"
#include "engine/internal.h"
#include "engine/self_test_cases.h"
#include "engine/submission/batch.h"

/* Each is a character, so that the verdicts are a string: one for each probe. */
enum verdict { UNASKED = '.', RIGHT = 'y', WRONG = 'n', UNANSWERED = '?' };

struct attempt {
    struct self_test_case test_case;
    struct job *job; /* NULL if it was refused. */
    struct error refusal;
};

static bool begin(struct engine *engine, const struct probe *probe, struct arena *arena,
                  struct attempt *attempt)
{
    const struct caps *caps = engine_caps(engine);
    if (!caps_has(caps, probe->feature) || !probe->pose(caps, arena, &attempt->test_case))
        return false;
    const struct job_params params = {
        .program = &(struct program){.ops = {&attempt->test_case.op, 1}},
        .planner = attempt->test_case.planner,
        .unlisted = true,
    };
    if (batch_submit_one(engine, "(self-test)", &params, &attempt->job, &attempt->refusal) !=
        STATUS_OK)
        attempt->job = NULL;
    return true;
}

static void ignore_wake(struct waiter *waiter)
{
    (void)waiter;
}

/* A job that fails, as it would under a tiny --memory-limit, proves nothing about the device. */
static enum verdict judge(struct engine *engine, const struct probe *probe,
                          const struct attempt *attempt)
{
    const struct error *failure = &attempt->refusal;
    if (attempt->job) {
        struct waiter waiter = {.wake = ignore_wake};
        while (!job_await(attempt->job, &waiter))
            loop_turn(engine->loop);
        const struct job_status *status = job_status(attempt->job);
        if (status->state == JOB_DONE)
            return self_test_case_accepts(&attempt->test_case, &status->outputs[0].tensor) ? RIGHT
                                                                                           : WRONG;
        failure = status->error;
    }
    log_write(LOG_WARNING, "the self-test of %s could not run: %s", feature_name(probe->feature),
              failure->detail);
    return UNANSWERED;
}

/* All are submitted first, so that their kernels compile side by side. */
static void run_cases(struct engine *engine, char *verdicts)
{
    struct arena arena = {0};
    struct attempt *attempts = ARENA_NEW(&arena, struct attempt, probe_count);
    for (size_t i = 0; i < probe_count; i++)
        verdicts[i] = begin(engine, &cases[i], &arena, &attempts[i]) ? UNANSWERED : UNASKED;
    for (size_t i = 0; i < probe_count; i++) {
        if (verdicts[i] == UNANSWERED)
            verdicts[i] = (char)judge(engine, &cases[i], &attempts[i]);
        job_release(attempts[i].job);
    }
    loop_drain(engine->loop); /* Workers read the caps, which may be about to change. */
    arena_free(&arena);
}

/* All that the verdicts depend on, but for the kernels' text, which the cache adds to any key. */
static struct text describe_subject(const struct caps *caps)
{
    struct text subject = {0};
    text_printf(&subject, "self-test " GPUSERVE_VERSION "\n%s\n%s\n%s\n", caps->name, caps->driver,
                caps->vulkan_version);
    for (size_t i = 0; i < probe_count; i++)
        text_printf(&subject, "%s %d\n", feature_name(cases[i].feature),
                    caps_has(caps, cases[i].feature));
    return subject;
}

/* The caller frees them. */
static char *find_verdicts(struct engine *engine, const char *subject)
{
    struct shaders *shaders = pipeline_cache_shaders(engine->kernels);
    struct blob kept = {0};
    if (shaders_recall(shaders, subject, &kept) && kept.size == probe_count)
        return kept.bytes;
    free(kept.bytes);

    log_write(LOG_INFO, "running the self-test, which is done once for each driver");
    char *verdicts = alloc_zeroed(probe_count, 1);
    run_cases(engine, verdicts);
    if (!memchr(verdicts, UNANSWERED, probe_count))
        shaders_remember(shaders, subject, (struct blob){verdicts, probe_count});
    return verdicts;
}

void self_test(struct engine *engine)
{
    struct text subject = describe_subject(engine_caps(engine));
    char *verdicts = find_verdicts(engine, alloc_checked_text(&subject));
    for (size_t i = 0; i < probe_count; i++) {
        const char *name = feature_name(cases[i].feature);
        if (verdicts[i] == RIGHT)
            log_write(LOG_DEBUG, "%s passed the self-test", name);
        if (verdicts[i] == WRONG) {
            log_write(LOG_WARNING, "%s is off: %s", name, cases[i].fault);
            gpu_turn_off(engine->gpu, cases[i].feature, cases[i].fault);
        }
    }
    free(verdicts);
    text_free(&subject);
}
