/* Describes the device that a user's kernel is built for. */
#pragma once

#include "base/device/caps.h"
#include "base/device/interface.h"

/* Limits on the types of a kernel's bindings and push constants, so that it is safe to walk them
 * recursively. A struct counts as often as it is used. */
enum { MAX_TYPE_DEPTH = 64, MAX_TYPE_PARTS = 65536 };

struct target {
    const char *identity; /* Selects the device. */
    struct user_caps user;
    uint32_t shared_bytes, push_bytes;
    bool subgroups;  /* FEATURE_SUBGROUPS, which the self-test may have turned off. */
    bool cuts_loops; /* The driver ends long loops early, so kernels must check theirs. */
};

/* Borrows from `caps`. */
struct target target_of(const struct caps *caps);

static inline bool target_allows(const struct target *target, enum ability ability)
{
    return target->user.abilities >> ability & 1;
}

/* Fails with STATUS_UNSUPPORTED, naming the limit. */
MUST_USE enum status target_check(const struct target *target, const struct interface *interface,
                                  struct error *err);
