/* Finds the route of proto/tables/routes.def for a method and a URL. */
#pragma once

#include "api/core/grant.h"
#include "api/core/url.h"

struct handler;

struct route_match {
    const struct handler *handler;
    enum route_access access;
    const char *subject; /* The segment that stood for {...}, or NULL. */
    char allowed[64];    /* With STATUS_METHOD_NOT_ALLOWED, the value of the Allow header. */
};

/* Also refuses a query parameter that the route does not take, or that is given twice. */
MUST_USE enum status router_find(const char *method, const struct url *url, struct route_match *out,
                                 struct error *err);
