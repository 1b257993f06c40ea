/* Changes to durable buffers, on their way to the disk.
 *
 * A change is the versions that one request or job gives to names. They stay planned until it is
 * committed, so nothing can read what a crash would take back, and if the disk refuses them the
 * names fall back to what they were. A namespace commits one change at a time, in the order that
 * they are ready; where a later one overtakes an earlier, the earlier leaves its names alone. */
#pragma once

#include "engine/buffers/version.h"
#include "state/manifest.h"

struct journal;
struct change;

struct journal *journal_create(struct engine *engine);
/* Once every change is settled or released. Accepts NULL. */
void journal_destroy(struct journal *journal);
/* Whether any change has been submitted and is not yet settled. */
bool journal_is_busy(const struct journal *journal);

/* Call it as the request is accepted, since that sets the order. The caller holds the change. */
struct change *change_begin(struct journal *journal, const char *namespace);
/* Each of its planned versions, durable or not, once the store has it. Strings are copied. */
void change_add(struct change *change, const char *name, struct version *version);
void change_note_receipt(struct change *change, const struct manifest_receipt *receipt);

/* Once the device has all of the contents. The change goes on even if it is released. It is settled
 * in a later turn of the loop: its versions become ready or abandoned, and then `settled`, unless
 * it is NULL, is called with the failure or with NULL. */
typedef void change_settled_fn(void *context, const struct error *failure);
void change_submit(struct change *change, change_settled_fn *settled, void *context);

bool change_is_settled(const struct change *change);
/* STATUS_PENDING until it is. */
MUST_USE enum status change_await(struct change *change, struct waiter *waiter, struct error *err);

/* The versions of one that was never submitted are the caller's to settle. Accepts NULL. */
void change_release(struct change *change);
