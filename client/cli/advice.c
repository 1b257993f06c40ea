/* Rewrites the query parameters in a message as options. */
#include "cli/advice.h"

#include <ctype.h>
#include <string.h>

#include "cli/need.h"
#include "proto/text.h"

/* The option whose name and "=" start the text, or NULL. */
static const struct option *option_at(enum command_id command, const char *text)
{
    if (command != COMMAND_PUT && command != COMMAND_GET)
        return NULL;
    for (const struct option *option = options; option < options + OPTION_COUNT; option++) {
        size_t length = strlen(option->name);
        if (option->command == command && !strncmp(text, option->name, length) &&
            text[length] == '=')
            return option;
    }
    return NULL;
}

char *advice_with_options(enum command_id command, const char *detail)
{
    struct text out = {0};
    bool quoted = false, in_query = false;
    for (const char *at = detail; *at;) {
        quoted ^= *at == '"';
        in_query &= *at != ' ';
        bool starts = in_query ? *at == '&' : at > detail && strchr(" (", at[-1]);
        const char *name = at + (*at == '?' || *at == '&');
        const struct option *option = starts && !quoted ? option_at(command, name) : NULL;
        if (!option) {
            text_append_bytes(&out, at++, 1);
            continue;
        }
        at = name + strlen(option->name) + 1;
        while (!option->value && isalpha((unsigned char)*at))
            at++;
        text_printf(&out, "%s--%s%s", in_query ? " " : "", option->name,
                    isalnum((unsigned char)*at) ? " " : "");
        in_query = true;
    }
    text_append(&out, "");
    need_memory(!out.failed);
    return out.chars;
}
