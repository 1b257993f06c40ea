/* Ends a program when a check fails. The macros need a `client` in scope. */
#pragma once

#include <gpuserve.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check(client, condition, #condition)
#define CALL(call) CHECK((call) == GPUSERVE_OK)

static inline void check(const gpuserve_client *client, bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s\nlast error: %s\n", what, gpuserve_client_error(client));
    _Exit(EXIT_FAILURE);
}
