/* Runs this program again as the compiler's child, for one request. */
#pragma once

#include "shader/module.h"

/* The child reads its request from standard input, and replies on this descriptor. What it prints
 * goes to the daemon's log. */
enum { CHILD_REPLY_DESCRIPTOR = 3 };

/* Blocks until the child has ended. The caller frees *reply, even on failure. `secrets` are as
 * shaders_secrets gives them. */
MUST_USE enum status child_run(const struct module_limits *limits, const char *const *secrets,
                               struct blob request, struct text *reply, struct error *err);
