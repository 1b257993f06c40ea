/* Evaluates a request's preconditions. */
#include "api/core/conditions.h"

#include <inttypes.h>

#include "engine/requests/buffers.h"

static const char if_match[] = "If-Match", if_none_match[] = "If-None-Match";

static struct phrase format_etag(uint64_t tag, const char *variant)
{
    return phrase("\"%016" PRIx64 "%s%s\"", tag, variant ? "-" : "", variant ? variant : "");
}

const char *conditions_etag(struct request *request, uint64_t tag, const char *variant)
{
    return arena_string(&request->arena, format_etag(tag, variant).chars);
}

bool conditions_are_given(const struct request *request)
{
    return request_header(request, if_match) || request_header(request, if_none_match);
}

struct etag_comparison {
    const char *etag; /* The buffer's, or NULL if it does not exist. */
    bool weak;        /* A tag that is marked W/ may match. */
    bool any_variant; /* A write compares only the version, not the format it was read in. */
};

static bool is_same_tag(const char *quoted, struct etag_comparison with)
{
    if (!with.etag)
        return false;
    const char *ends = with.any_variant ? "\"-" : "\"";
    size_t length = strcspn(quoted + 1, ends);
    return length == strcspn(with.etag + 1, ends) && !memcmp(quoted + 1, with.etag + 1, length);
}

/* A header that cannot be read is refused: to take it as no match would let If-None-Match pass. */
static enum status find_match(const char *name, const char *list, struct etag_comparison with,
                              bool *found, struct error *err)
{
    *found = false;
    for (const char *at = list; at && *(at += strspn(at, ", \t")); at++) {
        if (*at == '*') {
            *found |= with.etag != NULL;
            continue;
        }
        bool weak = !strncmp(at, "W/", 2);
        const char *quoted = weak ? at + 2 : at;
        at = *quoted == '"' ? strchr(quoted + 1, '"') : NULL;
        if (!at)
            return error_set(err, STATUS_BAD_REQUEST,
                             "%s is %.100s, and must be * or ETags as they were given, with their "
                             "quotes",
                             name, list);
        *found |= (with.weak || !weak) && is_same_tag(quoted, with);
    }
    return STATUS_OK;
}

static enum status check_if_match(const struct request *request, const char *name, const char *etag,
                                  struct error *err)
{
    const char *list = request_header(request, if_match);
    bool found = false;
    TRY(find_match(if_match, list, (struct etag_comparison){etag, .any_variant = true}, &found,
                   err));
    if (found || !list)
        return STATUS_OK;
    return error_set(err, STATUS_PRECONDITION_FAILED,
                     "If-Match is %.100s, but the buffer \"%.100s\" %s%s; read it again, or leave "
                     "the header out",
                     list, name, etag ? "has the ETag " : "does not exist", etag ? etag : "");
}

enum status conditions_check_buffer(const struct request *request, const char *name,
                                    struct error *err)
{
    if (!conditions_are_given(request))
        return STATUS_OK;
    uint64_t tag = buffer_tag(engine_buffers(request->engine), request->namespace, name);
    struct phrase text = format_etag(tag, NULL);
    const char *etag = tag ? text.chars : NULL;
    TRY(check_if_match(request, name, etag, err));
    const char *list = request_header(request, if_none_match);
    bool found = false;
    TRY(find_match(if_none_match, list,
                   (struct etag_comparison){etag, .weak = true, .any_variant = true}, &found, err));
    if (!found)
        return STATUS_OK;
    return error_set(err, STATUS_PRECONDITION_FAILED,
                     "If-None-Match is %.100s, but the buffer \"%.100s\" exists with the ETag %s; "
                     "choose another name, or write without that condition",
                     list, name, text.chars);
}

enum status conditions_check_read(const struct request *request, const char *etag,
                                  bool *not_modified, struct error *err)
{
    TRY(check_if_match(request, request->subject, etag, err));
    return find_match(if_none_match, request_header(request, if_none_match),
                      (struct etag_comparison){etag, .weak = true}, not_modified, err);
}

enum status conditions_screen_write(const struct request *request, bool conditional,
                                    struct error *err)
{
    const char *range = request_header(request, "Content-Range");
    if (range)
        return error_set(err, STATUS_BAD_REQUEST,
                         "Content-Range is %.100s, but a body cannot be sent in parts or resumed; "
                         "send all of it without that header, and without curl -C",
                         range);
    if (conditional || !conditions_are_given(request))
        return STATUS_OK;
    return error_set(err, STATUS_PRECONDITION_FAILED,
                     "this route has no ETags, so it cannot honour %s, and nothing was done; leave "
                     "the header out",
                     request_header(request, if_match) ? if_match : if_none_match);
}

const char *conditions_range(const struct request *request, const char *etag)
{
    const char *validator = request_header(request, "If-Range");
    if (request->is_head || (validator && strcmp(validator, etag) != 0))
        return NULL;
    return request_header(request, "Range");
}
