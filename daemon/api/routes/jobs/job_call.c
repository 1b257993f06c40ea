/* A call's faults become its job's refusal, which the engine reports only if the request is not a
 * repeat. So a retry still finds its jobs after their program has been changed or deleted. */
#include "api/routes/jobs/job_call.h"

#include <inttypes.h>
#include <string.h>

#include "api/core/json_body.h"
#include "api/json/program_cache.h"
#include "engine/registry/registry.h"
#include "plan/call.h"

/* A short call can stand for a long program, or for many arguments, so what a request's calls come
 * to is limited as well as its length. The first is how much text the loop thread sees to. */
enum { INLINE_TEXT_BYTES = 256 * 1024, MAX_ARGUMENTS = 256 * 1024 };

static bool is_listed(const char *list, const char *name)
{
    for (size_t length = 0;; list += length + 1) {
        length = strcspn(list, ",");
        if (length == strlen(name) && !strncmp(list, name, length))
            return true;
        if (!list[length])
            return false;
    }
}

enum status job_call_check_grant(const struct grant *grant, const struct job_request *job,
                                 struct error *err)
{
    if (!grant->programs)
        return STATUS_OK;
    if (!job->callee || !is_listed(grant->programs, job->callee))
        return error_set(err, STATUS_FORBIDDEN,
                         "the token may only call the programs %.200s; send "
                         "{\"program\":NAME,\"args\":{...}} with one of those",
                         grant->programs);
    if (job_gives_ttl(job)) {
        err->status = error_set(err, STATUS_FORBIDDEN,
                                "a token with run= may not choose when buffers expire; leave out "
                                "\"ttl\", and the program's own applies");
        return error_within(err, "/ttl");
    }
    for (size_t i = 0; job->args && i < job->args->operands.count; i++) {
        if (job->args->operands.items[i].kind != OPERAND_NAME)
            continue;
        err->status = error_set(err, STATUS_FORBIDDEN,
                                "the argument \"%s\" names a buffer, which a token with run= may "
                                "not do; give its numbers instead",
                                job->args->keys[i]);
        return error_within(err, "/args/%s", job->args->keys[i]);
    }
    return STATUS_OK;
}

/* The text was within the limits on JSON when it was stored. A program may be too large for the
 * cache, and is then shared with the earlier call that holds it. */
static enum status read_program(struct job_calls *calls, const struct named_program *stored,
                                struct cached_job **out, struct error *err)
{
    const struct request *request = calls->request;
    struct cached_job *earlier = table_find(&calls->parsed, &stored->serial, sizeof stored->serial);
    *out = earlier ? cached_ref(&earlier->cached)
                   : program_cache_find(request->api->program_cache, stored->serial);
    if (*out)
        return STATUS_OK;
    if (!calls->on_worker && json_text_is_slow(calls->text_bytes))
        return STATUS_PENDING;
    TRY(program_parse(request->settings, stored->text, strlen(stored->text),
                      (struct json_limits){0}, out, err));
    program_cache_keep(request->api->program_cache, stored->serial, *out);
    table_insert(&calls->parsed, arena_copy(calls->arena, &stored->serial, sizeof stored->serial),
                 sizeof stored->serial, *out);
    return STATUS_OK;
}

static enum status match(struct job_calls *calls, const struct program *program,
                         const struct inputs *given, struct call_arg **out, struct error *err)
{
    /* The source of users' kernels is hashed for each request. */
    if (!calls->on_worker && !program->built_in_only && json_text_is_slow(calls->text_bytes))
        return STATUS_PENDING;
    calls->argument_count += program->parameter_count;
    if (calls->argument_count > MAX_ARGUMENTS)
        return error_set(err, STATUS_TOO_LARGE,
                         "the batch's calls have %" PRIu64 " arguments up to this one, defaults "
                         "included, and the limit is %d; split it",
                         calls->argument_count, MAX_ARGUMENTS);
    return call_match(program, given, calls->arena, out, err);
}

static enum status resolve(struct job_calls *calls, const struct job_request *call,
                           struct job_params *out, struct error *err)
{
    if (!calls->on_worker && calls->text_bytes > INLINE_TEXT_BYTES)
        return STATUS_PENDING;
    const struct request *request = calls->request;
    struct named_program *stored = NULL;
    const struct registry *registry = engine_registry(request->engine);
    if (registry_ref_program(registry, request->namespace, call->callee, &stored, err) !=
        STATUS_OK) {
        if (!request->grant.programs)
            err->status = registry_hint_program(registry, request->namespace, call->callee, err);
        return error_within(err, "/program");
    }
    calls->text_bytes += stored->item.bytes;
    struct cached_job *program = NULL;
    enum status status = read_program(calls, stored, &program, err);
    cached_release(&stored->item.cached);

    struct call_arg *args = NULL;
    if (status == STATUS_OK)
        status = match(calls, &program->parsed.program, call->args, &args, err);
    if (status != STATUS_OK) {
        cached_release(program ? &program->cached : NULL);
        return status;
    }
    *out = job_params_of_call(call, &program->parsed);
    out->args = args;
    out->program_record = &program->cached;
    return STATUS_OK;
}

bool job_calls_resolve(struct job_calls *calls, const struct job_request *call,
                       struct job_params *out)
{
    *out = (struct job_params){.refusal = calls->refusal};
    if (calls->refusal)
        return true;
    struct error err;
    err.status = resolve(calls, call, out, &err);
    if (err.status != STATUS_OK)
        out->refusal = calls->refusal = arena_copy(calls->arena, &err, sizeof err);
    return err.status != STATUS_PENDING;
}

void job_calls_free(struct job_calls *calls)
{
    table_free(&calls->parsed);
}
