/* Hands out blocks of memory from slabs, and keeps emptied slabs a while for the next request. It
 * belongs to the loop thread, and leaves the driver's slow calls to a worker. */
#pragma once

#include "base/async/loop.h"
#include "base/async/waiter.h"
#include "engine/memory/account.h"
#include "gpu/slab.h"

enum { BLOCK_ALIGNMENT = 256 };
/* The host's memory for one buffer's records, with long names, a ttl and a file. */
enum { BUFFER_HOST_BYTES = 2048 };

struct pool;

/* A zeroed one holds nothing. */
struct block {
    struct extent extent; /* Padded to BLOCK_ALIGNMENT, and never empty. */
    struct pool_slab *owner;
    struct account *account; /* Counts `charge` bytes for it, or is NULL. */
    uint64_t charge;
};

/* A block whose contents are worth keeping, but can be made again. */
struct cached_block {
    struct block block;
    TAILQ_ENTRY(cached_block) link;
};

struct pool_params {
    struct gpu *gpu;
    struct loop *loop;
    enum slab_kind kind;
    uint64_t limit; /* On the slabs' total. */
};

struct pool_usage {
    uint64_t used; /* Less what is offered. */
    uint64_t unpinned, reserved, limit;
};

struct pool *pool_create(const struct pool_params *params);
/* Once every block is back and the loop is drained. Accepts NULL. */
void pool_destroy(struct pool *pool);

/* Refuses, with STATUS_OUT_OF_MEMORY, what even an empty pool could not give: blocks of `total`
 * bytes in all, the largest of them `largest`. `what` starts the message: "this job". */
MUST_USE enum status pool_check(const struct pool *pool, const char *what, uint64_t total,
                                uint64_t largest, struct error *err);

/* Fills an empty block, with uncleared memory; leaves a full one as it is. STATUS_PENDING while a
 * slab is being made, and STATUS_OUT_OF_MEMORY if there is no room as things stand. */
MUST_USE enum status pool_take(struct pool *pool, uint64_t size, struct waiter *waiter,
                               struct block *block, struct error *err);

/* What a buffer of this size counts against a quota. It is at least BUFFER_HOST_BYTES, so that a
 * quota bounds the host's memory too. */
uint64_t block_cost(uint64_t size);
/* Has an account count a full block, and some bytes for it, until it is released. Does nothing if
 * one counts it already. */
void block_charge(struct block *block, struct account *account, uint64_t bytes);

/* Once the device has finished with it. Empties the block; accepts an empty one. */
void block_release(struct block *block);

/* Wakes the waiter when a block is next released. */
void pool_await_release(struct pool *pool, struct waiter *waiter);

/* Until it is withdrawn, the pool may empty the block to make room, the longest offered first. Both
 * accept an empty block. */
void block_unpin(struct cached_block *cached);
void block_pin(struct cached_block *cached);

/* For any thread, though only the loop's sees figures that agree with each other. */
struct pool_usage pool_usage(const struct pool *pool);
/* The bytes that could be taken now, counting those of unpinned blocks. */
uint64_t pool_room(const struct pool *pool);
