/* The commands of executions that keep coming again, recorded for the device. Commands hold
 * addresses and scalars, so a replay suits only an execution that has the same ones. The pool gives
 * a repeated job the same blocks, and buffers that are changed in place keep theirs. For the loop
 * thread. */
#pragma once

#include <sys/queue.h>

#include "base/containers/arena.h"
#include "base/containers/table.h"
#include "gpu/command.h"

/* A longer job is left to be recorded as it goes, while its first slices run. */
enum { REPLAY_MAX_DISPATCHES = 8192 };

struct command_list {
    struct command *items;
    size_t count;
};

/* What one slice is made from. */
struct replay_part {
    struct command_list commands;
    struct command replay; /* Has the recording of those, which the part owns. */
    uint64_t cost_ns, dispatches;
    size_t steps_reached;
    double progress;
    bool has_user_kernel;
};

struct replay {
    struct arena arena; /* Holds all that this points to. */
    ARRAY(struct replay_part) parts;
    const void *spilled_params;

    /* The rest is private to the cache. */
    size_t refcount;
    struct hashed_key key;
    uint64_t dispatches;
    TAILQ_ENTRY(replay) link;
};

struct replay_cache;

struct replay_cache *replay_cache_create(void);
/* Call this before the device's queue is destroyed. */
void replay_cache_destroy(struct replay_cache *cache);

/* Returns a reference to the replay with this key, or NULL if the key has not been seen lately. The
 * second time that it is seen, the replay has no parts, and the caller must fill it in. */
struct replay *replay_cache_obtain(struct replay_cache *cache, struct hashed_key key,
                                   uint64_t dispatches);
/* The device must have finished with it. Accepts NULL. */
void replay_release(struct replay *replay);

/* How many executions have found their commands already recorded. */
uint64_t replay_cache_hits(const struct replay_cache *cache);
