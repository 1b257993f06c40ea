/* The format of a named kernel's file, which is called by the SHA-256 of "NAMESPACE/NAME" in hex to
 * suit any file system. It holds a line with the format's version; the namespace, name, entry point
 * and languages, each ended by a NUL; the source; and the SHA-256 of all that. If the first line
 * says so, constants come before the source: each one's name and its bits in hex, both ended by a
 * NUL, and then one more NUL. */
#include "engine/kernels/registry_file.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/device/language.h"
#include "base/system/alloc.h"
#include "base/system/files.h"
#include "base/system/log.h"
#include "proto/text/name.h"

#define FIRST_LINE "gpuserve kernel 1\n"
#define FIRST_LINE_WITH_CONSTANTS "gpuserve kernel 1 with constants\n"
#define DAMAGED ".damaged"

enum { HEX_CHARS = 2 * sizeof(struct digest) };
enum { NAMESPACE, NAME, ENTRY, GIVEN_LANGUAGE, LANGUAGE, HEAD_COUNT };

struct file_name {
    char chars[HEX_CHARS + sizeof DAMAGED];
};

struct named_kernel *named_kernel_copy(const struct named_kernel *original)
{
    struct named_kernel *kernel = NEW(struct named_kernel);
    *kernel = (struct named_kernel){
        .source = original->source, .language = original->language, .key = original->key};
    kernel->name = arena_string(&kernel->arena, original->name);
    module_source_copy(&kernel->source, &kernel->arena);
    return kernel;
}

void named_kernel_free(struct named_kernel *kernel)
{
    if (kernel)
        arena_free(&kernel->arena);
    free(kernel);
}

static struct file_name name_of(const char *namespace, const char *name)
{
    char path[2 * NAME_MAX_LENGTH + 2];
    (void)snprintf(path, sizeof path, "%s/%s", namespace, name);
    struct digest digest = digest_of(path, strlen(path));
    struct file_name file;
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        (void)snprintf(&file.chars[2 * i], 3, "%02x", digest.bytes[i]);
    return file;
}

static struct text encode(const struct named_kernel *kernel)
{
    const struct module_source *source = &kernel->source;
    const char *const head[HEAD_COUNT] = {
        source->namespace, kernel->name, source->entry ? source->entry : "",
        language_name(source->language), language_name(kernel->language)};
    struct text out = {0};
    text_append(&out, source->constant_count ? FIRST_LINE_WITH_CONSTANTS : FIRST_LINE);
    for (size_t i = 0; i < HEAD_COUNT; i++)
        text_append_bytes(&out, head[i], strlen(head[i]) + 1);
    for (size_t i = 0; i < source->constant_count; i++)
        text_printf(&out, "%s%c%" PRIx64 "%c", source->constants[i].name, '\0',
                    source->constants[i].bits, '\0');
    if (source->constant_count)
        text_append_bytes(&out, "", 1);
    text_append_bytes(&out, source->bytes, source->size);
    struct digest check = digest_of(alloc_checked_text(&out), out.length);
    text_append_bytes(&out, &check, sizeof check);
    return out;
}

static enum status refuse(const char *doing, int cause, struct error *err)
{
    return error_set(err, files_are_full(cause) ? STATUS_OUT_OF_MEMORY : STATUS_UNAVAILABLE,
                     "cannot %s the kernel's file: %s; nothing has changed. See to the daemon's "
                     "--state-dir, or send \"source\" with each job",
                     doing, strerrordesc_np(cause));
}

/* Gives the file the kernel's contents, or removes it if that is NULL. */
static int set_file(int folder, const char *file, const struct named_kernel *kernel)
{
    if (!kernel)
        return unlinkat(folder, file, 0) == 0 || errno == ENOENT ? 0 : errno;
    struct text contents = encode(kernel);
    int cause = files_replace(folder, file, alloc_checked_text(&contents), contents.length);
    text_free(&contents);
    return cause;
}

/* A change that cannot be flushed may or may not last, so the old kernel is put back. */
static int change_file(int folder, const struct named_kernel *old, const struct named_kernel *next)
{
    assert(old || next);
    const struct named_kernel *either = next ? next : old;
    struct file_name name = name_of(either->source.namespace, either->name);
    int cause = set_file(folder, name.chars, next);
    if (cause != 0)
        return cause;
    cause = files_flush_folder(folder, ".");
    if (cause != 0 &&
        (set_file(folder, name.chars, old) != 0 || files_flush_folder(folder, ".") != 0))
        log_write(LOG_WARNING, "cannot undo a change to the kernel %s of namespace %s",
                  either->name, either->source.namespace);
    return cause;
}

enum status registry_file_change(const char *folder, const struct named_kernel *old,
                                 const struct named_kernel *next, struct error *err)
{
    const char *doing = next ? "write" : "remove";
    bool exists = mkdir(folder, S_IRWXU) == 0 || errno == EEXIST;
    int opened = exists ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (opened < 0)
        return refuse(doing, errno, err);
    int cause = old ? 0 : files_flush_folder(opened, ".."); /* The folder may be new. */
    if (cause == 0)
        cause = change_file(opened, old, next);
    close(opened);
    return cause == 0 ? STATUS_OK : refuse(doing, cause, err);
}

static bool is_whole(const struct text *contents)
{
    if (contents->length < strlen(FIRST_LINE) + sizeof(struct digest))
        return false;
    size_t size = contents->length - sizeof(struct digest);
    struct digest check = digest_of(contents->chars, size);
    return memcmp(contents->chars + size, &check, sizeof check) == 0;
}

static bool starts_with(const struct text *contents, const char *line)
{
    return strncmp(contents->chars, line, strlen(line)) == 0;
}

/* Takes the constants off the front of the source's bytes. Returns false if they are cut short. */
static bool decode_constants(struct module_source *source, struct arena *arena)
{
    const char *at = source->bytes, *end = at + source->size;
    ARRAY(struct constant_value) constants = {0};
    while (at < end && *at) {
        const char *bits = at + strlen(at) + 1;
        if (bits >= end)
            return false;
        *ARRAY_PUSH(arena, &constants) = (struct constant_value){at, strtoull(bits, NULL, 16)};
        at = bits + strlen(bits) + 1;
    }
    if (at >= end)
        return false;
    source->constants = constants.items;
    source->constant_count = constants.count;
    source->bytes = at + 1;
    source->size = (size_t)(end - at - 1);
    return true;
}

/* Returns NULL if the contents are malformed, or belong under another name. */
static struct named_kernel *decode(const struct text *contents, const char *file)
{
    const char *at = strchr(contents->chars, '\n') + 1;
    const char *end = contents->chars + contents->length - sizeof(struct digest);
    const char *head[HEAD_COUNT];
    for (size_t i = 0; i < HEAD_COUNT; i++) {
        head[i] = at;
        at += strlen(at) + 1;
        if (at > end)
            return NULL;
    }
    if (strcmp(name_of(head[NAMESPACE], head[NAME]).chars, file) != 0)
        return NULL;

    struct named_kernel kernel = {.name = head[NAME],
                                  .language = language_find(head[LANGUAGE]),
                                  .source = {.namespace = head[NAMESPACE],
                                             .language = language_find(head[GIVEN_LANGUAGE]),
                                             .entry = head[ENTRY][0] ? head[ENTRY] : NULL,
                                             .bytes = at,
                                             .size = (size_t)(end - at)}};
    struct named_kernel *copy = NULL;
    if (starts_with(contents, FIRST_LINE) || decode_constants(&kernel.source, &kernel.arena)) {
        kernel.key = module_key(&kernel.source);
        copy = named_kernel_copy(&kernel);
    }
    arena_free(&kernel.arena);
    return copy;
}

static void set_aside(int folder, const char *path, const char *file)
{
    struct file_name aside;
    (void)snprintf(aside.chars, sizeof aside.chars, "%.*s" DAMAGED, HEX_CHARS, file);
    bool moved = renameat(folder, file, folder, aside.chars) == 0;
    log_write(LOG_WARNING, "a named kernel's file is damaged, and is %s as %s/%s; PUT it again",
              moved ? "set aside" : "left", path, moved ? aside.chars : file);
}

static struct named_kernel *load(int folder, const char *path, const char *file)
{
    struct text contents = {0};
    struct named_kernel *kernel = NULL;
    int cause = files_load(folder, file, &contents);
    bool whole = cause == 0 && is_whole(&contents);
    if (cause != 0)
        log_write(LOG_WARNING, "cannot read %s/%s: %s", path, file, strerrordesc_np(cause));
    else if (whole && !starts_with(&contents, FIRST_LINE) &&
             !starts_with(&contents, FIRST_LINE_WITH_CONSTANTS))
        log_write(LOG_WARNING, "passing over %s/%s, which a newer gpuserve wrote", path, file);
    else if (!(kernel = whole ? decode(&contents, file) : NULL))
        set_aside(folder, path, file);
    text_free(&contents);
    return kernel;
}

void registry_file_load_all(const char *folder,
                            void (*take)(void *context, struct named_kernel *kernel), void *context)
{
    DIR *listing = opendir(folder);
    if (!listing) {
        if (errno != ENOENT)
            log_write(LOG_WARNING, "cannot read %s: %s", folder, strerrordesc_np(errno));
        return;
    }
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing.
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *file = entry->d_name;
        if (strspn(file, "0123456789abcdef") != HEX_CHARS)
            continue;
        struct named_kernel *kernel = file[HEX_CHARS] ? NULL : load(dirfd(listing), folder, file);
        if (kernel)
            take(context, kernel);
        else if (strcmp(&file[HEX_CHARS], FILES_DRAFT) == 0)
            (void)unlinkat(dirfd(listing), file, 0);
    }
    closedir(listing);
}
