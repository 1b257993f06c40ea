/* A file that the manifest does not list is left over from a crash, unless the manifest is
 * unreliable: then it may be all that remains of a buffer, and is kept. */
#include "state/recovery_scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/containers/table.h"
#include "base/system/alloc.h"
#include "base/system/entropy.h"
#include "base/system/files.h"
#include "base/system/log.h"
#include "proto/text/name.h"
#include "state/namespace_dir.h"
#include "state/spare.h"

#define DAMAGED ".damaged"
#define PLACE "%s/" SPACES_FOLDER "/%s"

static enum status explain(const struct survey *survey, const char *file, int cause,
                           struct error *err)
{
    if (cause == 0)
        return STATUS_OK;
    return error_set(err, STATUS_UNAVAILABLE,
                     "cannot load durable buffers from " PLACE "/%s: %s; mend that, or move the "
                     "folder away to start without them",
                     survey->state_dir, survey->namespace ? survey->namespace : ".", file,
                     strerrordesc_np(cause));
}

/* Calls `visit` with each name in a folder, until one fails. */
static int walk(struct survey *survey, int parent, const char *path,
                int (*visit)(struct survey *survey, const char *name, void *context), void *context)
{
    struct dirent **entries = NULL;
    int count = scandirat(parent, path, &entries, NULL, NULL);
    int cause = count < 0 ? errno : 0;
    for (int i = 0; i < count; i++) {
        cause = cause ? cause : visit(survey, entries[i]->d_name, context);
        free(entries[i]);
    }
    free((void *)entries);
    return cause;
}

static int note_namespace(struct survey *survey, const char *name, void *context)
{
    (void)context;
    struct error ignored;
    if (name_check("namespace", name, &ignored) == STATUS_OK)
        *ARRAY_PUSH(&survey->names_arena, &survey->namespaces) =
            arena_string(&survey->names_arena, name);
    return 0;
}

static int list_namespaces(struct survey *survey)
{
    struct text path = {0};
    text_printf(&path, "%s/" SPACES_FOLDER, survey->state_dir);
    int cause = walk(survey, AT_FDCWD, alloc_checked_text(&path), note_namespace, NULL);
    text_free(&path);
    survey->listed = true;
    return cause == ENOENT ? 0 : cause;
}

static int set_aside(struct survey *survey, const char *file, const char *what, const char *name)
{
    char aside[NAME_MAX + 1];
    (void)snprintf(aside, sizeof aside, "%s" DAMAGED, file);
    if (renameat(survey->folder, file, survey->folder, aside) != 0)
        return errno;
    survey->damaged++;
    log_write(LOG_WARNING, "%s%s is set aside as " PLACE "/%s", what, name, survey->state_dir,
              survey->namespace, aside);
    return 0;
}

static int tidy_file(struct survey *survey, const char *name, void *listed)
{
    uint64_t number = strtoull(name, NULL, 16);
    bool stray = strcmp(name, space_file_name(number).chars) == 0 &&
                 !table_find(listed, &number, sizeof number);
    if (stray && survey->unreliable)
        return set_aside(survey, name, "a buffer that the manifest does not list", "");
    if (stray || strcmp(name, SPACE_MANIFEST FILES_DRAFT) == 0)
        (void)unlinkat(survey->folder, name, 0);
    return 0;
}

static int tidy(struct survey *survey)
{
    struct table listed = {0}; /* By number. */
    for (size_t i = 0; i < survey->manifest.buffers.count; i++) {
        uint64_t *number = &survey->manifest.buffers.items[i].file;
        if (!table_find(&listed, number, sizeof *number))
            table_insert(&listed, number, sizeof *number, number);
    }
    int cause = walk(survey, survey->folder, ".", tidy_file, &listed);
    table_free(&listed);
    return cause;
}

/* A copy, so that the lines that are sound are in force until the manifest is replaced. */
static int keep_damaged_manifest(struct survey *survey, const struct text *text)
{
    char aside[NAME_MAX + 1];
    (void)snprintf(aside, sizeof aside, SPACE_MANIFEST ".%016" PRIx64 DAMAGED, entropy_u64());
    survey->damaged++;
    survey->changed = true;
    log_write(LOG_WARNING, "a damaged manifest is set aside as " PLACE "/%s; its sound lines count",
              survey->state_dir, survey->namespace, aside);
    return files_replace(survey->folder, aside, text->chars, text->length);
}

/* The last change may not have been flushed. Until it is, it must not be served, and the files that
 * it replaced must not go. */
static int flush_manifest(const struct survey *survey)
{
    int file = openat(survey->folder, SPACE_MANIFEST, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno;
    int cause = fsync(file) == 0 ? files_flush_folder(survey->folder, ".") : errno;
    close(file);
    return cause;
}

static enum status load_manifest(struct survey *survey, struct error *err)
{
    struct text text = {0};
    struct manifest_header header;
    int cause = files_load(survey->folder, SPACE_MANIFEST, &text);
    enum manifest_condition condition = manifest_parse(alloc_checked_text(&text), text.length,
                                                       &survey->arena, &survey->manifest, &header);
    survey->unreliable = condition != MANIFEST_WHOLE;
    survey->outdated = condition == MANIFEST_WHOLE && header.length == 0;
    if (cause == ENOENT || condition == MANIFEST_NEWER)
        cause = 0;
    else if (cause == EIO || (cause == 0 && condition == MANIFEST_DAMAGED))
        cause = keep_damaged_manifest(survey, &text);
    else if (cause == 0)
        cause = flush_manifest(survey);
    text_free(&text);
    if (condition == MANIFEST_NEWER)
        return error_set(err, STATUS_UNSUPPORTED,
                         PLACE
                         "/" SPACE_MANIFEST " has records that this gpuserve does not know; "
                         "run the newer gpuserve that wrote it, or choose another --state-dir",
                         survey->state_dir, survey->namespace);
    return explain(survey, SPACE_MANIFEST, cause, err);
}

static int save_manifest(void *context)
{
    struct survey *survey = context;
    struct manifest *manifest = &survey->manifest;
    size_t kept = 0;
    for (size_t i = 0; i < manifest->buffers.count; i++)
        if (manifest->buffers.items[i].file)
            manifest->buffers.items[kept++] = manifest->buffers.items[i];
    manifest->buffers.count = kept;
    int cause = files_flush_folder(survey->folder, ".");
    if (cause == 0)
        cause = space_save(survey->state_dir, survey->folder, manifest, NULL);
    return cause ? cause : files_flush_folder(survey->folder, ".");
}

/* A manifest of format 1 can be read as it is, so a failure to migrate it is left to the
 * namespace's first change. */
static int finish_namespace(struct survey *survey)
{
    int cause = tidy(survey);
    if (cause != 0)
        return cause;
    if (survey->changed)
        return spare_spend(survey->state_dir, save_manifest, survey);
    if (survey->outdated && (cause = save_manifest(survey)) != 0)
        log_write(LOG_WARNING, "cannot migrate " PLACE " to format 2 yet: %s", survey->state_dir,
                  survey->namespace, strerrordesc_np(cause));
    return 0;
}

static void leave_namespace(struct survey *survey)
{
    if (survey->namespace && survey->folder >= 0)
        close(survey->folder);
    arena_free(&survey->arena);
    survey->namespace = NULL;
    survey->changed = false;
}

enum status survey_next(struct survey *survey, struct error *err)
{
    if (!survey->listed)
        TRY(explain(survey, "", list_namespaces(survey), err));
    if (survey->namespace)
        TRY(explain(survey, SPACE_MANIFEST, finish_namespace(survey), err));
    if (survey->namespace)
        spare_restore(survey->state_dir);
    int cause = ENOTDIR; /* Someone's own file among the folders is passed over. */
    while (cause == ENOTDIR) {
        leave_namespace(survey);
        if (survey->namespaces.count == 0)
            return STATUS_OK;
        survey->namespace = survey->namespaces.items[--survey->namespaces.count];
        survey->folder = -1;
        cause = space_open(survey->state_dir, survey->namespace, false, &survey->folder);
    }
    TRY(explain(survey, "", cause, err));
    return load_manifest(survey, err);
}

static enum status judge(struct survey *survey, struct manifest_buffer *buffer, int cause,
                         struct error *err)
{
    struct space_file_name file = space_file_name(buffer->file);
    if (cause != EBADMSG && cause != ENOENT)
        return explain(survey, file.chars, cause, err);
    buffer->file = 0;
    survey->changed = true;
    if (cause == EBADMSG)
        return explain(survey, file.chars,
                       set_aside(survey, file.chars, "the damaged buffer ", buffer->name), err);
    survey->damaged++;
    survey->unreliable = true;
    log_write(LOG_WARNING, "the buffer %s is lost: " PLACE "/%s is missing", buffer->name,
              survey->state_dir, survey->namespace, file.chars);
    return STATUS_OK;
}

enum status survey_open(struct survey *survey, struct manifest_buffer *buffer,
                        struct array_type *type, struct buffer_file **file, struct error *err)
{
    *file = NULL;
    int cause = buffer_file_open(survey->folder, space_file_name(buffer->file).chars, buffer->name,
                                 type, file);
    return judge(survey, buffer, cause, err);
}

enum status survey_read(struct survey *survey, struct manifest_buffer *buffer,
                        struct buffer_file **file, void *bytes, size_t size, struct error *err)
{
    int cause = buffer_file_read(*file, bytes, size);
    if (cause != 0) {
        buffer_file_close(*file);
        *file = NULL;
    }
    return judge(survey, buffer, cause, err);
}

void survey_free(struct survey *survey)
{
    leave_namespace(survey);
    arena_free(&survey->names_arena);
}
