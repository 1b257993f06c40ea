/* Letters from any thread to one reader. It takes no lock, and tells a sender whether the reader
 * needs waking, so that a reader which polls costs its senders no system call. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct message {
    struct message *next;
};

/* A zeroed one is empty, and its reader is awake. */
struct mailbox {
    _Atomic(struct message *) newest;
    atomic_bool asleep;
};

/* From any thread. True if the caller must now wake the reader. */
bool mailbox_post(struct mailbox *mailbox, struct message *message);

/* The rest are for the reader. All the letters, oldest first, or NULL. */
struct message *mailbox_take(struct mailbox *mailbox);

/* Says whether the reader is about to sleep or to poll, and returns true if there are letters. If
 * there are none it may sleep, and will be woken for the next; now and then it is woken for none.
 */
bool mailbox_check(struct mailbox *mailbox, bool sleepy);
