/* Loads and saves tuning.json, which holds its format number, the device and driver that it was
 * measured on, and the winners. */
#include "api/routes/kernels/tuning_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/json/tuning_json.h"
#include "base/system/alloc.h"
#include "base/system/files.h"
#include "base/system/log.h"
#include "proto/json/json.h"
#include "proto/json/writer.h"
#include "proto/text/charset.h"

#define NAME "tuning.json"
#define ASIDE NAME ".old"

enum { FORMAT = 1 };

struct tuning_file {
    struct engine *engine;
    const char *folder;
    pthread_mutex_t changing;
    atomic_bool in_force; /* If false, any file on disk is one that could not be used. */
};

static void log_dropped(const struct error *why)
{
    log_write(LOG_WARNING, "dropping a winner of the tuning: %s", why->detail);
}

static enum status check_origin(const json_t *root, const struct caps *caps, struct error *err)
{
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    const char *device = json_string_value(json_object_get(root, "device"));
    const char *driver = json_string_value(json_object_get(root, "driver"));
    if (format > FORMAT)
        return error_set(err, STATUS_UNSUPPORTED, "a newer gpuserve wrote it, in format %lld",
                         format);
    if (format != FORMAT || !device || !driver)
        return error_set(err, STATUS_BAD_REQUEST, "it lacks its format, device or driver");
    if (strcmp(device, caps->name) != 0 || strcmp(driver, caps->driver) != 0)
        return error_set(err, STATUS_UNSUPPORTED, "it was measured on %.100s with driver %.100s",
                         device, driver);
    return STATUS_OK;
}

static enum status decode(struct text *contents, const struct caps *caps, struct tuning *out,
                          struct error *err)
{
    TRY(charset_decode(contents, NULL, err));
    struct json_document document;
    TRY(json_document_load(alloc_checked_text(contents), contents->length,
                           (struct json_limits){.max_values = TUNING_MAX_VALUES}, &document, err));
    enum status status = check_origin(document.root, caps, err);
    if (status == STATUS_OK)
        status = tuning_read(caps, document.root, log_dropped, out, err);
    json_document_free(&document);
    return status;
}

static int open_folder(const struct tuning_file *file)
{
    return open(file->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void load(struct tuning_file *file)
{
    struct text contents = {0};
    struct tuning tuning = {0};
    struct error err;
    int folder = open_folder(file);
    int cause = folder < 0 ? errno : files_load(folder, NAME, &contents);
    if (folder >= 0)
        close(folder);
    if (cause == 0 && decode(&contents, engine_caps(file->engine), &tuning, &err) == STATUS_OK) {
        tuning_holder_replace(engine_tuning(file->engine), &tuning);
        file->in_force = true;
        log_write(LOG_INFO, "using the tuning in %s/" NAME, file->folder);
    } else if (cause != ENOENT && cause != ENOTDIR) {
        log_write(LOG_WARNING, "ignoring %s/" NAME ": %s; gpuctl tune measures this device",
                  file->folder, cause ? strerrordesc_np(cause) : err.detail);
    }
    text_free(&contents);
}

struct tuning_file *tuning_file_open(struct engine *engine, const char *folder)
{
    struct tuning_file *file = NEW(struct tuning_file);
    *file = (struct tuning_file){engine, folder, PTHREAD_MUTEX_INITIALIZER, false};
    if (folder)
        load(file);
    return file;
}

void tuning_file_close(struct tuning_file *file)
{
    free(file);
}

bool tuning_file_is_in_force(const struct tuning_file *file)
{
    return file->in_force;
}

/* These three return 0, or else an errno. */
static int copy_aside(int folder)
{
    struct text contents = {0};
    int cause = files_load(folder, NAME, &contents);
    if (cause == 0)
        cause = files_replace(folder, ASIDE, contents.chars, contents.length);
    else if (cause == ENOENT)
        cause = 0;
    text_free(&contents);
    return cause;
}

static int save(const struct tuning_file *file, int folder, const struct tuning *tuning)
{
    int cause = file->in_force ? 0 : copy_aside(folder);
    if (cause != 0)
        return cause;
    const struct caps *caps = engine_caps(file->engine);
    struct text out = {0};
    json_write_object(&out, NULL);
    json_write_count(&out, "format", FORMAT);
    json_write_string(&out, "device", caps->name);
    json_write_string(&out, "driver", caps->driver);
    tuning_write(&out, tuning);
    json_write_object_end(&out);
    text_append(&out, "\n");
    cause = files_replace(folder, NAME, alloc_checked_text(&out), out.length);
    text_free(&out);
    return cause;
}

static int change_on_disk(const struct tuning_file *file, const struct tuning *tuning)
{
    int folder = open_folder(file);
    if (folder < 0)
        return errno;
    int cause = 0;
    if (tuning)
        cause = save(file, folder, tuning);
    else if (unlinkat(folder, NAME, 0) != 0 && errno != ENOENT)
        cause = errno;
    /* The change is already visible, so a failed flush is no reason to report that it failed. */
    if (cause == 0 && files_flush_folder(folder, ".") != 0)
        log_write(LOG_WARNING, "cannot flush %s, so a power cut may undo the tuning", file->folder);
    close(folder);
    return cause;
}

static enum status change(struct tuning_file *file, const struct tuning *tuning, struct error *err)
{
    int cause = file->folder && (tuning || file->in_force) ? change_on_disk(file, tuning) : 0;
    if (cause != 0)
        return error_set(err, files_are_full(cause) ? STATUS_OUT_OF_MEMORY : STATUS_UNAVAILABLE,
                         "cannot %s " NAME ": %s; nothing has changed. See to the daemon's "
                         "--state-dir",
                         tuning ? "write" : "remove", strerrordesc_np(cause));
    if (tuning)
        tuning_holder_replace(engine_tuning(file->engine), tuning);
    else
        tuning_holder_restore_default(engine_tuning(file->engine));
    file->in_force = tuning != NULL;
    return STATUS_OK;
}

enum status tuning_file_set(struct tuning_file *file, const struct tuning *tuning,
                            struct error *err)
{
    pthread_mutex_lock(&file->changing);
    enum status status = change(file, tuning, err);
    pthread_mutex_unlock(&file->changing);
    return status;
}
