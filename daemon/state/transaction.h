/* A change to a namespace's durable buffers, which a crash leaves whole or absent. Only one may be
 * under way in a namespace, and on one thread at a time. Strings are borrowed. */
#pragma once

#include "proto/tensor/shape.h"
#include "state/manifest_log.h"

struct transaction;

/* These four do no I/O. The log is the namespace's, and is borrowed too. */
struct transaction *transaction_create(const char *state_dir, const char *namespace,
                                       struct manifest_log *log);
/* All of the elements must be written before the next of these calls. */
void transaction_put(struct transaction *transaction, const char *name,
                     const struct array_type *type, uint64_t ttl_ns);
void transaction_remove(struct transaction *transaction, const char *name);
/* Passes over one whose key is NULL. */
void transaction_add_idempotency_key(struct transaction *transaction,
                                     struct manifest_idempotency_key request);

/* The rest block. A full disk is STATUS_OUT_OF_MEMORY. This takes the next elements of the buffer
 * that was put last; call it once even if there are none. */
MUST_USE enum status transaction_write(struct transaction *transaction, const void *bytes,
                                       size_t size, struct error *err);
MUST_USE enum status transaction_commit(struct transaction *transaction, struct error *err);
/* Frees it, and undoes what was not committed. */
void transaction_end(struct transaction *transaction);
