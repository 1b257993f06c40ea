/* Fills in the settings from flags, variables, the config file and the defaults. The first source
 * that sets one wins. */
#include "base/config/config.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "base/config/config_file.h"
#include "base/config/config_value.h"
#include "proto/text/name.h"
#include "proto/text/text.h"

enum setting_type {
    TYPE_LIST,
    TYPE_TEXT,
    TYPE_COUNT,
    TYPE_SIZE,
    TYPE_SWITCH,
    TYPE_LEVEL,
    TYPE_FORMAT,
    TYPE_MODE
};
enum setting_source { SOURCE_NONE, SOURCE_FLAG, SOURCE_VARIABLE, SOURCE_FILE, SOURCE_DEFAULT };

static const struct setting {
    const char *member;
    size_t offset;
    enum setting_type type;
    const char *fallback;
    uint64_t most;
    const char *value;
    const char *help;
} table[] = {
#define X(member, type, fallback, most, value, help)                                               \
    {#member, offsetof(struct settings, member), TYPE_##type, fallback, most, value, help},
#include "base/config/settings.def"
#undef X
};

/* The options are the settings and then --help and --version. getopt_long returns an option's index
 * plus FIRST_OPTION_CODE, which no character equals. */
enum { HELP_OPTION = COUNT_OF(table), VERSION_OPTION, OPTION_COUNT, FIRST_OPTION_CODE = 256 };

struct config_loader {
    struct arena *arena;
    struct settings *settings;
    enum setting_source set_by[COUNT_OF(table)];
    struct option options[OPTION_COUNT + 1]; /* The last one is zeroed. */
};

static struct phrase flag_name(const char *member)
{
    struct phrase name = phrase("--%s", member);
    for (char *c = name.chars; (c = strchr(c, '_'));)
        *c = '-';
    return name;
}

static struct phrase variable_name(const char *member)
{
    struct phrase name = phrase("GPUSERVE_%s", member);
    for (char *c = name.chars; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return name;
}

/* Takes dashes or underscores between the words. */
static const struct setting *find_setting(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (!strcmp(flag_name(key).chars, flag_name(table[i].member).chars))
            return &table[i];
    return NULL;
}

static void append_items(struct arena *arena, struct strings *list, const char *text)
{
    char *rest = arena_string(arena, text);
    while (rest) {
        const char *item = strsep(&rest, ",");
        *ARRAY_PUSH(arena, list) = item + strspn(item, " ");
    }
}

static enum status parse_value(const struct setting *setting, const char *text, struct arena *arena,
                               struct settings *settings, struct error *err)
{
    void *member = (char *)settings + setting->offset;
    if (!*text)
        return error_set(err, STATUS_INVALID_ARGUMENT, "the value is missing");
    switch (setting->type) {
    case TYPE_LIST:
        append_items(arena, member, text);
        break;
    case TYPE_TEXT:
        *(const char **)member = arena_string(arena, text);
        break;
    case TYPE_COUNT:
        return config_count_parse(text, setting->most, member, err);
    case TYPE_SIZE:
        return config_size_parse(text, setting->most, member, err);
    case TYPE_SWITCH:
        return config_switch_parse(text, member, err);
    case TYPE_LEVEL:
        if (!log_level_parse(text, member))
            return error_set(err, STATUS_INVALID_ARGUMENT, "\"%s\" is not one of %s", text,
                             setting->help);
        break;
    case TYPE_FORMAT:
        if (!log_format_parse(text, member))
            return error_set(err, STATUS_INVALID_ARGUMENT, "\"%s\" is neither text nor json", text);
        break;
    case TYPE_MODE:
        return config_mode_parse(text, member, err);
    }
    return STATUS_OK;
}

/* A value that a stronger source overrides is checked all the same, and then dropped. */
static enum status apply(struct config_loader *loader, const struct setting *setting,
                         enum setting_source source, const char *text, const char *origin,
                         struct error *err)
{
    enum setting_source *set_by = &loader->set_by[setting - table];
    if (*set_by == SOURCE_NONE)
        *set_by = source;

    struct settings dropped = {0};
    struct error cause;
    if (parse_value(setting, text, loader->arena, *set_by == source ? loader->settings : &dropped,
                    &cause) != STATUS_OK)
        return error_set(err, cause.status, "%s: %s", origin, cause.detail);
    return STATUS_OK;
}

static void make_options(struct arena *arena, struct option options[OPTION_COUNT])
{
    for (int i = 0; i < HELP_OPTION; i++)
        options[i] = (struct option){
            .name = arena_string(arena, flag_name(table[i].member).chars + 2),
            .has_arg = table[i].type == TYPE_SWITCH ? optional_argument : required_argument};
    options[HELP_OPTION].name = "help";
    options[VERSION_OPTION].name = "version";
    for (int i = 0; i < OPTION_COUNT; i++)
        options[i].val = FIRST_OPTION_CODE + i;
}

/* Ends the error for an unknown key. `dashes` go in front of the key that it suggests. */
static struct phrase suggest_key(const struct config_loader *loader, const char *word,
                                 const char *dashes)
{
    const char *keys[OPTION_COUNT];
    for (size_t i = 0; i < OPTION_COUNT; i++)
        keys[i] = loader->options[i].name;
    const char *similar = name_similar(word + strspn(word, "-"), keys, COUNT_OF(keys));
    return similar ? phrase("did you mean %s%s?", dashes, similar)
                   : phrase("gpuserve --help lists them all");
}

/* Reads the next flag, which is `word`, and its value. */
static enum status load_flag(struct config_loader *loader, int argc, char **argv, char **word,
                             struct error *err)
{
    char *attached = arena_string(loader->arena, *word);
    const char *flag = strsep(&attached, "=");
    if (!strcmp(*word, "-h"))
        flag = *word = arena_string(loader->arena, "--help");
    for (char *c = *word; (c = memchr(c, '_', strcspn(c, "=")));)
        *c = '-';

    int code = getopt_long(argc, argv, "+:", loader->options, NULL);
    int index = (code == ':' ? optopt : code) - FIRST_OPTION_CODE;
    /* Abbreviations are refused, since a new setting could change what one means. */
    if (index < 0 || strlen(flag + 2) != strlen(loader->options[index].name))
        return error_set(err, STATUS_INVALID_ARGUMENT, "unknown option \"%s\"; %s", flag,
                         suggest_key(loader, flag, "--").chars);
    loader->settings->help = index == HELP_OPTION;
    loader->settings->version = index == VERSION_OPTION;
    if (index >= HELP_OPTION)
        return STATUS_OK;

    const char *text = optarg ? optarg : table[index].type == TYPE_SWITCH ? "true" : "";
    bool took_next_flag = !attached && !strncmp(text, "--", 2);
    return apply(loader, &table[index], SOURCE_FLAG, took_next_flag ? "" : text, flag, err);
}

static enum status load_flags(struct config_loader *loader, const char *const *arguments,
                              struct error *err)
{
    ARRAY(char *) argv = {0};
    *ARRAY_PUSH(loader->arena, &argv) = arena_string(loader->arena, "gpuserve");
    for (; *arguments; arguments++)
        *ARRAY_PUSH(loader->arena, &argv) = arena_string(loader->arena, *arguments);

    const struct settings *settings = loader->settings;
    int argc = (int)argv.count;
    optind = 0; /* This makes getopt_long start afresh. */
    for (int next = 1; next < argc && !settings->help && !settings->version; next = optind)
        TRY(load_flag(loader, argc, argv.items, &argv.items[next], err));
    return STATUS_OK;
}

/* An empty variable counts as one that is not set. */
static const char *find_variable(const char *const *environment, const char *name)
{
    size_t length = strlen(name);
    for (; *environment; environment++)
        if (!strncmp(*environment, name, length) && (*environment)[length] == '=')
            return (*environment)[length + 1] ? *environment + length + 1 : NULL;
    return NULL;
}

static enum status load_variables(struct config_loader *loader, const char *const *environment,
                                  struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        struct phrase name = variable_name(table[i].member);
        const char *text = find_variable(environment, name.chars);
        if (text)
            TRY(apply(loader, &table[i], SOURCE_VARIABLE, text, name.chars, err));
    }
    return STATUS_OK;
}

static enum status load_entry(struct config_loader *loader, const struct config_entry *entry,
                              struct error *err)
{
    const char *origin = arena_printf(loader->arena, "%.200s:%u: %.64s", loader->settings->config,
                                      entry->line, entry->key);
    const struct setting *setting = find_setting(entry->key);
    if (!setting)
        return error_set(err, STATUS_INVALID_ARGUMENT, "%s: unknown key; %s", origin,
                         suggest_key(loader, entry->key, "").chars);
    if (setting->offset == offsetof(struct settings, config))
        return error_set(err, STATUS_INVALID_ARGUMENT, "%s: one config file cannot name another",
                         origin);
    return apply(loader, setting, SOURCE_FILE, entry->value, origin, err);
}

static enum status load_file(struct config_loader *loader, struct error *err)
{
    struct config_entries entries;
    TRY(config_file_read(loader->settings->config, loader->arena, &entries, err));
    for (size_t i = 0; i < entries.count; i++)
        TRY(load_entry(loader, &entries.items[i], err));
    return STATUS_OK;
}

/* By the XDG Base Directory rules, which ignore a relative path. NULL without a home. */
static const char *default_state_dir(struct arena *arena, const char *const *environment)
{
    const char *base = find_variable(environment, "XDG_STATE_HOME");
    const char *tail = "/gpuserve";
    if (!base || base[0] != '/') {
        base = find_variable(environment, "HOME");
        tail = "/.local/state/gpuserve";
    }
    return base ? arena_printf(arena, "%s%s", base, tail) : NULL;
}

enum status config_load(const char *const *arguments, const char *const *environment,
                        struct arena *arena, struct settings *out, struct error *err)
{
    *out = (struct settings){0};
    struct config_loader loader = {.arena = arena, .settings = out};
    make_options(arena, loader.options);
    TRY(load_flags(&loader, arguments, err));
    if (out->help || out->version)
        return STATUS_OK;

    TRY(load_variables(&loader, environment, err));
    if (out->config)
        TRY(load_file(&loader, err));
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i].fallback)
            TRY(apply(&loader, &table[i], SOURCE_DEFAULT, table[i].fallback, "default", err));
    if (!out->state_dir)
        out->state_dir = default_state_dir(arena, environment);
    return STATUS_OK;
}

static void print_option(FILE *stream, const char *flag, const char *value, const char *help)
{
    enum { HELP_COLUMN = 29 };
    int width = fprintf(stream, "  %s %s", flag, value);
    if (width + 2 > HELP_COLUMN) {
        fputc('\n', stream);
        width = 0;
    }
    fprintf(stream, "%*s%s", HELP_COLUMN - width, "", help);
}

void config_print_help(FILE *stream)
{
    fputs("Usage: gpuserve [OPTION]...\n\nServes GPU computation over HTTP.\n\n", stream);
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        print_option(stream, flag_name(table[i].member).chars, table[i].value, table[i].help);
        if (table[i].fallback)
            fprintf(stream, " (default: %s)", table[i].fallback);
        fputc('\n', stream);
    }
    print_option(stream, "--help", "", "Print this and exit\n");
    print_option(stream, "--version", "", "Print the version and exit\n");
    fputs("\nEach setting is also a variable (GPUSERVE_MAX_QUEUE=100) and a line of the config\n"
          "file (max-queue = 100). A flag beats a variable, which beats the file.\n",
          stream);
}
