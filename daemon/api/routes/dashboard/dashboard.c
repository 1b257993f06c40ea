/* Serves the dashboard, whose files are embedded from the folder page/. */
#include <assert.h>
#include <string.h>

#include "api/core/reply.h"
#include "api/core/request.h"
#include "proto/base/embedded.h"

extern const struct embedded_files dashboard_files;

/* The page holds a token and shows what other users wrote. So it may reach only this daemon, no
 * string in it can become markup or code, and no other page may frame it. */
static const char content_policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static const struct media_type {
    const char *extension;
    const char *name;
} media_types[] = {
    {".css", "text/css; charset=utf-8"},
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

/* Only files with those extensions are embedded. */
static const char *media_type_of(const struct embedded_file *file)
{
    const char *extension = strrchr(file->name, '.');
    size_t i = 0;
    while (strcmp(media_types[i].extension, extension) != 0) {
        i++;
        assert(i < COUNT_OF(media_types));
    }
    return media_types[i].name;
}

static enum status answer(struct request *request, struct error *err)
{
    struct reply *reply = &request->reply;
    const char *name = request->subject ? request->subject : "index.html";
    const struct embedded_file *file = embedded_find(&dashboard_files, name);
    if (!file)
        return error_set(err, STATUS_NOT_FOUND, "the dashboard has no file \"%.100s\"; it is at /",
                         name);
    reply->status = HTTP_OK;
    text_append(&reply->body, file->text);
    reply_header(reply, "Content-Type", media_type_of(file));
    reply_header(reply, "Content-Security-Policy", content_policy);
    reply_header(reply, "X-Content-Type-Options", "nosniff");
    reply_header(reply, "Cache-Control", "no-cache"); /* An upgrade shows at the next reload. */
    return STATUS_OK;
}

const struct handler get_dashboard_handler = {.before_engine = true, .answer = answer};
const struct handler get_dashboard_file_handler = {.before_engine = true, .answer = answer};
