/* The command line, split up by the table in commands.def. */
#include "cli/core/args.h"

#include <limits.h>
#include <string.h>

#include "cli/io/terminal.h"
#include "proto/text/name.h"

const struct command commands[COMMAND_COUNT] = {
#define COMMAND(id, word, operands, fewest, most, summary, more)                                   \
    [COMMAND_##id] = {#word, operands, summary, more, fewest, most},
#define OPTION(command, id, name, letter, value, help)
#include "cli/core/commands.def"
#undef COMMAND
#undef OPTION
};

const struct option options[OPTION_COUNT] = {
#define COMMAND(id, word, operands, fewest, most, summary, more)
#define OPTION(command, id, name, letter, value, help)                                             \
    {COMMAND_##command, letter, name, value, help},
#include "cli/core/commands.def"
#undef COMMAND
#undef OPTION
};

enum outcome args_misused(const struct args *args, const char *format, ...)
{
    terminal_print(stderr, "gpuctl: ");
    va_list list;
    va_start(list, format);
    terminal_vline(stderr, format, list);
    va_end(list);
    if (args->command == COMMAND_GLOBAL)
        terminal_line(stderr, "Try 'gpuctl --help'.");
    else
        terminal_line(stderr, "Try 'gpuctl %s --help'.", commands[args->command].word);
    return OUTCOME_MISUSED;
}

enum outcome args_choose(const struct args *args, const char *what, const char *word,
                         const char *const *known, size_t count, size_t *out)
{
    for (*out = 0; *out < count; ++*out)
        if (strcmp(word, known[*out]) == 0)
            return OUTCOME_DONE;
    const char *similar = name_similar(word, known, count);
    if (similar)
        return args_misused(args, "unknown %s '%s'; the nearest is '%s'", what, word, similar);
    return args_misused(args, "unknown %s '%s'; the %ss are: %s", what, word, what,
                        name_list(known, count).chars);
}

static enum outcome take_command(struct args *args, const char *word)
{
    enum { FIRST = COMMAND_GLOBAL + 1 };
    const char *known[COMMAND_COUNT - FIRST];
    for (size_t i = 0; i < COUNT_OF(known); i++)
        known[i] = commands[FIRST + i].word;
    size_t index = 0;
    STEP(args_choose(args, "command", word, known, COUNT_OF(known), &index));
    args->command = (enum command_id)(FIRST + index);
    return OUTCOME_DONE;
}

static bool is_spelled(const struct option *option, const char *word)
{
    if (word[1] != '-')
        return word[1] == option->letter && word[2] == '\0';
    size_t length = strcspn(word + 2, "=");
    return strlen(option->name) == length && strncmp(word + 2, option->name, length) == 0;
}

static enum outcome find_option(const struct args *args, const char *word, enum option_id *out)
{
    const char *known[OPTION_COUNT];
    size_t count = 0;
    bool is_another_commands = false;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option *option = &options[id];
        if (option->command != COMMAND_GLOBAL && option->command != args->command) {
            is_another_commands |= is_spelled(option, word);
        } else if (is_spelled(option, word)) {
            *out = id;
            return OUTCOME_DONE;
        } else {
            known[count++] = option->name;
        }
    }
    int length = (int)strcspn(word, "=");
    if (is_another_commands && args->command == COMMAND_GLOBAL)
        return args_misused(args, "%.*s goes after its command", length, word);
    char name[64];
    snprintf(name, sizeof name, "%.*s", length, word);
    const char *similar = name_similar(name + strspn(name, "-"), known, count);
    if (similar)
        return args_misused(args, "unknown option '%s'; the nearest is '--%s'", name, similar);
    return args_misused(args, "unknown option '%s'", name);
}

/* *rest is at the option, and is left at the last word used. */
static enum outcome take_option(struct args *args, char ***rest)
{
    enum option_id id = 0;
    STEP(find_option(args, **rest, &id));
    const struct option *option = &options[id];
    const char *equals = strchr(**rest, '=');

    if (!option->value && equals)
        return args_misused(args, "--%s takes no value", option->name);
    if (!option->value)
        args->values[id] = "";
    else
        args->values[id] = equals ? equals + 1 : *++*rest;
    if (!args->values[id])
        return args_misused(args, "--%s needs a value: %s", option->name, option->value);
    return OUTCOME_DONE;
}

/* As a whole word, or as the X of NAME=X. */
static bool is_stdin(const char *word)
{
    const char *equals = word ? strchr(word, '=') : NULL;
    return word && strcmp(equals ? equals + 1 : word, "-") == 0;
}

static size_t count_stdin(const struct args *args)
{
    static const enum option_id inputs[] = {OPTION_BENCH_job, OPTION_BENCH_COMPARE,
                                            OPTION_REPORT_COMPARE};
    size_t count = 0;
    for (int i = 0; i < args->operand_count; i++)
        count += is_stdin(args->operands[i]);
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        count += is_stdin(args->values[inputs[i]]);
    return count;
}

static enum outcome check_operands(const struct args *args)
{
    const struct command *command = &commands[args->command];
    if (args->command == COMMAND_GLOBAL)
        return args_misused(args, "no command was given");
    if (args->operand_count < command->fewest)
        return args_misused(args, "%s needs %s", command->word, command->operands);
    if (args->operand_count > command->most)
        return args_misused(args, "'%s' is one operand too many for %s",
                            args->operands[command->most], command->word);
    if (count_stdin(args) > 1)
        return args_misused(args, "only one file can be standard input");
    return OUTCOME_DONE;
}

enum outcome args_parse(int argc, char **argv, struct args *out)
{
    /* Operands are gathered at the front of argv, over words that have already been read. */
    *out = (struct args){.operands = argv};
    bool options_ended = false;
    for (char **rest = argv + 1; rest < argv + argc; rest++) {
        char *word = *rest;
        if (!options_ended && strcmp(word, "--") == 0)
            options_ended = true;
        else if (!options_ended && word[0] == '-' && word[1] != '\0')
            STEP(take_option(out, &rest));
        else if (out->command == COMMAND_GLOBAL && strcmp(word, "help") == 0)
            out->values[OPTION_GLOBAL_HELP] = "";
        else if (out->command == COMMAND_GLOBAL)
            STEP(take_command(out, word));
        else
            out->operands[out->operand_count++] = word;
    }
    if (out->values[OPTION_GLOBAL_HELP] || out->values[OPTION_GLOBAL_VERSION])
        return OUTCOME_DONE;
    return check_operands(out);
}
