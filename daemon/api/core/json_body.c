/* A JSON body, held whole within the daemon's limits. */
#include "api/core/json_body.h"

#include "base/system/numeric.h"

/* A body of this many bytes parses in a millisecond or two, and a repeated one in less time than it
 * takes to wake a worker. A small model's forward pass fits. */
enum { INLINE_BYTES = 24 * 1024 };

enum status json_body_open(struct request *request, struct error *err)
{
    const char *advice = "PUT large arrays as .npy or with format=raw, or raise --max-json-bytes";
    return request_limit_body(
        request, (struct body_limit){"a JSON body", request->settings->max_json_bytes, advice},
        err);
}

bool json_text_is_slow(uint64_t bytes)
{
    return bytes > INLINE_BYTES;
}

bool json_body_is_slow(const struct text *body)
{
    return json_text_is_slow(body->length);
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

uint64_t json_body_most_values(const struct text *body, const struct settings *settings)
{
    return min_u64(body->length / 2 + 1, settings->max_json_values);
}
