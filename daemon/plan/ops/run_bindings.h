/* What a `run` op binds to each of its kernel's variables. */
#pragma once

#include "plan/ops/checker.h"

/* Fills `out` with the op's argument for each of the kernel's bindings. A binding that the kernel
 * does not use may get NULL. Sets the error's pointer. */
MUST_USE enum status binding_match(const struct run_op *op, const struct interface *interface,
                                   const struct argument **out, struct error *err);

/* Checks the argument against the binding, and gives its value. */
MUST_USE enum status binding_read(struct checker *checker, const struct binding *binding,
                                  const struct argument *argument, struct node **out,
                                  struct error *err);

/* The name that the op gives a new value through this binding, or NULL. */
const char *binding_target(const struct binding *binding, const struct argument *argument);

/* Points an error at one of the op's arguments, and returns its status. */
MUST_USE enum status binding_blame(const struct run_op *op, const struct argument *argument,
                                   struct error *err);
