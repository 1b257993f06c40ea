/* Counts the calls of each program, in a table by the program's address. */
#include "engine/jobs/program_holds.h"

#include <stdlib.h>

#include "base/system/alloc.h"

struct program_hold {
    struct cached *program; /* It has a reference, so that the address is not reused. */
    struct account *payer;
    uint64_t bytes;
    size_t calls;
};

enum { KEY_BYTES = sizeof(struct cached *) };

struct program_hold *program_hold_take(struct job_table *table, struct cached *program,
                                       struct account *account)
{
    struct program_hold *hold = table_find(&table->program_holds, (void *)&program, KEY_BYTES);
    if (!hold) {
        hold = NEW(struct program_hold);
        *hold = (struct program_hold){
            .program = cached_ref(program), .payer = account, .bytes = cached_bytes(program)};
        table_insert(&table->program_holds, (void *)&hold->program, KEY_BYTES, hold);
        table->counts.host_bytes += hold->bytes;
        account->used[RESOURCE_QUEUE_BYTES] += hold->bytes;
    }
    hold->calls++;
    return hold;
}

void program_hold_release(struct job_table *table, struct program_hold *hold)
{
    if (!hold || --hold->calls > 0)
        return;
    table->counts.host_bytes -= hold->bytes;
    hold->payer->used[RESOURCE_QUEUE_BYTES] -= hold->bytes;
    table_remove(&table->program_holds, (void *)&hold->program, KEY_BYTES);
    cached_release(hold->program);
    free(hold);
}
