/* After its names, a program's file has the summary and the text, each ended by a NUL. */
#include "engine/registry/named_program.h"

#include <string.h>

struct named_program *named_program_create(const char *namespace, const char *name,
                                           const char *summary, const char *text)
{
    static _Atomic uint64_t last_serial;
    const struct item names = {.class = &program_item_class, .namespace = namespace, .name = name};
    struct named_program *program = item_create(&names, sizeof *program);
    program->summary = arena_string(&program->item.cached.arena, summary);
    program->text = arena_string(&program->item.cached.arena, text);
    program->item.bytes = strlen(summary) + strlen(text);
    program->serial = ++last_serial;
    return program;
}

static size_t encode(const struct item *item, struct text *out)
{
    const struct named_program *program = (const struct named_program *)item;
    item_put_string(out, program->summary);
    item_put_string(out, program->text);
    return 0;
}

static struct item *decode(const struct item *names, size_t first_line, const char *at,
                           const char *end)
{
    (void)first_line;
    const char *summary = item_take_string(&at, end), *text = item_take_string(&at, end);
    if (!summary || !text || at != end)
        return NULL;
    return &named_program_create(names->namespace, names->name, summary, text)->item;
}

const struct item_class program_item_class = {
    .kind = ITEM_PROGRAM,
    .noun = "program",
    .plural = "programs",
    .first_lines = (const char *const[]){"gpuserve program 1\n", NULL},
    .encode = encode,
    .decode = decode,
};
