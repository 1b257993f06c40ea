/* The command line, split up by the table in commands.def. */
#include "cli/core/args.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "cli/io/terminal.h"
#include "proto/text/name.h"

const struct command commands[COMMAND_COUNT] = {
#define COMMAND(id, word, operands, fewest, most, summary, more)                                   \
    [COMMAND_##id] = {#word, operands, summary, more, fewest, most},
#include "cli/core/commands.def"
};

const struct cli_option options[OPTION_COUNT + 1] = {
#define OPTION(command, id, name, letter, value, help)                                             \
    {COMMAND_##command, letter, name, value, help},
#include "cli/core/commands.def"
};

enum option_id args_option(const struct args *args, const char *name)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (options[id].command == args->command && strcmp(options[id].name, name) == 0)
            return id;
    return OPTION_COUNT;
}

const char *args_value(const struct args *args, const char *name)
{
    return args->values[args_option(args, name)];
}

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
    *out = name_index(word, known, count);
    if (*out < count)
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

/* getopt_long returns an option's letter if it has one, and otherwise its id plus this. */
enum { OPERAND_CODE = 1, FIRST_OPTION_CODE = 256 };

static int code_of(enum option_id id)
{
    return options[id].letter ? options[id].letter : FIRST_OPTION_CODE + (int)id;
}

static bool applies(const struct args *args, enum option_id id)
{
    return options[id].command == COMMAND_GLOBAL || options[id].command == args->command;
}

/* Calls getopt_long with the options of the command, or only the global ones before a command. */
static int next_code(const struct args *args, int argc, char **argv)
{
    struct option table[OPTION_COUNT + 1] = {0}, *entry = table;
    char letters[2 * OPTION_COUNT] = "-:"; /* Operands come in order, and errors are silent. */
    char *letter = letters + strlen(letters);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!applies(args, id))
            continue;
        int has_arg = options[id].value ? required_argument : no_argument;
        *entry++ = (struct option){options[id].name, has_arg, NULL, code_of(id)};
        if (options[id].letter)
            letter += sprintf(letter, "%c%s", options[id].letter, has_arg ? ":" : "");
    }
    return getopt_long(argc, argv, letters, table, NULL);
}

/* getopt_long also takes abbreviations and joined letters. They are refused, because a new option
 * could change what one means, and because the slip -out would write to a file named "ut". */
static bool is_spelled(const struct cli_option *option, const char *word)
{
    if (word[1] != '-')
        return word[1] == option->letter && word[2] == '\0';
    size_t length = strcspn(word + 2, "=");
    return strlen(option->name) == length && strncmp(word + 2, option->name, length) == 0;
}

static enum outcome refuse_unknown(const struct args *args, const char *word)
{
    struct phrase name = phrase("%.*s", (int)strcspn(word, "="), word);
    const char *known[OPTION_COUNT];
    size_t count = 0;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (applies(args, id))
            known[count++] = options[id].name;
        else if (args->command == COMMAND_GLOBAL && is_spelled(&options[id], word))
            return args_misused(args, "%s goes after its command", name.chars);
    }
    const char *similar = name_similar(name.chars + strspn(name.chars, "-"), known, count);
    if (similar)
        return args_misused(args, "unknown option '%s'; the nearest is '--%s'", name.chars,
                            similar);
    return args_misused(args, "unknown option '%s'", name.chars);
}

/* `code` is what getopt_long returned for `word`. */
static enum outcome take_option(struct args *args, const char *word, int code)
{
    int meant = code == '?' || code == ':' ? optopt : code;
    enum option_id id = 0;
    while (id < OPTION_COUNT && !(applies(args, id) && code_of(id) == meant))
        id++;
    if (id == OPTION_COUNT || !is_spelled(&options[id], word))
        return refuse_unknown(args, word);
    if (code == '?')
        return args_misused(args, "--%s takes no value", options[id].name);
    if (code == ':')
        return args_misused(args, "--%s needs a value: %s", options[id].name, options[id].value);
    args->values[id] = optarg ? optarg : "";
    return OUTCOME_DONE;
}

static enum outcome take_operand(struct args *args, char *word)
{
    if (args->command != COMMAND_GLOBAL)
        args->operands[args->operand_count++] = word;
    else if (strcmp(word, "help") == 0)
        args->values[OPTION_GLOBAL_HELP] = "";
    else
        return take_command(args, word);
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
    for (int at = optind, code; (code = next_code(out, argc, argv)) != -1; at = optind)
        STEP(code == OPERAND_CODE ? take_operand(out, optarg) : take_option(out, argv[at], code));
    for (int i = optind; i < argc; i++) /* These follow "--". */
        STEP(take_operand(out, argv[i]));
    if (out->values[OPTION_GLOBAL_HELP] || out->values[OPTION_GLOBAL_VERSION])
        return OUTCOME_DONE;
    return check_operands(out);
}
