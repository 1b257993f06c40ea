/* Commands whose first operand chooses what they do. */
#include "cli/core/actions.h"

#include <assert.h>

enum { MAX_ACTIONS = 8 };

enum outcome actions_run(struct cli *cli, const struct action *actions, size_t count)
{
    const struct args *args = &cli->args;
    const char *words[MAX_ACTIONS] = {0};
    assert(count <= MAX_ACTIONS);
    for (size_t i = 0; i < count; i++)
        words[i] = actions[i].word;
    size_t index = 0;
    STEP(args_choose(args, "action", args->operands[0], words, count, &index));

    const struct action *action = &actions[index];
    const char *command = commands[args->command].word;
    int given = args->operand_count - 1;
    if (given < action->fewest || given > action->most)
        return args_misused(args, "%s %s takes %s", command, action->word, action->operands);
    for (enum option_id id = action->options_end; id < OPTION_COUNT; id++)
        if (options[id].command == args->command && args->values[id])
            return args_misused(args, "%s %s takes no --%s", command, action->word,
                                options[id].name);
    return action->run(cli);
}
