/* Chooses the queue families that work is sent to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct queue_family {
    bool graphics, compute;
    bool copies_only;
    bool timestamps;
};

/* Indices into the device's families; -1 for none. */
struct queue_choice {
    int compute, transfer;
};

struct queue_choice queue_families_choose(const struct queue_family *families, size_t count);
