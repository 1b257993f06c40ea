/* How the daemon is doing: /healthz, /readyz and /v1/stats. */
#include "api/core/reply.h"
#include "api/core/request.h"
#include "proto/json/writer.h"

static enum status answer_health(struct request *request, struct error *err)
{
    (void)err;
    json_write_object(&request->reply.body, NULL);
    json_write_string(&request->reply.body, "status", "ok");
    json_write_object_end(&request->reply.body);
    reply_json(&request->reply, HTTP_OK);
    return STATUS_OK;
}

const struct handler get_health_handler = {.before_engine = true, .answer = answer_health};

static enum status answer_readiness(struct request *request, struct error *err)
{
    TRY(engine_check_ready(request->engine, err));
    return answer_health(request, err);
}

const struct handler get_readiness_handler = {.answer = answer_readiness};

static enum status answer_stats(struct request *request, struct error *err)
{
    (void)err;
    struct engine_stats stats = engine_stats(request->engine);
    struct text *out = &request->reply.body;
    json_write_object(out, NULL);

    json_write_object(out, "jobs");
    json_write_count(out, "submitted", stats.jobs.submitted);
    json_write_count(out, "done", stats.jobs.done);
    json_write_count(out, "failed", stats.jobs.failed);
    json_write_count(out, "cancelled", stats.jobs.cancelled);
    json_write_count(out, "queued", stats.jobs.queued);
    json_write_count(out, "running", stats.jobs.running);
    json_write_count(out, "host_bytes", stats.jobs.host_bytes);
    json_write_object_end(out);

    json_write_object(out, "gpu");
    json_write_millionths(out, "busy_ms", stats.timings->gpu_ns);
    json_write_object_end(out);

    json_write_object(out, "memory");
    json_write_count(out, "used_bytes", stats.memory.used_bytes);
    json_write_count(out, "cached_bytes", stats.memory.cached_bytes);
    json_write_count(out, "reserved_bytes", stats.memory.reserved_bytes);
    json_write_count(out, "limit_bytes", stats.memory.limit_bytes);
    json_write_count(out, "buffers", stats.memory.buffers);
    json_write_object_end(out);

    json_write_object(out, "cache");
    json_write_count(out, "hits", stats.cache.hits);
    json_write_count(out, "misses", stats.cache.misses);
    json_write_count(out, "disk_hits", stats.cache.disk_hits);
    json_write_object_end(out);

    json_write_object(out, "plans");
    json_write_count(out, "hits", stats.plans.hits);
    json_write_count(out, "misses", stats.plans.misses);
    json_write_count(out, "replays", stats.replays);
    json_write_object_end(out);

    json_write_object(out, "merged");
    json_write_count(out, "runs", stats.merges.runs);
    json_write_count(out, "calls", stats.merges.calls);
    json_write_object_end(out);

    const struct account *account = request->grant.account;
    json_write_object(out, "namespace");
    json_write_string(out, "name", request->namespace);
    if (account->quota) {
        json_write_count(out, "used_bytes", account->memory);
        json_write_count(out, "quota_bytes", account->quota);
    }
    json_write_object_end(out);

    json_write_count(out, "restarts", request->api->restarts);
    json_write_count(out, "damaged_files", stats.damaged_files);

    json_write_object(out, "requests");
    json_write_count(out, "open", request->api->open_requests);
    json_write_object_end(out);

    json_write_object_end(out);
    reply_json(&request->reply, HTTP_OK);
    return STATUS_OK;
}

const struct handler get_stats_handler = {.answer = answer_stats};
