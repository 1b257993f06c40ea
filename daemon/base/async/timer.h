/* One-shot timers on the event loop. For the loop thread only. */
#pragma once

#include <stdint.h>

#include "base/async/loop.h"

struct timer {
    void (*fire)(struct timer *timer);
    struct event *event;
};

/* The timer must not move afterwards. */
void timer_init(struct timer *timer, struct loop *loop, void (*fire)(struct timer *timer));
/* Accepts a zeroed timer. */
void timer_free(struct timer *timer);

/* Does nothing if the timer is already set. A delay of 0 fires after the current callback. */
void timer_set(struct timer *timer, uint64_t delay_ns);
void timer_clear(struct timer *timer);
