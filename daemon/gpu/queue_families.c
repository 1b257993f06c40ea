/* Prefers a family without graphics, unless it has no timestamps. Linux resets AMD's graphics ring
 * after 10 s, before --hang-timeout, and a long kernel there also freezes the desktop. */
#include "gpu/queue_families.h"

static int score(const struct queue_family *family)
{
    return 2 * family->timestamps + !family->graphics;
}

struct queue_choice queue_families_choose(const struct queue_family *families, size_t count)
{
    struct queue_choice choice = {-1, -1};
    for (size_t i = 0; i < count; i++) {
        const struct queue_family *family = &families[i];
        if (family->compute &&
            (choice.compute < 0 || score(family) > score(&families[choice.compute])))
            choice.compute = (int)i;
        if (family->copies_only && choice.transfer < 0)
            choice.transfer = (int)i;
    }
    return choice;
}
