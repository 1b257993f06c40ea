/* The calls in an expression of gpuctl eval that are ops of their own, such as sum(x, axis=0). */
#pragma once

#include "cli/eval/writer.h"

/* Adds the ops of a CALL node. If the call has two results, *node moves on to the INDEX that
 * chooses one of them, as in qr(a)[0]. */
MUST_USE enum status eval_call_write(struct eval_writer *writer, size_t *node);
