/* Matches the arguments of a call to its program's parameters. Their shapes are left to the
 * checker, since those that name buffers have none until then. */
#pragma once

#include "base/containers/arena.h"
#include "plan/ir/op.h"

/* Gives an argument for each parameter, in `arena`. They borrow from `given`, which may be NULL,
 * and from the defaults. An error's pointer is "/args/NAME". */
MUST_USE enum status call_match(const struct program *program, const struct inputs *given,
                                struct arena *arena, struct call_arg **out, struct error *err);

/* Makes an operand into a parameter's argument. Bare numbers take its dtype. */
MUST_USE enum status call_convert(const struct parameter *parameter, const struct operand *operand,
                                  struct arena *arena, struct call_arg *out, struct error *err);

/* Returns an argument that lasts as long as both `arena` and the program do. */
struct call_arg call_arg_keep(const struct call_arg *arg, struct arena *arena);

/* The axis of a parameter that has the program's batch symbol, or -1. */
int call_batch_axis(const struct program *program, const struct parameter *parameter);
