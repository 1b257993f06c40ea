/* Reads a job's text into the arena of a new record. */
#include "api/json/cached_job.h"

/* Arrays are read an item at a time, so only objects make a tree large. The most that a job can use
 * is a tensor object for each field of a kernel (MAX_TYPE_PARTS), and a few for the ops around it.
 */
enum { MAX_MEMBERS = 4 * 65536 + 4096 };

enum status cached_job_parse(const struct settings *settings, __typeof__(job_read) *read,
                             const struct json_outline *outline, const struct json_span *text,
                             struct cached_job **out, struct error *err)
{
    struct json_document document;
    TRY(json_document_open(outline, text, MAX_MEMBERS, &document, err));
    struct cached_job *entry = *out = cached_create(sizeof *entry);
    const struct reader reader = {.document = &document, .arena = &entry->cached.arena};
    enum status status = read(&reader, document.root, settings->max_ops, &entry->parsed, err);
    json_document_free(&document);
    return status;
}

void cached_job_identify(struct cached_job *job)
{
    static _Atomic uint64_t last_id;
    job->parsed.params.program_id = ++last_id;
}
