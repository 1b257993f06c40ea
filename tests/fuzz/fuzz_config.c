/* Settings, as a config file and as flags: each that is accepted lies within its bounds. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/config/config.h"
#include "fuzz.h"

static void check_list(struct strings list, bool required, uint64_t most)
{
    (void)most;
    assert(list.count > 0 || !required);
    for (size_t i = 0; i < list.count; i++)
        assert(!strchr(list.items[i], ','));
}

static void check_text(const char *text, bool required, uint64_t most)
{
    (void)most;
    assert(text ? *text : !required);
}

/* Switches and choices have no `most`. UBSan checks the first as they are read. */
static void check_number(uint64_t value, bool required, uint64_t most)
{
    assert(most == 0 || (value <= most && (value > 0 || !required)));
}

#define CHECKER(value)                                                                             \
    _Generic(value, struct strings : check_list, const char * : check_text, default : check_number)

static void check_settings(const struct settings *settings)
{
#define X(member, type, fallback, most, value, help)                                               \
    CHECKER(settings->member)(settings->member, (const char *){fallback} != NULL, most);
#include "base/config/settings.def"
#undef X
}

static void load(const char *const *arguments, struct arena *arena)
{
    struct settings settings;
    struct error err;
    enum status status = config_load(arguments, (const char *[]){NULL}, arena, &settings, &err);
    if (status != STATUS_OK)
        check_refusal(status, &err);
    else if (!settings.help && !settings.version)
        check_settings(&settings);
}

/* The input is the config file. If it starts with a dash, its lines are the flags instead. */
void fuzz_one(const char *bytes, size_t size)
{
    struct arena arena = {0};
    ARRAY(const char *) arguments = {0};
    int file = memfd_create("config", 0);
    if (size > 0 && *bytes == '-') {
        for (char *rest = memcpy(arena_alloc(&arena, size + 1, 1), bytes, size); rest;)
            *ARRAY_PUSH(&arena, &arguments) = strsep(&rest, "\n");
    } else {
        assert(write(file, bytes, size) == (ssize_t)size);
    }

    /* Last, so that it wins: no input can have another file read. */
    char flag[64];
    snprintf(flag, sizeof flag, "--config=/proc/self/fd/%d", file);
    *ARRAY_PUSH(&arena, &arguments) = flag;
    *ARRAY_PUSH(&arena, &arguments) = NULL;
    load(arguments.items, &arena);
    close(file);
    arena_free(&arena);
}
