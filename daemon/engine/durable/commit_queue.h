/* Changes to durable buffers, on their way to the disk.
 *
 * A change is the versions that one request or job gives to names. They stay planned until it is
 * committed, so nothing can read what a crash would take back, and if the disk refuses them the
 * names fall back to what they were. A namespace commits one change at a time, in the order that
 * they are ready; where a later one overtakes an earlier, the earlier leaves its names alone. */
#pragma once

#include "engine/buffers/store.h"
#include "engine/durable/disk_writer.h"

struct commit_queue;
struct commit;

struct commit_queue *commit_queue_create(struct store *store, const struct disk_writer_env *disk);
/* Once every change is settled or released. Accepts NULL. */
void commit_queue_destroy(struct commit_queue *queue);
/* Whether any change has been submitted and is not yet settled. */
bool commit_queue_is_busy(const struct commit_queue *queue);

/* Call it as the request is accepted, since that sets the order. The caller holds the change. */
struct commit *commit_begin(struct commit_queue *queue, const char *namespace);
/* Each of its planned versions, durable or not, once the store has it. Strings are copied. */
void commit_add(struct commit *commit, const char *name, struct version *version);
void commit_note_idempotency_key(struct commit *commit, const char *key, const uint64_t digest[2]);

/* Once the device has all of the contents. The change goes on even if it is released. It is settled
 * in a later turn of the loop: its versions become ready or abandoned, and then `settled`, unless
 * it is NULL, is called with the failure or with NULL. */
typedef void commit_settled_fn(void *context, const struct error *failure);
void commit_submit(struct commit *commit, commit_settled_fn *settled, void *context);

bool commit_is_settled(const struct commit *commit);
/* STATUS_PENDING until it is. */
MUST_USE enum status commit_await(struct commit *commit, struct waiter *waiter, struct error *err);

/* The versions of one that was never submitted are the caller's to settle. Accepts NULL. */
void commit_release(struct commit *commit);
