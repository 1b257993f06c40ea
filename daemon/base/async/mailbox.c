/* The mailbox is a stack that the reader takes whole and reverses. A sender writes `newest` and
 * then reads `asleep`, and the reader does the opposite, so at least one of them sees the other. */
#include "base/async/mailbox.h"

#include <stddef.h>

bool mailbox_post(struct mailbox *mailbox, struct message *message)
{
    struct message *newest = mailbox->newest;
    do
        message->next = newest;
    while (!atomic_compare_exchange_weak(&mailbox->newest, &newest, message));
    return mailbox->asleep && atomic_exchange(&mailbox->asleep, false);
}

struct message *mailbox_take(struct mailbox *mailbox)
{
    struct message *oldest = NULL;
    struct message *message = mailbox->newest ? atomic_exchange(&mailbox->newest, NULL) : NULL;
    while (message) {
        struct message *older = message->next;
        message->next = oldest;
        oldest = message;
        message = older;
    }
    return oldest;
}

bool mailbox_check(struct mailbox *mailbox, bool will_sleep)
{
    if (mailbox->asleep != will_sleep)
        mailbox->asleep = will_sleep;
    return mailbox->newest != NULL;
}
