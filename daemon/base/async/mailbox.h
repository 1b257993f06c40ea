/* A lock-free queue of messages from any thread to one reader. It tells a sender whether the reader
 * needs waking, so posting to a reader that polls takes no system call. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct message {
    struct message *next;
};

/* A zeroed mailbox is empty, and its reader is awake. */
struct mailbox {
    _Atomic(struct message *) newest;
    atomic_bool asleep;
};

/* Posts from any thread. Returns true if the caller must now wake the reader. */
bool mailbox_post(struct mailbox *mailbox, struct message *message);

/* For the reader: takes all the messages, oldest first. Returns NULL if there are none. */
struct message *mailbox_take(struct mailbox *mailbox);

/* For the reader: declares whether it is about to sleep, and returns true if there are messages. If
 * there are none it may sleep, and the next post will wake it. A wake may be spurious. */
bool mailbox_check(struct mailbox *mailbox, bool will_sleep);
