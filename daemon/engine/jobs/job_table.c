/* An id is the boot id and a sequence number, so one that is gone can be told from a made-up one.
 */
#include "engine/jobs/job_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/numeric.h"

static uint64_t bytes_of(const struct job *job)
{
    return sizeof *job + job->arena.bytes;
}

static void forget(struct job_table *job_table, struct job *job)
{
    account_forget(job->account, RESOURCE_RESULT_BYTES, &job->evictable, bytes_of(job));
    TAILQ_REMOVE(&job_table->ended, job, link);
    TAILQ_REMOVE(&job->tenant->jobs, job, tenant_link);
    sparse_array_remove(&job_table->by_sequence, job->sequence);
    job_table->ended_bytes -= bytes_of(job);
    job_release(job);
}

static void expire(struct timer *timer)
{
    struct job_table *job_table = CONTAINER_OF(timer, struct job_table, expiry);
    uint64_t now_ns = clock_ns();
    while (!TAILQ_EMPTY(&job_table->ended)) {
        struct job *oldest = TAILQ_FIRST(&job_table->ended);
        uint64_t due_ns = oldest->accepted_ns + oldest->status.tally.total_ns + job_table->keep_ns;
        if (due_ns > now_ns) {
            timer_set(timer, max_u64(due_ns - now_ns, NS_PER_SECOND));
            return;
        }
        forget(job_table, oldest);
    }
}

void job_table_init(struct job_table *job_table, const struct engine_params *params)
{
    *job_table = (struct job_table){.next_sequence = 1,
                                    .accounts = params->accounts,
                                    .keep_ns = params->limits.result_seconds * NS_PER_SECOND,
                                    .keep_bytes = params->limits.result_bytes};
    (void)snprintf(job_table->boot_id, sizeof job_table->boot_id, "%s", params->boot_id);
    TAILQ_INIT(&job_table->ended);
    timer_init(&job_table->expiry, params->loop, expire);
}

void job_table_free(struct job_table *job_table)
{
    while (!TAILQ_EMPTY(&job_table->ended))
        forget(job_table, TAILQ_FIRST(&job_table->ended));
    sparse_array_free(&job_table->by_sequence);
    timer_free(&job_table->expiry);
}

void job_table_format_id(const struct job_table *job_table, uint64_t sequence, char id[JOB_ID_SIZE])
{
    text_print_into(id, JOB_ID_SIZE, "%s-%" PRIu64, job_table->boot_id, sequence);
}

void job_table_add(struct job_table *job_table, struct job *job)
{
    job->sequence = job_table->next_sequence++;
    job_table_format_id(job_table, job->sequence, job->status.id);
    if (job->unlisted)
        return;
    sparse_array_insert(&job_table->by_sequence, job->sequence, job);
    TAILQ_INSERT_TAIL(&job->tenant->jobs, job, tenant_link);
    TAILQ_INSERT_TAIL(&job->tenant->live_jobs, job, live_link);
}

void job_table_retire(struct job_table *job_table, struct job *job)
{
    if (job->unlisted)
        return;
    job_ref(job);
    TAILQ_REMOVE(&job->tenant->live_jobs, job, live_link);
    TAILQ_INSERT_TAIL(&job_table->ended, job, link);
    job_table->ended_bytes += bytes_of(job);
    account_keep(job->account, RESOURCE_RESULT_BYTES, &job->evictable, bytes_of(job));
    while (job_table->ended_bytes > job_table->keep_bytes) {
        struct evictable *next =
            accounts_next_to_forget(job_table->accounts, RESOURCE_RESULT_BYTES);
        if (next == &job->evictable) /* However large, it stays until its account has another. */
            break;
        forget(job_table, CONTAINER_OF(next, struct job, evictable));
    }
    timer_set(&job_table->expiry, job_table->keep_ns);
}

/* The sequence number, or 0 if the id is not of our form. */
static uint64_t parse_sequence(const char *id)
{
    if (strspn(id, "0123456789abcdef") != BOOT_ID_CHARS || id[BOOT_ID_CHARS] != '-')
        return 0;
    const char *digits = id + BOOT_ID_CHARS + 1;
    if (digits[0] == '0' || digits[strspn(digits, "0123456789")] != '\0')
        return 0;
    return strtoull(digits, NULL, 10);
}

static struct job *find(const struct job_table *job_table, const char *id)
{
    struct job *job = sparse_array_find(&job_table->by_sequence, parse_sequence(id));
    return job && strcmp(job->status.id, id) == 0 ? job : NULL;
}

struct job *job_table_next(const struct job *job, bool live_only)
{
    return live_only ? TAILQ_NEXT(job, live_link) : TAILQ_NEXT(job, tenant_link);
}

enum status job_table_find_after(const struct job_table *job_table, const struct tenant *tenant,
                                 const char *id, bool live_only, struct job **out,
                                 struct error *err)
{
    uint64_t sequence = id ? parse_sequence(id) : 0;
    if (id && sequence == 0)
        return error_set(err, STATUS_BAD_REQUEST,
                         "\"%.64s\" is not a job's id; give the \"next\" of the page before", id);
    if (id && strncmp(id, job_table->boot_id, BOOT_ID_CHARS) != 0)
        sequence = 0; /* Every job here is later than one from before a restart. */

    struct job *job = id ? find(job_table, id) : NULL;
    if (!job || job->tenant != tenant || (live_only && job_has_ended(job)))
        job = tenant ? TAILQ_FIRST(live_only ? &tenant->live_jobs : &tenant->jobs) : NULL;
    while (job && job->sequence <= sequence)
        job = job_table_next(job, live_only);
    *out = job;
    return STATUS_OK;
}

enum status job_table_find(const struct job_table *job_table, const char *namespace, const char *id,
                           struct job **out, struct error *err)
{
    struct job *job = find(job_table, id);
    if (job && strcmp(job->tenant->name, namespace) == 0) {
        *out = job;
        return STATUS_OK;
    }

    uint64_t sequence = job ? 0 : parse_sequence(id);
    if (sequence > 0 && strncmp(id, job_table->boot_id, BOOT_ID_CHARS) != 0)
        return error_set(
            err, STATUS_EXPIRED,
            "job %.40s is from before the daemon last started, or from another daemon; "
            "submit it again",
            id);
    if (sequence > 0 && sequence < job_table->next_sequence)
        return error_set(
            err, STATUS_EXPIRED,
            "job %s has ended and is forgotten: ended jobs are kept for %" PRIu64 " s, up "
            "to %s in all; write results that must last to a buffer",
            id, job_table->keep_ns / NS_PER_SECOND, size_text(job_table->keep_bytes).chars);
    return error_set(err, STATUS_NOT_FOUND,
                     "there is no job \"%.64s\" in namespace \"%s\"; use the id that POST /v1/jobs "
                     "gave, in the same namespace",
                     id, namespace);
}
