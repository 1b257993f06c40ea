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
    struct commit *commit;
    size_t item;
    struct writer *earlier, *later;
};

struct commit {
    struct book *book; /* NULL once it is settled. */
    size_t refcount;
    struct arena arena;
    struct disk_write_request order;
    commit_settled_fn *settled;
    void *context;
    struct error error;
    struct wait_list waiters;
    ARRAY(struct writer *) writers; /* For each of the order's items; NULL once overtaken. */
    STAILQ_ENTRY(commit) ready_link;
};

/* A namespace, while it has changes that are not settled or its log is needed. */
struct book {
    struct commit_queue *commit_queue;
    char *namespace;
    struct manifest_log *log;
    size_t change_count;
    struct table writers;        /* By name: the newest `struct writer` of each. */
    STAILQ_HEAD(, commit) ready; /* While there are any, the book is writing or in line to. */
    STAILQ_ENTRY(book) link;
};

struct commit_queue {
    struct engine *engine;
    struct table books;
    STAILQ_HEAD(, book) line;
    size_t writing;
};

struct commit_queue *commit_queue_create(struct engine *engine)
{
    struct commit_queue *commit_queue = NEW(struct commit_queue);
    commit_queue->engine = engine;
    STAILQ_INIT(&commit_queue->line);
    return commit_queue;
}

static void free_book(struct book *book)
{
    assert(book->change_count == 0);
    manifest_log_destroy(book->log);
    table_free(&book->writers);
    free(book->namespace);
    free(book);
}

void commit_queue_destroy(struct commit_queue *commit_queue)
{
    if (!commit_queue)
        return;
    size_t cursor = 0;
    for (struct book *book; (book = table_next(&commit_queue->books, &cursor));)
        free_book(book);
    table_free(&commit_queue->books);
    free(commit_queue);
}

bool commit_queue_is_busy(const struct commit_queue *commit_queue)
{
    return commit_queue->writing > 0;
}

struct commit *commit_begin(struct commit_queue *commit_queue, const char *namespace)
{
    struct book *book = table_find(&commit_queue->books, namespace, strlen(namespace));
    if (!book) {
        book = NEW(struct book);
        *book = (struct book){.commit_queue = commit_queue,
                              .namespace = alloc_string(namespace),
                              .log = manifest_log_create()};
        STAILQ_INIT(&book->ready);
        table_insert(&commit_queue->books, book->namespace, strlen(namespace), book);
    }
    struct commit *commit = NEW(struct commit);
    *commit = (struct commit){
        .book = book, .refcount = 1, .order = {.namespace = book->namespace, .log = book->log}};
    TAILQ_INIT(&commit->waiters);
    book->change_count++;
    return commit;
}

static struct disk_writer_item *item_of(const struct writer *writer)
{
    return &writer->commit->order.items.items[writer->item];
}

/* The table borrows its key from the writer. */
static void make_newest(struct book *book, struct writer *writer)
{
    const char *name = item_of(writer)->name;
    table_insert(&book->writers, name, strlen(name), writer);
}

void commit_add(struct commit *commit, const char *name, struct version *version)
{
    assert(version->state == VERSION_PLANNED);
    *ARRAY_PUSH(&commit->arena, &commit->order.items) = (struct disk_writer_item){
        arena_string(&commit->arena, name), version_ref(version), version->durability};

    struct writer *writer = ARENA_NEW(&commit->arena, struct writer, 1);
    *writer = (struct writer){.commit = commit,
                              .item = commit->writers.count,
                              .earlier = table_remove(&commit->book->writers, name, strlen(name))};
    *ARRAY_PUSH(&commit->arena, &commit->writers) = writer;
    if (writer->earlier)
        writer->earlier->later = writer;
    make_newest(commit->book, writer);
}

void commit_note_idempotency_key(struct commit *commit,
                                 const struct manifest_idempotency_key *record)
{
    commit->order.record = *record;
    commit->order.record.key = arena_string(&commit->arena, record->key);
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
    writer->commit->writers.items[writer->item] = NULL;
}

static void leave_book(struct commit *commit)
{
    struct book *book = commit->book;
    for (size_t i = 0; i < commit->order.items.count; i++) {
        if (commit->writers.items[i])
            unlink_writer(book, commit->writers.items[i]);
        version_release(commit->order.items.items[i].version);
    }
    commit->book = NULL;
    if (--book->change_count > 0)
        return;
    table_free(&book->writers);
    if (!manifest_log_is_needed(book->log))
        free_book(
            table_remove(&book->commit_queue->books, book->namespace, strlen(book->namespace)));
}

/* What a committed change wrote must not be replaced by anything that was accepted before it. */
static void overtake_earlier(struct commit *commit)
{
    for (size_t i = 0; i < commit->writers.count; i++) {
        const struct writer *writer = commit->writers.items[i];
        while (writer && writer->earlier && item_of(writer)->durability != DURABILITY_NONE) {
            item_of(writer->earlier)->durability = DURABILITY_NONE;
            unlink_writer(commit->book, writer->earlier);
        }
    }
}

static void settle_versions(const struct commit *commit, struct store *store, bool committed)
{
    for (size_t i = 0; i < commit->order.items.count; i++) {
        const struct disk_writer_item *item = &commit->order.items.items[i];
        if (committed && item->version->durability == DURABILITY_REMOVING)
            item->version->durability = DURABILITY_NONE;
        version_enter(item->version, committed ? VERSION_READY : VERSION_ABANDONED);
        if (!committed || item->version->absent)
            store_fall_back(store, commit->order.namespace, item->name);
    }
}

static void start_writing(struct commit_queue *commit_queue);

static void on_written(struct disk_write_request *order, const struct error *failure)
{
    struct commit *commit = CONTAINER_OF(order, struct commit, order);
    struct book *book = commit->book;
    struct commit_queue *commit_queue = book->commit_queue;
    if (failure)
        commit->error = *failure;
    else
        overtake_earlier(commit);
    settle_versions(commit, &commit_queue->engine->store, !failure);

    STAILQ_REMOVE_HEAD(&book->ready, ready_link);
    if (!STAILQ_EMPTY(&book->ready))
        STAILQ_INSERT_TAIL(&commit_queue->line, book, link);
    leave_book(commit);
    commit_queue->writing--;
    start_writing(commit_queue);

    wait_list_wake(&commit->waiters);
    if (commit->settled)
        commit->settled(commit->context, failure);
    commit_release(commit);
}

static void start_writing(struct commit_queue *commit_queue)
{
    for (; commit_queue->writing < MAX_WRITING && !STAILQ_EMPTY(&commit_queue->line);
         commit_queue->writing++) {
        struct commit *commit = STAILQ_FIRST(&STAILQ_FIRST(&commit_queue->line)->ready);
        STAILQ_REMOVE_HEAD(&commit_queue->line, link);
        commit->order.done = on_written;
        disk_writer_start(commit_queue->engine, &commit->order);
    }
}

void commit_submit(struct commit *commit, commit_settled_fn *settled, void *context)
{
    struct book *book = commit->book;
    commit->refcount++;
    commit->settled = settled;
    commit->context = context;
    if (STAILQ_EMPTY(&book->ready))
        STAILQ_INSERT_TAIL(&book->commit_queue->line, book, link);
    STAILQ_INSERT_TAIL(&book->ready, commit, ready_link);
    start_writing(book->commit_queue);
}

bool commit_is_settled(const struct commit *commit)
{
    return !commit->book;
}

enum status commit_await(struct commit *commit, struct waiter *waiter, struct error *err)
{
    if (!commit_is_settled(commit)) {
        waiter_join(waiter, &commit->waiters);
        return STATUS_PENDING;
    }
    if (commit->error.status != STATUS_OK)
        *err = commit->error;
    return commit->error.status;
}

void commit_release(struct commit *commit)
{
    if (!commit || --commit->refcount > 0)
        return;
    assert(TAILQ_EMPTY(&commit->waiters));
    if (commit->book)
        leave_book(commit);
    arena_free(&commit->arena);
    free(commit);
}
