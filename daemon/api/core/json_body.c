/* A JSON body, held whole within the daemon's limits. */
#include "api/core/json_body.h"

#include <inttypes.h>

#include "base/system/numeric.h"

/* A body of this many bytes parses in a millisecond or two, and a repeated one in less time than it
 * takes to wake a worker. A small model's forward pass fits. */
enum { INLINE_BYTES = 24 * 1024 };

enum status json_body_check_length(const struct settings *settings, uint64_t length,
                                   struct error *err)
{
    if (length == LENGTH_UNKNOWN || length <= settings->max_json_bytes)
        return STATUS_OK;
    return error_set(err, STATUS_TOO_LARGE,
                     "a JSON body may have %" PRIu64 " bytes (%s), and this one has at least "
                     "%" PRIu64 "; PUT large arrays as .npy or with format=raw, or raise "
                     "--max-json-bytes",
                     settings->max_json_bytes, size_text(settings->max_json_bytes).chars, length);
}

enum status json_body_append(struct text *body, struct request *request, const void *bytes,
                             size_t size, struct error *err)
{
    TRY(json_body_check_length(request->settings, body->length + size, err));
    return request_append(request, body, bytes, size, err);
}

bool json_body_is_slow(const struct text *body)
{
    return body->length > INLINE_BYTES;
}

struct json_limits json_body_limits(const struct settings *settings)
{
    return (struct json_limits){.max_values = settings->max_json_values,
                                .max_depth = settings->max_json_depth};
}

enum status json_body_outline(const struct text *body, const struct settings *settings,
                              struct json_outline *out, struct error *err)
{
    return json_outline_make(body->length ? body->chars : "", body->length,
                             json_body_limits(settings), out, err);
}

bool json_body_is_json(const struct text *body, const struct settings *settings)
{
    struct json_outline outline;
    struct error err;
    enum status status = json_body_outline(body, settings, &outline, &err);
    json_outline_free(&outline);
    return status != STATUS_BAD_REQUEST;
}

uint64_t json_body_most_values(const struct text *body, const struct settings *settings)
{
    return min_u64(body->length / 2 + 1, settings->max_json_values);
}
