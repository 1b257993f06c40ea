/* Lays the values that a user wrote out where a kernel's types put them. An error's pointer is
 * relative to the value. */
#pragma once

#include "base/containers/arena.h"
#include "base/device/interface.h"
#include "plan/ir/op.h"

/* `out` is zeroed, and has room for the type. */
MUST_USE enum status fields_pack(const struct data_type *type, const struct fields *value,
                                 void *out, struct error *err);

/* Checks `given`, which may be NULL, against a kernel's constants. *out is in order of name, and
 * borrows the names. */
MUST_USE enum status fields_to_constants(const struct interface *interface,
                                         const struct fields *given, struct arena *arena,
                                         struct constant_value **out, struct error *err);

/* A bit for each dtype among its scalars. */
unsigned data_dtypes(const struct data_type *type);
/* Whether it ends in an array whose length the buffer decides. */
bool data_is_open(const struct data_type *type);

/* Refuses a key that is none of the `known` ones, which `what` names: "binding". */
MUST_USE enum status fields_find(const char *what, const char *key, const char *const *known,
                                 size_t count, size_t *out, struct error *err);
