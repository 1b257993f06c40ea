/* Finds the route for a method and a URL. */
#include "api/core/router.h"

#include <stdio.h>
#include <string.h>

#include "api/core/request.h"
#include "proto/text/name.h"

static const struct route {
    const struct handler *handler;
    const char *method;
    const char *path;
    enum route_access access;
} routes[] = {
#define ROUTE(name, method, path, access) {&name##_handler, method, path, ACCESS_##access},
#define QUERY(route, parameter)
#include "proto/tables/routes.def"
#undef QUERY
#undef ROUTE
};

static const struct parameter {
    const struct handler *handler;
    const char *name;
} parameters[] = {
#define ROUTE(name, method, path, access)
#define QUERY(route, parameter) {&route##_handler, parameter},
#include "proto/tables/routes.def"
#undef QUERY
#undef ROUTE
};

static bool path_matches(const char *pattern, const struct url *url, const char **subject)
{
    *subject = NULL;
    for (size_t i = 0; i < url->segments.count; i++) {
        const char *segment = url->segments.items[i];
        if (*pattern++ != '/')
            return false;
        size_t length = strcspn(pattern, "/");
        if (*pattern == '{' && *segment)
            *subject = segment;
        else if (strncmp(segment, pattern, length) != 0 || segment[length])
            return false;
        pattern += length;
    }
    return !*pattern;
}

static enum status check_parameter(const struct route *route, const char *name, struct error *err)
{
    const char *known[COUNT_OF(parameters)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if (parameters[i].handler == route->handler)
            known[count++] = parameters[i].name;

    if (count == 0)
        return error_set(err, STATUS_BAD_REQUEST,
                         "unknown query parameter \"%.100s\"; %s %s takes none", name,
                         route->method, route->path);
    if (name_index(name, known, count) == count)
        return error_set(err, STATUS_BAD_REQUEST, "unknown query parameter \"%.100s\"; %s", name,
                         name_hint(name, known, count).chars);
    return STATUS_OK;
}

static enum status check_query(const struct route *route, const struct url *url, struct error *err)
{
    const struct query_item *items = url->query.items;
    for (size_t i = 0; i < url->query.count; i++) {
        TRY(check_parameter(route, items[i].name, err));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (!strcmp(items[earlier].name, items[i].name))
                return error_set(err, STATUS_BAD_REQUEST,
                                 "duplicate query parameter \"%s\"; give it once", items[i].name);
    }
    return STATUS_OK;
}

static void allow(struct route_match *match, const char *method)
{
    size_t length = strlen(match->allowed);
    snprintf(match->allowed + length, sizeof match->allowed - length, "%s%s%s", length ? ", " : "",
             method, strcmp(method, "GET") ? "" : ", HEAD");
}

/* Says why no route took the request. */
static enum status refuse(const char *method, const struct url *url, struct route_match *out,
                          struct error *err)
{
    const char *paths[COUNT_OF(routes)];
    out->allowed[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        paths[i] = routes[i].path;
        if (path_matches(routes[i].path, url, &out->subject))
            allow(out, routes[i].method);
    }

    char path[256];
    snprintf(path, sizeof path, "%.*s", (int)strcspn(url->text, "?"), url->text);
    bool means_upload = !strcmp(method, "POST") && strstr(out->allowed, "PUT");
    const char *advice =
        !means_upload ? ""
        : strncmp(path, "/v1/programs/", strlen("/v1/programs/")) != 0
            ? "; send a file with curl -T FILE"
            : "; to call a program, POST {\"program\":NAME,\"args\":{...}} to /v1/jobs";
    if (out->allowed[0])
        return error_set(err, STATUS_METHOD_NOT_ALLOWED, "%s takes %s, but not %.50s%s", path,
                         out->allowed, method, advice);
    const char *similar = name_similar(path, paths, COUNT_OF(paths));
    if (similar)
        return error_set(err, STATUS_NOT_FOUND, "there is no route %s; did you mean %s?", path,
                         similar);
    return error_set(err, STATUS_NOT_FOUND, "there is no route %s; the routes are: %s", path,
                     name_list(paths, COUNT_OF(paths)).chars);
}

enum status router_find(const char *method, const struct url *url, struct route_match *out,
                        struct error *err)
{
    const char *wanted = strcmp(method, "HEAD") ? method : "GET";
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (!strcmp(route->method, wanted) && path_matches(route->path, url, &out->subject)) {
            out->handler = route->handler;
            out->access = route->access;
            return check_query(route, url, err);
        }
    }
    return refuse(method, url, out, err);
}
