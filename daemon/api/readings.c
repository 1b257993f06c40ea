/* Cuts a body into its jobs' texts, and parses those that are not in the cache. */
#include "api/readings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/json_body.h"
#include "api/op_read.h"
#include "base/alloc.h"

#define CACHE_BYTES (16 * MIB)
/* A longer job is mostly inline data, which seldom comes twice. */
#define KEPT_TEXT_MAX_BYTES (256 * KIB)

struct readings {
    const struct settings *settings;
    struct cache *cache;
    _Atomic uint64_t last_program_id;
};

struct readings *readings_create(const struct settings *settings)
{
    struct readings *readings = NEW(struct readings);
    readings->settings = settings;
    readings->cache = cache_create(CACHE_BYTES);
    return readings;
}

void readings_destroy(struct readings *readings)
{
    if (readings)
        cache_destroy(readings->cache);
    free(readings);
}

static enum status parse(const struct settings *settings, struct json_span text,
                         struct reading **out, struct error *err)
{
    struct json_document document;
    TRY(json_document_load(text.chars, text.size, json_body_limits(settings), &document, err));
    struct reading *reading = *out = cached_create(sizeof *reading);
    const struct reader reader = {.document = &document, .arena = &reading->cached.arena};
    enum status status =
        job_read(&reader, document.root, settings->max_ops, &reading->request, err);
    json_document_free(&document);
    return status;
}

static enum status check_batch_size(const struct settings *settings, size_t count,
                                    struct error *err)
{
    if (count <= settings->max_batch)
        return STATUS_OK;
    return error_set(err, STATUS_TOO_LARGE,
                     "the batch has %zu jobs, and the limit is %" PRIu64 "; split it, or raise "
                     "--max-batch",
                     count, settings->max_batch);
}

/* A tree can take 77 times the memory of its text, so what is counted is counted first. The text
 * may be a whole batch, if that was too unsound to be cut up. */
static enum status parse_long(const struct settings *settings, struct json_span text,
                              struct reading **out, struct error *err)
{
    size_t jobs = json_count_listed(text, NULL);
    size_t ops = jobs > 0 ? 0 : json_count_listed(text, "ops");
    TRY(check_batch_size(settings, jobs, err));
    TRY(field_within(op_check_count(ops, settings->max_ops, err), "ops", err));
    return parse(settings, text, out, err);
}

/* The key has the namespace in it, so that how long a job takes says nothing of what others run. */
static enum status read_one(struct readings *readings, const char *namespace, struct json_span text,
                            struct reading **out, struct error *err)
{
    if (text.size > KEPT_TEXT_MAX_BYTES)
        return parse_long(readings->settings, text, out, err);
    struct text key = {0};
    text_append_bytes(&key, namespace, strlen(namespace) + 1);
    text_append_bytes(&key, text.chars, text.size);

    enum status status = STATUS_OK;
    *out = cache_find(readings->cache, alloc_checked_text(&key), key.length);
    if (!*out && (status = parse(readings->settings, text, out, err)) == STATUS_OK) {
        (*out)->request.params.program_id = ++readings->last_program_id;
        cache_keep(readings->cache, key.chars, key.length, &(*out)->cached);
    }
    text_free(&key);
    return status;
}

static enum status read_all(struct readings *readings, const char *namespace,
                            const struct json_items *texts, struct job_requests *out,
                            struct error *err)
{
    TRY(check_batch_size(readings->settings, texts->count, err));
    *out = (struct job_requests){.items = alloc_zeroed(texts->count, sizeof(struct reading *)),
                                 .count = texts->count,
                                 .is_batch = texts->is_array};
    for (size_t i = 0; i < texts->count; i++)
        if (read_one(readings, namespace, texts->items[i], &out->items[i], err) != STATUS_OK)
            return out->is_batch ? error_within(err, "/%zu", i) : err->status;
    return STATUS_OK;
}

enum status readings_read(struct readings *readings, const char *namespace, const struct text *body,
                          struct job_requests *out, struct error *err)
{
    const char *chars = body->length ? body->chars : "";
    struct json_items texts;
    TRY(json_split(chars, body->length, json_body_limits(readings->settings), &texts, err));
    enum status status = read_all(readings, namespace, &texts, out, err);

    /* A fault of syntax comes before any but size, and its line and column are the whole body's. */
    struct error fault;
    if (status != STATUS_OK && status != STATUS_TOO_LARGE && texts.is_array &&
        json_items_check(chars, body->length, &texts, &fault) != STATUS_OK) {
        *err = fault;
        status = fault.status;
    }
    free(texts.items);
    return status;
}

enum status job_requests_locate(const struct job_requests *requests, size_t index,
                                struct error *err)
{
    const char *rest =
        job_pointer_as_written(err->pointer, requests->items[index]->request.params.single_op);
    memmove(err->pointer, rest, strlen(rest) + 1);
    return requests->is_batch ? error_within(err, "/%zu", index) : err->status;
}

void job_requests_free(struct job_requests *requests)
{
    for (size_t i = 0; i < requests->count && requests->items[i]; i++)
        cached_release(&requests->items[i]->cached);
    free(requests->items);
    *requests = (struct job_requests){0};
}
