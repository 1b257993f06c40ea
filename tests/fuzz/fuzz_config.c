/* Settings, as a config file and as flags: each that is accepted lies within its bounds. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/config.h"
#include "fuzz.h"

#define CHECK_LIST(list, fallback, most)                                                           \
    for (size_t i = 0; i < (list).count; i++)                                                      \
    assert(!strchr((list).items[i], ','))
#define CHECK_TEXT(text, fallback, most) assert(!(text) || *(text))
#define CHECK_COUNT(count, fallback, most) check_number(count, fallback, most)
#define CHECK_SIZE(size, fallback, most) check_number(size, fallback, most)
#define CHECK_SWITCH(on, fallback, most) check_number(on, NULL, 1)
#define CHECK_LEVEL(level, fallback, most) check_number(level, NULL, LOG_ERROR)
#define CHECK_FORMAT(format, fallback, most) check_number(format, NULL, LOG_JSON)
#define CHECK_MODE(mode, fallback, most) check_number(mode, NULL, 0777)

static void check_number(uint64_t value, const char *fallback, uint64_t most)
{
    assert(value <= most && (value > 0 || !fallback));
}

static void check_settings(const struct settings *settings)
{
#define X(member, type, fallback, most, value, help) CHECK_##type(settings->member, fallback, most);
#include "base/settings.def"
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
