/* The routes that find jobs which are there already: read, cancel and list. */
#include <string.h>

#include "api/core/query.h"
#include "api/core/reply.h"
#include "api/routes/jobs/job_reply.h"

static void close_reply(struct call *call)
{
    job_reply_close(call->state);
}

static enum status find_one(struct call *call, double default_wait, struct error *err)
{
    struct job_reply *reply = call->state;
    reply->wait = default_wait;
    TRY(query_seconds(&call->target, "wait", &reply->wait, err));
    reply->jobs = ARENA_NEW(&call->arena, struct job *, 1);
    TRY(job_find(call->engine, call->namespace, call->subject, reply->jobs, err));
    reply->count = 1;
    return STATUS_OK;
}

static enum status open_get(struct call *call, struct error *err)
{
    return find_one(call, 0, err);
}

static enum status answer_get(struct call *call, struct error *err)
{
    return job_reply_answer(call->state, call, HTTP_OK, err);
}

const struct handler get_job_handler = {
    .state_size = sizeof(struct job_reply),
    .open = open_get,
    .answer = answer_get,
    .close = close_reply,
};

/* A running job ends only when its work in flight has, so this waits as a submission does. */
static enum status open_cancel(struct call *call, struct error *err)
{
    TRY(find_one(call, JOB_WAIT_SECONDS, err));
    const struct job *job = ((struct job_reply *)call->state)->jobs[0];
    const struct grant *grant = &call->grant;
    if (grant->readonly &&
        job_principal(job)->ids[LEVEL_TOKEN] != grant->principal.ids[LEVEL_TOKEN])
        return error_set(err, STATUS_FORBIDDEN,
                         "the token is readonly, so it may cancel only its own jobs, and %s is "
                         "another's; use that token, or one that may write",
                         job_status(job)->id);
    return STATUS_OK;
}

static enum status answer_cancel(struct call *call, struct error *err)
{
    struct job_reply *reply = call->state;
    job_cancel(reply->jobs[0]);
    return job_reply_answer(reply, call, HTTP_ACCEPTED, err);
}

const struct handler cancel_job_handler = {
    .state_size = sizeof(struct job_reply),
    .open = open_cancel,
    .answer = answer_cancel,
    .close = close_reply,
};

static enum status refuse_any_of(const struct call *call, const char *const *names, size_t count,
                                 const char *why, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (query_text(&call->target, names[i]))
            return error_set(err, STATUS_BAD_REQUEST, "query parameter \"%s\" %s", names[i], why);
    return STATUS_OK;
}

static enum status find_by_ids(struct call *call, struct error *err)
{
    static const char *const paging[] = {"state", "limit", "after"};
    static const char *const waits[] = {"all", "any"};
    struct job_reply *reply = call->state;
    TRY(refuse_any_of(call, paging, COUNT_OF(paging), "does not go with ?ids=; leave one out",
                      err));
    TRY(query_seconds(&call->target, "wait", &reply->wait, err));
    size_t until = 0;
    TRY(query_choice(&call->target, "until", waits, COUNT_OF(waits), &until, err));
    reply->any = until == 1;

    struct strings ids = query_list(&call->target, "ids", &call->arena);
    reply->jobs = ARENA_NEW(&call->arena, struct job *, ids.count);
    for (; reply->count < ids.count; reply->count++)
        TRY(job_find(call->engine, call->namespace, ids.items[reply->count],
                     &reply->jobs[reply->count], err));
    return STATUS_OK;
}

static enum status find_page(struct call *call, struct error *err)
{
    static const char *const waiting[] = {"wait", "until"};
    struct job_reply *reply = call->state;
    TRY(refuse_any_of(call, waiting, COUNT_OF(waiting),
                      "needs ?ids= to say which jobs to wait for; or follow GET /v1/events", err));
    unsigned states = ~0U;
    TRY(query_choices(&call->target, "state", job_state_names, JOB_STATE_COUNT, &call->arena,
                      &states, err));
    uint64_t limit = 0;
    TRY(query_page_size(&call->target, &limit, err));

    /* One more than a page tells whether there is another. */
    reply->brief = true;
    reply->jobs = ARENA_NEW(&call->arena, struct job *, limit + 1);
    TRY(job_list(call->engine, call->namespace, query_text(&call->target, "after"), states,
                 reply->jobs, limit + 1, &reply->count, err));
    if (reply->count > limit) {
        job_release(reply->jobs[--reply->count]);
        reply->next = job_status(reply->jobs[limit - 1])->id;
    }
    return STATUS_OK;
}

static enum status open_list(struct call *call, struct error *err)
{
    struct job_reply *reply = call->state;
    reply->form = JOBS_AS_PAGE;
    return query_text(&call->target, "ids") ? find_by_ids(call, err) : find_page(call, err);
}

const struct handler list_jobs_handler = {
    .state_size = sizeof(struct job_reply),
    .open = open_list,
    .answer = answer_get,
    .close = close_reply,
};
