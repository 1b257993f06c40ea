/* The command line, split up by the table in commands.def. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "cli/io/outcome.h"
#include "proto/base/attributes.h"

enum command_id {
    COMMAND_GLOBAL, /* No command; the owner of the options that go with all. */
#define COMMAND(id, word, operands, fewest, most, summary, more) COMMAND_##id,
#include "cli/core/commands.def"
    COMMAND_COUNT
};

enum option_id {
#define OPTION(command, id, name, letter, value, help) OPTION_##command##_##id,
#include "cli/core/commands.def"
    OPTION_COUNT
};

struct command {
    const char *word, *operands, *summary, *more;
    int fewest, most;
};

struct cli_option {
    enum command_id command;
    char letter;
    const char *name, *value, *help;
};

extern const struct command commands[COMMAND_COUNT];
extern const struct cli_option options[OPTION_COUNT + 1];

/* Points into argv. */
struct args {
    enum command_id command;
    char **operands;
    int operand_count;
    const char *values[OPTION_COUNT + 1]; /* NULL if not given; "" for a flag. */
};

/* Reorders argv. With --help or --version, the command and its operands may be missing. */
MUST_USE enum outcome args_parse(int argc, char **argv, struct args *out);

/* For code that serves several commands: these find the present command's option by its name. If it
 * has none, the id is OPTION_COUNT, whose row and value are empty. */
enum option_id args_option(const struct args *args, const char *name);
const char *args_value(const struct args *args, const char *name);

/* Finds the index of a word among the known ones, or suggests one. `what` is their kind. */
MUST_USE enum outcome args_choose(const struct args *args, const char *what, const char *word,
                                  const char *const *known, size_t count, size_t *out);

/* Says what is wrong with the command line, and where the help is. */
MUST_USE enum outcome args_misused(const struct args *args, const char *format, ...)
    PRINTF_LIKE(2, 3);
