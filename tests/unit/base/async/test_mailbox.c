/* Messages arrive in order, and a sleeping reader is always woken. */
#include <pthread.h>
#include <semaphore.h>

#include "base/async/mailbox.h"
#include "base/system/alloc.h"
#include "unit.h"

enum { SENDERS = 3, NOTES = 5000, PATIENCE_SECONDS = 60 };

struct note {
    struct message message;
    struct sender *sender;
};

struct sender {
    pthread_t thread;
    struct note notes[NOTES];
    size_t received;
};

static struct mailbox shared;
static sem_t bell;

TEST(only_a_sleeping_reader_is_woken_and_only_once)
{
    static struct mailbox mailbox;
    struct message posted[4];
    assert_false(mailbox_post(&mailbox, &posted[0]));
    assert_ptr_equal(mailbox_take(&mailbox), &posted[0]);

    assert_false(mailbox_check(&mailbox, true));
    assert_true(mailbox_post(&mailbox, &posted[1]));
    assert_false(mailbox_post(&mailbox, &posted[2]));

    assert_true(mailbox_check(&mailbox, true));
    assert_true(mailbox_check(&mailbox, false));
    assert_false(mailbox_post(&mailbox, &posted[3]));
}

static void *send_notes(void *context)
{
    struct sender *sender = context;
    for (size_t i = 0; i < NOTES; i++) {
        sender->notes[i].sender = sender;
        if (mailbox_post(&shared, &sender->notes[i].message))
            sem_post(&bell);
    }
    return NULL;
}

TEST(each_senders_messages_all_come_in_order)
{
    static struct sender senders[SENDERS];
    const struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_SECONDS};
    sem_init(&bell, 0, 0);
    for (size_t i = 0; i < SENDERS; i++)
        assert_int_equal(pthread_create(&senders[i].thread, NULL, send_notes, &senders[i]), 0);

    for (int count = 0; count < SENDERS * NOTES;) {
        if (!mailbox_check(&shared, true))
            assert_int_equal(sem_timedwait(&bell, &deadline), 0);
        for (struct message *message = mailbox_take(&shared); message; message = message->next) {
            struct note *note = CONTAINER_OF(message, struct note, message);
            assert_ptr_equal(note, &note->sender->notes[note->sender->received++]);
            count++;
        }
    }
    for (size_t i = 0; i < SENDERS; i++)
        pthread_join(senders[i].thread, NULL);
    sem_destroy(&bell);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_sleeping_reader_is_woken_and_only_once),
        cmocka_unit_test(each_senders_messages_all_come_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
