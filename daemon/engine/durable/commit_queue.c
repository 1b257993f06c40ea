/* Keeps each namespace's changes in order, and hands them to the scribe in turn. */
#include "engine/durable/commit_queue.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "engine/durable/disk_writer.h"
#include "engine/internal.h"

/* Namespaces that write at once. Each takes a worker, and some must be left for requests. */
enum { MAX_WRITING = 3 };

/* One change's claim on a name. Those on the same name are linked in the order accepted. */
struct writer {
    struct change *change;
    size_t item;
    struct writer *earlier, *later;
};

struct change {
    struct book *book; /* NULL once it is settled. */
    size_t holders;
    struct arena arena;
    struct scribe_order order;
    change_settled_fn *settled;
    void *context;
    struct error error;
    struct wait_list waiters;
    ARRAY(struct writer *) writers; /* For each of the order's items; NULL once overtaken. */
    STAILQ_ENTRY(change) ready_link;
};

/* A namespace, while it has changes that are not settled or its log is needed. */
struct book {
    struct journal *journal;
    char *namespace;
    struct manifest_log *log;
    size_t change_count;
    struct table writers;        /* By name: the newest `struct writer` of each. */
    STAILQ_HEAD(, change) ready; /* While there are any, the book is writing or in line to. */
    STAILQ_ENTRY(book) link;
};

struct journal {
    struct engine *engine;
    struct table books;
    STAILQ_HEAD(, book) line;
    size_t writing;
};

struct journal *journal_create(struct engine *engine)
{
    struct journal *journal = NEW(struct journal);
    journal->engine = engine;
    STAILQ_INIT(&journal->line);
    return journal;
}

static void free_book(struct book *book)
{
    assert(book->change_count == 0);
    manifest_log_destroy(book->log);
    table_free(&book->writers);
    free(book->namespace);
    free(book);
}

void journal_destroy(struct journal *journal)
{
    if (!journal)
        return;
    size_t cursor = 0;
    for (struct book *book; (book = table_next(&journal->books, &cursor));)
        free_book(book);
    table_free(&journal->books);
    free(journal);
}

bool journal_is_busy(const struct journal *journal)
{
    return journal->writing > 0;
}

struct change *change_begin(struct journal *journal, const char *namespace)
{
    struct book *book = table_find(&journal->books, namespace, strlen(namespace));
    if (!book) {
        book = NEW(struct book);
        *book = (struct book){
            .journal = journal, .namespace = alloc_string(namespace), .log = manifest_log_create()};
        STAILQ_INIT(&book->ready);
        table_insert(&journal->books, book->namespace, strlen(namespace), book);
    }
    struct change *change = NEW(struct change);
    *change = (struct change){
        .book = book, .holders = 1, .order = {.namespace = book->namespace, .log = book->log}};
    TAILQ_INIT(&change->waiters);
    book->change_count++;
    return change;
}

static struct scribe_item *item_of(const struct writer *writer)
{
    return &writer->change->order.items.items[writer->item];
}

/* The table borrows its key from the writer. */
static void make_newest(struct book *book, struct writer *writer)
{
    const char *name = item_of(writer)->name;
    table_insert(&book->writers, name, strlen(name), writer);
}

void change_add(struct change *change, const char *name, struct version *version)
{
    assert(version->state == VERSION_PLANNED);
    *ARRAY_PUSH(&change->arena, &change->order.items) = (struct scribe_item){
        arena_string(&change->arena, name), version_hold(version), version->keeping};

    struct writer *writer = ARENA_NEW(&change->arena, struct writer, 1);
    *writer = (struct writer){.change = change,
                              .item = change->writers.count,
                              .earlier = table_remove(&change->book->writers, name, strlen(name))};
    *ARRAY_PUSH(&change->arena, &change->writers) = writer;
    if (writer->earlier)
        writer->earlier->later = writer;
    make_newest(change->book, writer);
}

void change_note_receipt(struct change *change, const struct manifest_receipt *receipt)
{
    change->order.receipt = *receipt;
    change->order.receipt.key = arena_string(&change->arena, receipt->key);
}

static void unlink_writer(struct book *book, struct writer *writer)
{
    const char *name = item_of(writer)->name;
    if (writer->earlier)
        writer->earlier->later = writer->later;
    if (writer->later) {
        writer->later->earlier = writer->earlier;
    } else {
        table_remove(&book->writers, name, strlen(name));
        if (writer->earlier)
            make_newest(book, writer->earlier);
    }
    writer->change->writers.items[writer->item] = NULL;
}

static void leave_book(struct change *change)
{
    struct book *book = change->book;
    for (size_t i = 0; i < change->order.items.count; i++) {
        if (change->writers.items[i])
            unlink_writer(book, change->writers.items[i]);
        version_release(change->order.items.items[i].version);
    }
    change->book = NULL;
    if (--book->change_count > 0)
        return;
    table_free(&book->writers);
    if (!manifest_log_is_needed(book->log))
        free_book(table_remove(&book->journal->books, book->namespace, strlen(book->namespace)));
}

/* What a committed change wrote must not be replaced by anything that was accepted before it. */
static void overtake_earlier(struct change *change)
{
    for (size_t i = 0; i < change->writers.count; i++) {
        const struct writer *writer = change->writers.items[i];
        while (writer && writer->earlier && item_of(writer)->keeping != KEEP_NOTHING) {
            item_of(writer->earlier)->keeping = KEEP_NOTHING;
            unlink_writer(change->book, writer->earlier);
        }
    }
}

static void settle_versions(const struct change *change, struct store *store, bool committed)
{
    for (size_t i = 0; i < change->order.items.count; i++) {
        const struct scribe_item *item = &change->order.items.items[i];
        if (committed && item->version->keeping == KEEP_OFF_DISK)
            item->version->keeping = KEEP_NOTHING;
        version_enter(item->version, committed ? VERSION_READY : VERSION_ABANDONED);
        if (!committed || item->version->absent)
            store_fall_back(store, change->order.namespace, item->name);
    }
}

static void start_writing(struct journal *journal);

static void on_written(struct scribe_order *order, const struct error *failure)
{
    struct change *change = CONTAINER_OF(order, struct change, order);
    struct book *book = change->book;
    struct journal *journal = book->journal;
    if (failure)
        change->error = *failure;
    else
        overtake_earlier(change);
    settle_versions(change, &journal->engine->store, !failure);

    STAILQ_REMOVE_HEAD(&book->ready, ready_link);
    if (!STAILQ_EMPTY(&book->ready))
        STAILQ_INSERT_TAIL(&journal->line, book, link);
    leave_book(change);
    journal->writing--;
    start_writing(journal);

    wait_list_wake(&change->waiters);
    if (change->settled)
        change->settled(change->context, failure);
    change_release(change);
}

static void start_writing(struct journal *journal)
{
    for (; journal->writing < MAX_WRITING && !STAILQ_EMPTY(&journal->line); journal->writing++) {
        struct change *change = STAILQ_FIRST(&STAILQ_FIRST(&journal->line)->ready);
        STAILQ_REMOVE_HEAD(&journal->line, link);
        change->order.done = on_written;
        scribe_start(journal->engine, &change->order);
    }
}

void change_submit(struct change *change, change_settled_fn *settled, void *context)
{
    struct book *book = change->book;
    change->holders++;
    change->settled = settled;
    change->context = context;
    if (STAILQ_EMPTY(&book->ready))
        STAILQ_INSERT_TAIL(&book->journal->line, book, link);
    STAILQ_INSERT_TAIL(&book->ready, change, ready_link);
    start_writing(book->journal);
}

bool change_is_settled(const struct change *change)
{
    return !change->book;
}

enum status change_await(struct change *change, struct waiter *waiter, struct error *err)
{
    if (!change_is_settled(change)) {
        waiter_join(waiter, &change->waiters);
        return STATUS_PENDING;
    }
    if (change->error.status != STATUS_OK)
        *err = change->error;
    return change->error.status;
}

void change_release(struct change *change)
{
    if (!change || --change->holders > 0)
        return;
    assert(TAILQ_EMPTY(&change->waiters));
    if (change->book)
        leave_book(change);
    arena_free(&change->arena);
    free(change);
}
