/* The messages between the daemon and the compiler's child. The disk cache stores the replies. */
#pragma once

#include "shader/module.h"
#include "shader/target.h"

/* Appends the request to `out`. With no target it appends only the source, for use as a key. */
void message_write_request(struct text *out, const struct target *target,
                           struct module_source source);
/* Fills a zeroed *target and *source from `arena`. */
bool message_read_request(struct blob request, struct arena *arena, struct target *target,
                          struct module_source *source);

/* Writes the module if the status is STATUS_OK, and otherwise the error and the diagnostics. */
void message_write_reply(struct text *out, enum status status, const struct error *err,
                         const struct module *module);
/* Returns the status that was written, or STATUS_INTERNAL if the bytes are not a valid reply for
 * this target. Fills a zeroed *out, which the caller frees even on failure. */
MUST_USE enum status message_read_reply(struct blob reply, const struct target *target,
                                        struct module *out, struct error *err);
