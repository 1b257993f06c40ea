/* Offloads tasks in the order of a fair queue, and charges each principal for the time taken. */
#include "base/async/task_queue.h"

#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/numeric.h"

enum { MAX_CPU_WIDTH = 16, RESERVED_SLOTS = 3 };

/* What a task is charged until its real time is known. */
#define ESTIMATE_NS (20 * NS_PER_MS)

/* An entry's sequence has its rank in the high bits and its number of arrival in the low bits. */
enum { ARRIVAL_BITS = 44 };

size_t task_queue_cpu_width(void)
{
    return min_u64((uint64_t)sysconf(_SC_NPROCESSORS_ONLN) + 1, MAX_CPU_WIDTH);
}

void task_queue_init(struct task_queue *queue, struct loop *loop, size_t width)
{
    *queue = (struct task_queue){.loop = loop, .width = width};
}

void task_queue_free(struct task_queue *queue)
{
    fair_queue_free(&queue->waiting);
}

static void start_tasks(struct task_queue *queue);

static void run(struct task *offloaded)
{
    struct queued_task *task = CONTAINER_OF(offloaded, struct queued_task, offloaded);
    uint64_t start_ns = clock_ns();
    task->work(task);
    task->took_ns = clock_ns() - start_ns;
}

static void finish(struct task *offloaded)
{
    struct queued_task *task = CONTAINER_OF(offloaded, struct queued_task, offloaded);
    flow_correct(task->flow_entry.flow, (int64_t)task->took_ns - (int64_t)ESTIMATE_NS);
    flow_release(task->flow_entry.flow);
    task->queue->running--;
    start_tasks(task->queue);
    task->done(task);
}

/* Each task holds a reference to its flow, so any reference beyond the waiting tasks is running. */
static bool has_slot(const struct task_queue *queue, const struct flow *flow)
{
    bool has_none_running = flow->refcount == flow->waiting.count;
    return queue->running < queue->width + (has_none_running ? RESERVED_SLOTS : 0);
}

static void start_tasks(struct task_queue *queue)
{
    for (struct flow_entry *entry;
         (entry = fair_queue_first(&queue->waiting)) && has_slot(queue, entry->flow);) {
        struct queued_task *task = CONTAINER_OF(entry, struct queued_task, flow_entry);
        flow_charge(entry->flow, ESTIMATE_NS);
        flow_entry_dequeue(entry);
        queue->running++;
        task->offloaded = (struct task){.work = run, .done = finish};
        loop_offload(queue->loop, &task->offloaded);
    }
}

void task_queue_add(struct task_queue *queue, struct queued_task *task,
                    const struct principal *principal, size_t rank)
{
    task->queue = queue;
    task->flow_entry = (struct flow_entry){
        .flow = flow_ref(&queue->waiting, principal),
        .sequence = (uint64_t)rank << ARRIVAL_BITS | ++queue->arrivals,
    };
    flow_entry_enqueue(&task->flow_entry);
    start_tasks(queue);
}

void task_queue_promote(struct queued_task *task, const struct principal *principal, size_t rank)
{
    const struct flow_entry *entry = &task->flow_entry;
    if (!heap_holds(&entry->node))
        return;
    /* A position is better if it has a lower rank in the same flow, or a shorter flow. */
    struct flow *flow = flow_ref(&task->queue->waiting, principal);
    bool better = flow == entry->flow ? rank < entry->sequence >> ARRIVAL_BITS
                                      : flow->waiting.count + 1 < entry->flow->waiting.count;
    flow_release(flow);
    if (better && task_queue_withdraw(task))
        task_queue_add(task->queue, task, principal, rank);
}

bool task_queue_withdraw(struct queued_task *task)
{
    if (!heap_holds(&task->flow_entry.node))
        return false;
    flow_entry_dequeue(&task->flow_entry);
    flow_release(task->flow_entry.flow);
    return true;
}
