/* Reads the options of CSV_OPTIONS in commands.def. */
#include "cli/core/csv_options.h"

#include <string.h>

#include "cli/core/values.h"
#include "proto/text/name.h"

bool option_is_for_csv(const struct cli_option *option)
{
    static const char *const names[] = {"delimiter",  "decimal", "skip",
                                        "empty-rows", "columns", "charset"};
    return name_index(option->name, names, COUNT_OF(names)) < COUNT_OF(names);
}

static const char *value_of(const struct args *args, const char *name)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (options[i].command == args->command && !strcmp(options[i].name, name))
            return args->values[i];
    return NULL;
}

enum outcome csv_options_read(const struct args *args, gpuserve_put_params *params, uint64_t *skip,
                              bool *any)
{
    params->delimiter = value_of(args, "delimiter");
    params->decimal = value_of(args, "decimal");
    params->empty_rows = value_of(args, "empty-rows");
    params->columns = value_of(args, "columns");
    params->charset = value_of(args, "charset");
    const char *text = value_of(args, "skip");
    *skip = 0;
    if (text && strcmp(text, "0") != 0)
        STEP(value_count(args, "--skip", text, skip));
    params->skip = text ? skip : NULL;
    /* A charset may be that of JSON. */
    *any = params->delimiter || params->decimal || params->empty_rows || params->columns || text;
    return OUTCOME_DONE;
}
