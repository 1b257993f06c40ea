/* A call's faults become its job's refusal, which the engine reports only if the request is not a
 * repeat. So a retry still finds its jobs after their program has been changed or deleted. */
#include "api/routes/jobs/job_call.h"

#include <string.h>

#include "api/core/json_body.h"
#include "engine/registry/registry.h"
#include "plan/call.h"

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

/* The text was within the limits on JSON when it was stored. */
static enum status read_program(struct request_cache *cache, const struct named_program *stored,
                                bool may_read, struct cached_job **out, struct error *err)
{
    *out = request_cache_find_program(cache, stored->serial);
    if (*out)
        return STATUS_OK;
    if (!may_read)
        return STATUS_PENDING;
    TRY(request_cache_parse_program(cache, stored->text, strlen(stored->text),
                                    (struct json_limits){0}, out, err));
    request_cache_keep_program(cache, stored->serial, *out);
    return STATUS_OK;
}

static enum status resolve(const struct request *request, const struct job_request *call,
                           bool may_be_slow, struct arena *arena, struct job_params *out,
                           uint64_t *text_bytes, struct error *err)
{
    struct named_program *stored = NULL;
    if (registry_ref_program(engine_registry(request->engine), request->namespace, call->callee,
                             &stored, err) != STATUS_OK)
        return error_within(err, "/program");
    *text_bytes += stored->item.bytes;
    struct cached_job *program = NULL;
    enum status status =
        read_program(request->api->request_cache, stored,
                     may_be_slow || !json_text_is_slow(*text_bytes), &program, err);
    cached_release(&stored->item.cached);

    struct call_arg *args = NULL;
    if (status == STATUS_OK)
        status = call_match(&program->parsed.program, call->args, arena, &args, err);
    if (status != STATUS_OK) {
        cached_release(program ? &program->cached : NULL);
        return status;
    }
    *out = job_params_of_call(call, &program->parsed);
    out->args = args;
    out->program_record = &program->cached;
    return STATUS_OK;
}

bool job_call_resolve(const struct request *request, const struct job_request *call,
                      bool may_be_slow, struct arena *arena, struct job_params *out,
                      uint64_t *text_bytes)
{
    struct error err;
    *out = (struct job_params){0};
    err.status = resolve(request, call, may_be_slow, arena, out, text_bytes, &err);
    if (err.status != STATUS_OK)
        out->refusal = arena_copy(arena, &err, sizeof err);
    return err.status != STATUS_PENDING;
}
