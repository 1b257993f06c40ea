/* The routes under /v1/jobs. Each takes hold of a job, waits as asked, and answers with it. */
#include "api/call.h"
#include "api/job_print.h"
#include "api/job_read.h"
#include "api/json_body.h"
#include "api/plan_print.h"
#include "api/query.h"
#include "api/reply.h"

enum { DEFAULT_WAIT_SECONDS = 30 };

struct job_call {
    double wait;
    bool explain;
    struct text body;
    struct arena request_arena;
    struct job_request request;
    struct job *job;
    struct job_view view;
};

static enum status print_job(void *context, struct error *err)
{
    (void)err;
    struct call *call = context;
    const struct job_call *state = call->state;
    job_print(&call->reply.body, &state->view);
    return STATUS_OK;
}

static void set_location(struct call *call, const struct job_status *status)
{
    size_t size = sizeof "/v1/jobs/" + sizeof status->id;
    char *location = ARENA_NEW(&call->arena, char, size);
    snprintf(location, size, "/v1/jobs/%s", status->id);
    reply_header(&call->reply, "Location", location);
}

/* `unended_status` is the answer's if the wait is over before the job is. */
static enum status answer_with_job(struct call *call, unsigned unended_status, struct error *err)
{
    struct job_call *state = call->state;
    bool ended = job_await(state->job, &call->waiter);
    if (!ended)
        TRY(call_sleep(call, state->wait, err));
    waiter_leave(&call->waiter);

    const struct job_status *status = job_status(state->job);
    state->view = (struct job_view){status, job_progress(state->job), engine_caps(call->engine)};
    TRY(call_work(call, print_job, call, job_print_elements(status) > REPLY_INLINE_ELEMENTS, err));
    reply_json(&call->reply, ended ? HTTP_OK : unended_status);
    if (call->reply.status == HTTP_ACCEPTED)
        set_location(call, status);
    return STATUS_OK;
}

static enum status read_wait(struct call *call, double fallback, struct error *err)
{
    struct job_call *state = call->state;
    state->wait = fallback;
    return query_seconds(&call->target, "wait", &state->wait, err);
}

static void close_job_call(struct call *call)
{
    struct job_call *state = call->state;
    job_release(state->job);
    text_free(&state->body);
    arena_free(&state->request_arena);
}

static enum status open_submit(struct call *call, struct error *err)
{
    struct job_call *state = call->state;
    TRY(read_wait(call, DEFAULT_WAIT_SECONDS, err));
    TRY(query_flag(&call->target, "explain", &state->explain, err));
    return json_body_check_length(call->settings, call->body_length, err);
}

static enum status write_submit(struct call *call, const void *bytes, size_t size, size_t *taken,
                                struct error *err)
{
    struct job_call *state = call->state;
    *taken = size;
    return json_body_append(&state->body, call->settings, bytes, size, err);
}

static enum status parse_job(void *context, struct error *err)
{
    struct call *call = context;
    struct job_call *state = call->state;
    struct json_document document;
    TRY(json_body_load(&state->body, call->settings, &document, err));
    text_free(&state->body);

    struct reader reader = {.document = &document, .arena = &state->request_arena};
    enum status status =
        job_read(&reader, document.root, call->settings->max_ops, &state->request, err);
    json_document_free(&document);
    return status;
}

static struct job_params params_of(const struct call *call, const struct job_request *request)
{
    return (struct job_params){
        .namespace = call->namespace,
        .label = request->label,
        .program = request->bench ? NULL : &request->program,
        .max_returned_elements = call->settings->max_reply_elements,
        .base64 = request->base64,
    };
}

static enum status explain(struct call *call, struct error *err)
{
    struct job_call *state = call->state;
    if (state->request.bench)
        return error_set(err, STATUS_UNSUPPORTED,
                         "a benchmark has no one plan; leave out ?explain=");
    const struct job_params params = params_of(call, &state->request);
    struct plan plan;
    if (job_explain(call->engine, &params, &state->request_arena, &plan, err) != STATUS_OK)
        return job_request_locate(&state->request, err);
    plan_print(&call->reply.body, &plan);
    reply_json(&call->reply, HTTP_OK);
    return STATUS_OK;
}

static enum status submit(struct call *call, const struct job_request *request, struct job **out,
                          struct error *err)
{
    struct job_params params = params_of(call, request);
    if (request->bench && bench_create(request->bench, engine_caps(call->engine),
                                       engine_stats(call->engine).memory.limit_bytes,
                                       &params.routine, err) != STATUS_OK)
        return error_within(err, "/ops/0");
    return job_submit(call->engine, &params, out, err);
}

static enum status answer_submit(struct call *call, struct error *err)
{
    struct job_call *state = call->state;
    if (!state->job) {
        TRY(call_work(call, parse_job, call, json_body_is_slow(&state->body), err));
        if (state->explain)
            return explain(call, err);
        if (submit(call, &state->request, &state->job, err) != STATUS_OK)
            return job_request_locate(&state->request, err);
        arena_free(&state->request_arena);
    }
    return answer_with_job(call, HTTP_ACCEPTED, err);
}

const struct handler submit_job_handler = {
    .state_size = sizeof(struct job_call),
    .open = open_submit,
    .write = write_submit,
    .answer = answer_submit,
    .close = close_job_call,
};

static enum status find_job(struct call *call, double default_wait, struct error *err)
{
    struct job_call *state = call->state;
    if (state->job)
        return STATUS_OK;
    TRY(read_wait(call, default_wait, err));
    return job_find(call->engine, call->namespace, call->subject, &state->job, err);
}

static enum status answer_get(struct call *call, struct error *err)
{
    TRY(find_job(call, 0, err));
    return answer_with_job(call, HTTP_OK, err);
}

const struct handler get_job_handler = {
    .state_size = sizeof(struct job_call),
    .answer = answer_get,
    .close = close_job_call,
};

/* A running job ends only when its work in flight has, so this waits as a submission does. */
static enum status answer_cancel(struct call *call, struct error *err)
{
    struct job_call *state = call->state;
    if (!state->job) {
        TRY(find_job(call, DEFAULT_WAIT_SECONDS, err));
        job_cancel(state->job);
    }
    return answer_with_job(call, HTTP_ACCEPTED, err);
}

const struct handler cancel_job_handler = {
    .state_size = sizeof(struct job_call),
    .answer = answer_cancel,
    .close = close_job_call,
};
