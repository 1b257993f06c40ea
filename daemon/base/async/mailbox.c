/* A stack that the reader takes whole, and reverses. A sender writes `newest` and then reads
 * `asleep`, and the reader does the opposite, so at least one of them sees the other. */
#include "base/async/mailbox.h"

#include <stddef.h>

bool mailbox_post(struct mailbox *mailbox, struct letter *letter)
{
    struct letter *newest = mailbox->newest;
    do
        letter->next = newest;
    while (!atomic_compare_exchange_weak(&mailbox->newest, &newest, letter));
    return mailbox->asleep && atomic_exchange(&mailbox->asleep, false);
}

struct letter *mailbox_take(struct mailbox *mailbox)
{
    struct letter *oldest = NULL;
    struct letter *letter = mailbox->newest ? atomic_exchange(&mailbox->newest, NULL) : NULL;
    while (letter) {
        struct letter *older = letter->next;
        letter->next = oldest;
        oldest = letter;
        letter = older;
    }
    return oldest;
}

bool mailbox_check(struct mailbox *mailbox, bool sleepy)
{
    if (mailbox->asleep != sleepy)
        mailbox->asleep = sleepy;
    return mailbox->newest != NULL;
}
