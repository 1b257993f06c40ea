/* What a route asks of a request, and what the gate has let a request do. */
#pragma once

#include "base/async/principal.h"
#include "engine/memory/account.h"

/* As in proto/tables/routes.def. From ACCESS_WRITE on, they change something. */
enum route_access { ACCESS_PUBLIC, ACCESS_READ, ACCESS_WRITE, ACCESS_KERNELS, ACCESS_DAEMON };

struct grant {
    const char *namespace;
    struct account *account; /* The namespace's. */
    struct principal principal;
    bool kernels;    /* It may have its own source compiled. */
    bool readonly;   /* Its jobs may write only temporaries. */
    bool everywhere; /* It could have chosen any namespace. */
};
