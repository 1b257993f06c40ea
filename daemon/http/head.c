/* Checks how a request is framed and addressed, and looks up its header fields. */
#include "http/head.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "api/core/api.h"
#include "base/system/alloc.h"

struct field_search {
    const char *name;
    size_t count;
    const char *first;
    struct text joined; /* Only if there are several. */
};

static enum MHD_Result gather_field(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind;
    struct field_search *search = context;
    if (strcasecmp(name, search->name) != 0)
        return MHD_YES;
    if (search->count++ == 0)
        search->first = value;
    else
        text_printf(&search->joined, "%s, %s", search->count == 2 ? search->first : "", value);
    return MHD_YES;
}

const char *head_field(struct head *head, const char *name)
{
    if (head->authority && strcasecmp(name, MHD_HTTP_HEADER_HOST) == 0)
        return head->authority;
    struct field_search search = {.name = name};
    MHD_get_connection_values(head->mhd, MHD_HEADER_KIND, gather_field, &search);
    if (search.count < 2)
        return search.first;
    const char *joined = arena_string(&head->arena, alloc_checked_text(&search.joined));
    text_free(&search.joined);
    return joined;
}

static enum MHD_Result find_spaced_name(void *context, enum MHD_ValueKind kind, const char *name,
                                        const char *value)
{
    (void)kind, (void)value;
    if (!name[0] || strpbrk(name, " \t"))
        *(const char **)context = name;
    return MHD_YES;
}

static enum status check_fields(struct head *head, const char *version, struct error *err)
{
    const char *spaced = NULL;
    MHD_get_connection_values(head->mhd, MHD_HEADER_KIND, find_spaced_name, (void *)&spaced);
    if (spaced)
        return error_set(err, STATUS_BAD_REQUEST,
                         "the header name \"%.64s\" is empty or has white space; put the colon "
                         "straight after the name",
                         spaced);
    /* A comma means that the header was repeated. Only HTTP/1.0 may leave it out. */
    const char *host = head_field(head, MHD_HTTP_HEADER_HOST);
    if (host ? strchr(host, ',') != NULL : strcmp(version, MHD_HTTP_VERSION_1_0) != 0)
        return error_set(err, STATUS_BAD_REQUEST, "a request must have exactly one Host header");
    return STATUS_OK;
}

/* Older versions of the library leave white space at the end of a value. */
static bool is_blank(const char *rest)
{
    return rest[strspn(rest, " \t")] == '\0';
}

static enum status read_framing(struct head *head, const char *version, struct error *err)
{
    const char *coding = head_field(head, MHD_HTTP_HEADER_TRANSFER_ENCODING);
    const char *length = head_field(head, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (coding && (length || strcmp(version, MHD_HTTP_VERSION_1_0) == 0))
        return error_set(err, STATUS_BAD_REQUEST,
                         "Transfer-Encoding cannot go with %s; send Content-Length alone",
                         length ? "Content-Length" : "HTTP/1.0");
    if (coding && strcasecmp(coding, "chunked") != 0)
        return error_set(err, STATUS_BAD_REQUEST,
                         "the Transfer-Encoding is \"%.64s\", and only chunked is read; to "
                         "compress a body, use Content-Encoding: gzip",
                         coding);
    head->body_length = coding ? LENGTH_UNKNOWN : 0;
    if (!length)
        return STATUS_OK;

    size_t digits = strspn(length, "0123456789");
    errno = 0;
    head->body_length = strtoull(length, NULL, 10);
    if (digits == 0 || !is_blank(length + digits) || errno == ERANGE)
        return error_set(err, STATUS_BAD_REQUEST,
                         "the Content-Length is \"%.64s\"; give it once, as a whole number",
                         length);
    return STATUS_OK;
}

/* A proxy may pass a whole URL on (RFC 9112, section 3.2.2). */
static void split_url(struct head *head)
{
    const char *url = head->target;
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return;
    char *authority = arena_string(&head->arena, strchr(url, '/') + 2);
    char *end = authority + strcspn(authority, "/?");
    head->target = arena_printf(&head->arena, "%s%s", *end == '/' ? "" : "/", end);
    *end = '\0';
    head->authority = authority;
}

enum status head_read(struct MHD_Connection *mhd, const char *target, const char *version,
                      struct head *out, struct error *err)
{
    *out = (struct head){.mhd = mhd, .target = target};
    TRY(check_fields(out, version, err));
    split_url(out);
    return read_framing(out, version, err);
}
