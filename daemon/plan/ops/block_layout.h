/* Packs the values that a user wrote into the memory layout of a kernel's types. An error's pointer
 * is relative to the value. */
#pragma once

#include "base/containers/arena.h"
#include "base/device/interface.h"
#include "plan/ir/op.h"

/* `out` must be zeroed, and have room for the type. */
MUST_USE enum status fields_pack(const struct data_type *type, const struct fields *value,
                                 void *out, struct error *err);

/* Checks `given`, which may be NULL, against a kernel's constants. *out is in order of name, and
 * borrows the names. */
MUST_USE enum status fields_to_constants(const struct interface *interface,
                                         const struct fields *given, struct arena *arena,
                                         struct constant_value **out, struct error *err);

/* Gives the bit 1 << dtype for each dtype among the type's scalars. */
unsigned data_dtypes(const struct data_type *type);
/* Whether the type ends in an array whose length depends on the size of the buffer. */
bool data_is_open(const struct data_type *type);

/* Finds the index of a key among the `known` ones. `what` is for the message: "binding". */
MUST_USE enum status fields_find(const char *what, const char *key, const char *const *known,
                                 size_t count, size_t *out, struct error *err);
