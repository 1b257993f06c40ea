/* What the daemon asks of the compiler's child, and the reply, which is also the disk cache's
 * entry.
 */
#pragma once

#include "shader/module.h"
#include "shader/target.h"

/* Each appends. A request is a target, then a source. */
void message_write_target(struct text *out, const struct target *target);
void message_write_source(struct text *out, const struct module_source *source);
/* What it gives lives in `arena`. */
bool message_read_request(struct blob request, struct arena *arena, struct target *target,
                          struct module_source *source);

/* With STATUS_OK the module, and otherwise the error and the module's diagnostics. */
void message_write_reply(struct text *out, enum status status, const struct error *err,
                         const struct module *module);
/* Gives the status that was written, or STATUS_INTERNAL if the bytes are not a sound reply for this
 * target. Fills a zeroed *out, which the caller frees even on failure. */
MUST_USE enum status message_read_reply(struct blob reply, const struct target *target,
                                        struct module *out, struct error *err);
