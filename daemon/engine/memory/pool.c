/* Small blocks share slabs. A large one has a slab to itself, so that a small block that lives long
 * cannot pin gigabytes. */
#include "engine/memory/pool.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/async/timer.h"
#include "base/containers/free_list.h"
#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/numeric.h"

#define SHARED_SLAB_MAX (256 * MIB)
#define SHARED_SLABS_PER_LIMIT 32
/* An empty slab goes back to the driver after this long, or up to twice that. */
#define KEEP_NS (5 * NS_PER_SECOND)
/* After the driver refuses a slab, its word is taken for this long. */
#define REFUSAL_NS (100 * NS_PER_MS)

LIST_HEAD(slab_list, pool_slab);

struct pool_slab {
    struct pool *pool;
    struct slab *slab;
    struct free_list spans;
    uint64_t used;
    bool shared;
    bool stale; /* Empty since the last trim. */
    LIST_ENTRY(pool_slab) link;
};

/* One trip to the driver: frees some slabs, then makes one unless `size` is 0. */
struct errand {
    struct task task;
    bool under_way;
    struct slab_list doomed;
    uint64_t size;
    bool shared;
    struct slab *made;
    struct wait_list waiters;
};

struct pool {
    struct pool_params params;
    uint64_t shared_slab_size;
    _Atomic uint64_t used; /* Those on offer included. */
    _Atomic uint64_t offered;
    _Atomic uint64_t reserved;
    TAILQ_HEAD(, spare_block) offers;
    struct slab_list slabs;
    struct errand errand;
    struct wait_list released;
    struct timer trim_timer;
    uint64_t refused_size;
    uint64_t refused_until_ns;
};

static void destroy_slabs(struct pool *pool, struct slab_list *slabs)
{
    for (struct pool_slab *home = LIST_FIRST(slabs), *next; home; home = next) {
        next = LIST_NEXT(home, link);
        assert(home->used == 0);
        slab_destroy(pool->params.gpu, home->slab);
        free_list_free(&home->spans);
        free(home);
    }
    LIST_INIT(slabs);
}

static void doom_empty_slabs(struct pool *pool, bool only_stale)
{
    for (struct pool_slab *home = LIST_FIRST(&pool->slabs), *next; home; home = next) {
        next = LIST_NEXT(home, link);
        if (home->used == 0 && (home->stale || !only_stale)) {
            pool->reserved -= home->slab->size;
            LIST_REMOVE(home, link);
            LIST_INSERT_HEAD(&pool->errand.doomed, home, link);
        }
    }
}

static void run_errand(struct task *task)
{
    struct pool *pool = CONTAINER_OF(task, struct pool, errand.task);
    struct errand *errand = &pool->errand;
    destroy_slabs(pool, &errand->doomed);

    struct error ignored;
    if (errand->size == 0 || slab_create(pool->params.gpu, pool->params.kind, errand->size,
                                         &errand->made, &ignored) != STATUS_OK)
        errand->made = NULL;
}

static void start_errand(struct pool *pool, uint64_t size, bool shared)
{
    pool->errand.under_way = true;
    pool->errand.size = size;
    pool->errand.shared = shared;
    loop_offload(pool->params.loop, &pool->errand.task);
}

static void add_slab(struct pool *pool, struct slab *slab, bool shared)
{
    struct pool_slab *home = NEW(struct pool_slab);
    *home = (struct pool_slab){.pool = pool, .slab = slab, .shared = shared};
    free_list_give(&home->spans, 0, slab->size);
    LIST_INSERT_HEAD(&pool->slabs, home, link);
    pool->reserved += slab->size;
    timer_set(&pool->trim_timer, KEEP_NS);
}

static void finish_errand(struct task *task)
{
    struct pool *pool = CONTAINER_OF(task, struct pool, errand.task);
    struct errand *errand = &pool->errand;
    errand->under_way = false;
    if (errand->made) {
        add_slab(pool, errand->made, errand->shared);
    } else if (errand->size > 0) {
        doom_empty_slabs(pool, false);
        if (!LIST_EMPTY(&errand->doomed)) {
            start_errand(pool, errand->size, errand->shared);
            return;
        }
        pool->refused_size = errand->size;
        pool->refused_until_ns = clock_ns() + REFUSAL_NS;
    }
    wait_list_wake(&errand->waiters);
}

static void trim(struct timer *timer)
{
    struct pool *pool = CONTAINER_OF(timer, struct pool, trim_timer);
    if (!pool->errand.under_way) {
        doom_empty_slabs(pool, true);
        if (!LIST_EMPTY(&pool->errand.doomed))
            start_errand(pool, 0, false);
    }

    /* One shared slab stays, so that a small job never waits for the driver. */
    bool spared = false;
    struct pool_slab *home = NULL;
    LIST_FOREACH (home, &pool->slabs, link) {
        home->stale = home->used == 0 && (spared || !home->shared);
        spared |= home->shared;
        if (home->stale)
            timer_set(timer, KEEP_NS);
    }
}

struct pool *pool_create(const struct pool_params *params)
{
    struct pool *pool = NEW(struct pool);
    pool->params = *params;
    pool->shared_slab_size =
        round_up(min_u64(params->limit / SHARED_SLABS_PER_LIMIT, SHARED_SLAB_MAX), BLOCK_ALIGNMENT);
    pool->errand.task = (struct task){.work = run_errand, .done = finish_errand};
    TAILQ_INIT(&pool->errand.waiters);
    TAILQ_INIT(&pool->released);
    TAILQ_INIT(&pool->offers);
    timer_init(&pool->trim_timer, params->loop, trim);
    return pool;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    assert(!pool->errand.under_way);
    timer_free(&pool->trim_timer);
    destroy_slabs(pool, &pool->slabs);
    free(pool);
}

enum status pool_check(const struct pool *pool, const char *what, uint64_t total, uint64_t largest,
                       struct error *err)
{
    uint64_t max_block = gpu_caps(pool->params.gpu)->max_buffer_bytes;
    if (largest > max_block)
        return error_set(err, STATUS_OUT_OF_MEMORY,
                         "%s needs %s (%" PRIu64 " bytes) in one piece, and this device's "
                         "max_buffer_bytes is %" PRIu64 " (%s); split it into smaller parts",
                         what, size_text(largest).chars, largest, max_block,
                         size_text(max_block).chars);
    if (total > pool->params.limit)
        return error_set(err, STATUS_OUT_OF_MEMORY,
                         "%s needs %s (%" PRIu64 " bytes), and the memory limit is %s (%" PRIu64
                         " bytes); split it into smaller parts, or raise --memory-limit",
                         what, size_text(total).chars, total, size_text(pool->params.limit).chars,
                         pool->params.limit);
    return STATUS_OK;
}

static bool is_small(const struct pool *pool, uint64_t size)
{
    return size <= pool->shared_slab_size / 2;
}

/* What an unshared slab has over is lost to others, so a loose fit will do only while there is
 * plenty of room. */
static bool fits_well(const struct pool *pool, const struct pool_slab *home, uint64_t size)
{
    bool plenty = pool->used + home->slab->size <= pool->params.limit / 8;
    return size >= (plenty ? home->slab->size / 4 * 3 : home->slab->size);
}

static bool take_from_slabs(struct pool *pool, uint64_t size, struct block *block)
{
    struct pool_slab *home = NULL;
    LIST_FOREACH (home, &pool->slabs, link) {
        bool suits = home->shared || (home->used == 0 && fits_well(pool, home, size));
        uint64_t offset = 0;
        if (suits && home->slab->size - home->used >= size &&
            free_list_take(&home->spans, size, &offset)) {
            home->used += size;
            home->stale = false;
            pool->used += size;
            *block = (struct block){.extent = {home->slab, offset, size}, .home = home};
            return true;
        }
    }
    return false;
}

static uint64_t room_once_trimmed(const struct pool *pool)
{
    uint64_t room = pool->params.limit;
    const struct pool_slab *home = NULL;
    LIST_FOREACH (home, &pool->slabs, link)
        room -= home->used > 0 ? home->slab->size : 0;
    return room;
}

static enum status grow(struct pool *pool, uint64_t size, struct error *err)
{
    const char *memory = pool->params.kind == SLAB_HOST ? "staging memory" : "device memory";
    uint64_t room = room_once_trimmed(pool);
    if (size > room)
        return error_set(err, STATUS_OUT_OF_MEMORY,
                         "no room for %s more: %s of %s is in use, and the limit is %s; free some "
                         "buffers, or raise --memory-limit",
                         size_text(size).chars, size_text(pool->used).chars, memory,
                         size_text(pool->params.limit).chars);

    bool shared = is_small(pool, size);
    uint64_t slab_size = shared ? min_u64(pool->shared_slab_size, room) : size;
    if (clock_ns() < pool->refused_until_ns) {
        if (size >= pool->refused_size)
            return error_set(err, STATUS_OUT_OF_MEMORY,
                             "the driver refused %s more of %s, with %s in use here; free some "
                             "buffers, or stop other programs that use the device",
                             size_text(size).chars, memory, size_text(pool->used).chars);
        slab_size = size;
    }
    if (pool->reserved + slab_size > pool->params.limit)
        doom_empty_slabs(pool, false);
    start_errand(pool, slab_size, shared);
    return STATUS_OK;
}

enum status pool_take(struct pool *pool, uint64_t size, struct waiter *waiter, struct block *block,
                      struct error *err)
{
    size = round_up(max_u64(size, 1), BLOCK_ALIGNMENT);
    while (!block->home && !take_from_slabs(pool, size, block)) {
        enum status status = pool->errand.under_way ? STATUS_OK : grow(pool, size, err);
        if (status == STATUS_OK) {
            waiter_join(waiter, &pool->errand.waiters);
            return STATUS_PENDING;
        }
        struct spare_block *spare = TAILQ_FIRST(&pool->offers);
        if (!spare || pool->used - pool->offered + size > pool->params.limit)
            return status;
        block_withdraw(spare);
        block_release(&spare->block);
        pool->refused_until_ns = 0; /* The driver may yet agree, if that emptied a slab. */
    }
    return STATUS_OK;
}

void block_offer(struct spare_block *spare)
{
    if (!spare->block.home)
        return;
    struct pool *pool = spare->block.home->pool;
    TAILQ_INSERT_TAIL(&pool->offers, spare, link);
    pool->offered += spare->block.extent.size;
}

void block_withdraw(struct spare_block *spare)
{
    if (!spare->block.home)
        return;
    struct pool *pool = spare->block.home->pool;
    TAILQ_REMOVE(&pool->offers, spare, link);
    pool->offered -= spare->block.extent.size;
}

uint64_t block_cost(uint64_t size)
{
    return max_u64(round_up(size, BLOCK_ALIGNMENT), BUFFER_HOST_BYTES);
}

void block_charge(struct block *block, struct account *account, uint64_t bytes)
{
    if (block->account || bytes == 0)
        return;
    block->account = account;
    block->charge = bytes;
    account->memory += bytes;
    account->used[RESOURCE_BUFFERS]++;
}

void block_release(struct block *block)
{
    struct pool_slab *home = block->home;
    if (!home)
        return;
    free_list_give(&home->spans, block->extent.offset, block->extent.size);
    home->used -= block->extent.size;
    home->pool->used -= block->extent.size;
    if (home->used == 0)
        timer_set(&home->pool->trim_timer, KEEP_NS);
    if (block->account) {
        block->account->memory -= block->charge;
        block->account->used[RESOURCE_BUFFERS]--;
        wait_list_wake(&block->account->refunds);
    }
    *block = (struct block){0};
    wait_list_wake(&home->pool->released);
}

void pool_await_release(struct pool *pool, struct waiter *waiter)
{
    waiter_join(waiter, &pool->released);
}

struct pool_usage pool_usage(const struct pool *pool)
{
    uint64_t used = pool->used, offered = pool->offered;
    return (struct pool_usage){used - min_u64(used, offered), offered, pool->reserved,
                               pool->params.limit};
}
