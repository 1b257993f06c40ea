/* Runs the self-test's cases as ordinary jobs, and caches their verdicts. */
#include "engine/self_test.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/log.h"
#include "engine/self_test_cases.h"

/* Each verdict is a character, so that those of all the probes form a string. */
enum verdict { UNASKED = '.', RIGHT = 'y', WRONG = 'n', UNANSWERED = '?' };

struct self_test_attempt {
    struct self_test_case test_case;
    struct job *job; /* NULL if it was refused. */
    struct error refusal;
};

static bool begin(const struct submitter *submitter, const struct caps *caps,
                  const struct self_test_probe *probe, struct arena *arena,
                  struct self_test_attempt *attempt)
{
    const struct self_test_params case_params = {caps, probe->dtype, arena};
    if (!caps_has(caps, probe->feature) || !probe->make(&case_params, &attempt->test_case))
        return false;
    const struct job_params params = {
        .program = &(struct program){.ops = {&attempt->test_case.op, 1}},
        .planner = attempt->test_case.planner,
        .unlisted = true,
    };
    const struct batch_params batch = {.namespace = "(self-test)", .jobs = &params, .count = 1};
    if (batch_submit(submitter, &batch, &attempt->job, &attempt->refusal) != STATUS_OK)
        attempt->job = NULL;
    return true;
}

/* A job that fails, as it would under a tiny --memory-limit, proves nothing about the device. */
static enum verdict judge(struct loop *loop, const struct self_test_probe *probe,
                          const struct self_test_attempt *attempt)
{
    const struct error *failure = &attempt->refusal;
    if (attempt->job) {
        while (!job_has_ended(attempt->job))
            loop_turn(loop);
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

/* All the jobs are submitted first, so that their kernels compile in parallel. */
static void run_cases(const struct submitter *submitter, struct loop *loop, const struct caps *caps,
                      char *verdicts)
{
    struct arena arena = {0};
    struct self_test_attempt *attempts =
        ARENA_NEW(&arena, struct self_test_attempt, self_test_count);
    for (size_t i = 0; i < self_test_count; i++)
        verdicts[i] = begin(submitter, caps, &self_test_probes[i], &arena, &attempts[i])
                          ? UNANSWERED
                          : UNASKED;
    for (size_t i = 0; i < self_test_count; i++) {
        if (verdicts[i] == UNANSWERED)
            verdicts[i] = (char)judge(loop, &self_test_probes[i], &attempts[i]);
        job_release(attempts[i].job);
    }
    loop_drain(loop); /* Workers read the caps, which may be about to change. */
    arena_free(&arena);
}

/* Everything that the verdicts depend on, except the kernels' text, which the cache adds itself. */
static struct text describe_subject(const struct caps *caps)
{
    struct text subject = {0};
    text_printf(&subject, "self-test " GPUSERVE_VERSION "\n%s\n%s\n%s\n", caps->name, caps->driver,
                caps->vulkan_version);
    for (size_t i = 0; i < self_test_count; i++)
        text_printf(&subject, "%s %d\n", feature_name(self_test_probes[i].feature),
                    caps_has(caps, self_test_probes[i].feature));
    return subject;
}

void self_test(const struct submitter *submitter, struct loop *loop, struct gpu *gpu,
               struct shaders *shaders)
{
    struct text subject = describe_subject(gpu_caps(gpu));
    struct blob kept = {0};
    struct digest key = shaders_key(shaders, "", alloc_checked_text(&subject));
    if (!shaders_load(shaders, &key, &kept) || kept.size != self_test_count) {
        log_write(LOG_INFO, "running the self-test, which is done once for each driver");
        free(kept.bytes);
        kept = (struct blob){alloc_zeroed(self_test_count, 1), self_test_count};
        run_cases(submitter, loop, gpu_caps(gpu), kept.bytes);
        if (!memchr(kept.bytes, UNANSWERED, self_test_count))
            shaders_store(shaders, &key, kept);
    }
    char *verdicts = kept.bytes;
    for (size_t i = 0; i < self_test_count; i++) {
        const char *name = feature_name(self_test_probes[i].feature);
        if (verdicts[i] == RIGHT)
            log_write(LOG_DEBUG, "%s passed the self-test", name);
        if (verdicts[i] == WRONG) {
            log_write(LOG_WARNING, "%s is off: %s", name, self_test_probes[i].fault);
            gpu_turn_off(gpu, self_test_probes[i].feature, self_test_probes[i].fault);
        }
    }
    free(verdicts);
    text_free(&subject);
}
