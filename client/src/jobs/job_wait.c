/* Waits for many jobs at once. */
#include <math.h>
#include <string.h>

#include "src/core/clock.h"
#include "src/core/params.h"
#include "src/core/path.h"
#include "src/jobs/job_page.h"

enum {
    GROUP_SIZE = 256, /* Their ids fit the 8 KiB that proxies allow a request line. */
    SLICE_MS = 100,   /* How long to watch one group, if a job in another could end the wait. */
};

/* The jobs that one request polls. */
struct group {
    gpuserve_job *jobs[GROUP_SIZE];
    size_t count;
};

struct wait {
    gpuserve_job *const *jobs;
    size_t count;
    bool for_any;
    double end_ms;
};

static bool is_pending(const gpuserve_job *job)
{
    return job && !gpuserve_job_ended(job);
}

/* The index of the first job that has ended, or else the count. */
static size_t first_ended(const struct wait *wait)
{
    size_t i = 0;
    while (i < wait->count && !(wait->jobs[i] && gpuserve_job_ended(wait->jobs[i])))
        i++;
    return i;
}

static size_t count_pending(const struct wait *wait)
{
    size_t count = 0;
    for (size_t i = 0; i < wait->count; i++)
        count += is_pending(wait->jobs[i]);
    return count;
}

static bool is_over(const struct wait *wait)
{
    return count_pending(wait) == 0 || (wait->for_any && first_ended(wait) < wait->count);
}

static gpuserve_status update_handles(gpuserve_client *client, const struct group *group,
                                      const struct job_page *page)
{
    bool same = page->count == group->count;
    for (size_t i = 0; same && i < group->count; i++)
        same = strcmp(page->jobs[i]->id, group->jobs[i]->id) == 0;
    if (!same)
        return client_fail_reply(client, "is not of the jobs that were asked for");
    for (size_t i = 0; i < group->count; i++) {
        gpuserve_job old = *group->jobs[i];
        *group->jobs[i] = *page->jobs[i];
        *page->jobs[i] = old;
    }
    return GPUSERVE_OK;
}

static gpuserve_status poll_group(gpuserve_client *client, const struct group *group, bool for_any,
                                  uint32_t wait_ms)
{
    path_start_list(client, "job");
    path_add(client, "wait", seconds_text(wait_ms).chars);
    path_add(client, "until", for_any ? "any" : "all");
    for (size_t i = 0; i < group->count; i++)
        text_printf(&client->path, "%s%s", i ? "," : "&ids=", group->jobs[i]->id);

    struct job_page page;
    CLIENT_TRY(
        job_page_fetch(client, (struct http_request){.method = "GET", .wait_ms = wait_ms}, &page));
    gpuserve_status status = update_handles(client, group, &page);
    job_page_free(&page);
    return status;
}

/* Polls each pending job. The waiting is spent on the first groups, since jobs tend to end in the
 * order of their submission. */
static gpuserve_status poll_round(gpuserve_client *client, const struct wait *wait)
{
    double end_ms = wait->end_ms;
    if (wait->for_any && count_pending(wait) > GROUP_SIZE)
        end_ms = fmin(end_ms, clock_ms() + SLICE_MS);
    for (size_t next = 0; next < wait->count && !is_over(wait);) {
        struct group group = {.count = 0};
        for (; next < wait->count && group.count < GROUP_SIZE; next++)
            if (is_pending(wait->jobs[next]))
                group.jobs[group.count++] = wait->jobs[next];
        uint32_t left_ms = (uint32_t)fmin(fmax(ceil(end_ms - clock_ms()), 0), UINT32_MAX);
        if (group.count > 0)
            CLIENT_TRY(poll_group(client, &group, wait->for_any, job_take_wait(&left_ms)));
    }
    return GPUSERVE_OK;
}

static gpuserve_status await(gpuserve_client *client, struct wait *wait, uint32_t wait_ms)
{
    wait->end_ms = wait_ms == GPUSERVE_WAIT_FOREVER ? (double)INFINITY : clock_ms() + wait_ms;
    do
        CLIENT_TRY(poll_round(client, wait));
    while (!is_over(wait) && clock_ms() < wait->end_ms);
    return GPUSERVE_OK;
}

gpuserve_status gpuserve_job_wait_all(gpuserve_client *client, gpuserve_job *const *jobs,
                                      size_t count, uint32_t wait_ms)
{
    return await(client, &(struct wait){.jobs = jobs, .count = count}, wait_ms);
}

gpuserve_status gpuserve_job_wait_any(gpuserve_client *client, gpuserve_job *const *jobs,
                                      size_t count, uint32_t wait_ms, size_t *index)
{
    struct wait wait = {.jobs = jobs, .count = count, .for_any = true};
    gpuserve_status status = await(client, &wait, wait_ms);
    *index = first_ended(&wait);
    return status;
}
