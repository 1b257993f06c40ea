/* Uses Landlock to limit the compiler's child to the files that a Vulkan driver needs. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/landlock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/containers/arena.h"
#include "compiler/sandbox/sandbox.h"

#define READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define READ_WRITE (READ | LANDLOCK_ACCESS_FS_WRITE_FILE)
/* Every right of Landlock's first version. The system call filter covers what later ones add. */
#define ALL_RIGHTS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)

/* Only parts of /etc and /proc are here. The rest holds other services' keys and command lines. */
static const char *const readable[] = {
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/usr/local/share/vulkan",
    "/nix/store",
    "/etc/ld.so.cache",
    "/etc/vulkan",
    "/usr/local/etc/vulkan",
    "/etc/xdg/vulkan",
    "/etc/glvnd",
    "/etc/egl",
    "/etc/nvidia",
    "/etc/drirc",
    "/etc/amd",
    "/etc/localtime",
    "/sys",
    "/proc/self/exe",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/devices",
    "/proc/modules",
    "/proc/filesystems",
    "/proc/version",
    "/proc/driver",
    "/proc/sys/dev",
    "/proc/sys/vm",
    "/dev/random",
    "/dev/urandom",
};

/* Drivers name their threads through /proc/self. */
static const char *const writable[] = {"/dev/dri",  "/dev/dxg",  "/dev/udmabuf",
                                       "/dev/null", "/dev/zero", "/proc/self"};

/* A driver that is installed under a prefix of its own has these beside its libraries' folder. */
static const char *const beside_libraries[] = {"/../etc/vulkan", "/../share/vulkan",
                                               "/../share/glvnd", "/../share/drirc.d",
                                               "/../share/libdrm"};

/* Variables that list places where the loaders look, and the part of each place that they read. */
static const struct {
    const char *name, *part;
} search_variables[] = {
    {"VK_DRIVER_FILES", ""},
    {"VK_ADD_DRIVER_FILES", ""},
    {"VK_ICD_FILENAMES", ""},
    {"VK_LAYER_PATH", ""},
    {"VK_ADD_LAYER_PATH", ""},
    {"VK_IMPLICIT_LAYER_PATH", ""},
    {"VK_ADD_IMPLICIT_LAYER_PATH", ""},
    {"__EGL_VENDOR_LIBRARY_FILENAMES", ""},
    {"__EGL_VENDOR_LIBRARY_DIRS", ""},
    {"XDG_CONFIG_HOME", "/vulkan"},
    {"XDG_CONFIG_DIRS", "/vulkan"},
    {"XDG_DATA_HOME", "/vulkan"},
    {"XDG_DATA_DIRS", "/vulkan"},
    {"HOME", "/.config/vulkan"},
    {"HOME", "/.local/share/vulkan"},
};

struct rules {
    int ruleset;
    struct arena arena;
    ARRAY(const char *) secrets; /* With their links resolved. */
    ARRAY(const char *) folders; /* The folders that are allowed whole, also resolved. */
};

int landlock_version(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return version > 0 ? (int)version : 0;
}

static bool is_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* A path that cannot be added stays forbidden, so failures need no handling. */
static void add_rule(struct rules *rules, const char *path, uint64_t rights)
{
    struct landlock_path_beneath_attr rule = {rights, open(path, O_PATH | O_CLOEXEC)};
    struct stat file;
    if (rule.parent_fd < 0 || fstat(rule.parent_fd, &file) != 0)
        return;
    if (S_ISDIR(file.st_mode))
        *ARRAY_PUSH(&rules->arena, &rules->folders) = arena_string(&rules->arena, path);
    else
        rule.allowed_access &= ~LANDLOCK_ACCESS_FS_READ_DIR;
    (void)syscall(SYS_landlock_add_rule, rules->ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    /* A rule is tied to an inode, and /proc makes a new one for a path that nobody holds open. */
    if (!is_within(path, "/proc"))
        close(rule.parent_fd);
}

static void allow_entries(struct rules *rules, const char *folder, const char *pattern,
                          bool follow_links, uint64_t rights);

/* Landlock has no rule that forbids. So a folder with a secret in it is allowed entry by entry. */
static void allow(struct rules *rules, const char *path, uint64_t rights)
{
    char real[PATH_MAX];
    if (!realpath(path, real))
        return;
    bool holds_secret = false;
    for (size_t i = 0; i < rules->secrets.count; i++) {
        if (strcmp(rules->secrets.items[i], real) == 0)
            return;
        holds_secret |= is_within(rules->secrets.items[i], real);
    }
    if (holds_secret)
        allow_entries(rules, real, "*", false, rights);
    else
        add_rule(rules, real, rights);
}

static void allow_entries(struct rules *rules, const char *folder, const char *pattern,
                          bool follow_links, uint64_t rights)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char path[PATH_MAX];
        struct stat file;
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0 &&
            snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < PATH_MAX &&
            (follow_links || (lstat(path, &file) == 0 && !S_ISLNK(file.st_mode))))
            allow(rules, path, rights);
    }
    closedir(listing);
}

static void allow_part(struct rules *rules, const char *folder, const char *part)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s", folder, part) < PATH_MAX)
        allow(rules, path, READ);
}

/* Allows a folder's libraries, which a driver may load late, but not the other files beside
 * them. */
static void allow_libraries(struct rules *rules, const char *folder)
{
    char real[PATH_MAX];
    if (!realpath(folder, real))
        return;
    for (size_t i = 0; i < rules->folders.count; i++)
        if (is_within(real, rules->folders.items[i]))
            return;
    allow_entries(rules, real, "*.so*", true, LANDLOCK_ACCESS_FS_READ_FILE);
    for (size_t i = 0; i < COUNT_OF(beside_libraries); i++)
        allow_part(rules, real, beside_libraries[i]);
}

static char *copy_variable(struct rules *rules, const char *name)
{
    const char *value = getenv(name); // NOLINT(concurrency-mt-unsafe): there is one thread.
    return value ? arena_string(&rules->arena, value) : NULL;
}

static void allow_drivers(struct rules *rules, const struct sandbox_paths *paths)
{
    for (size_t i = 0; i < COUNT_OF(readable); i++)
        allow(rules, readable[i], READ);
    for (size_t i = 0; i < COUNT_OF(writable); i++)
        allow(rules, writable[i], READ_WRITE);
    if (paths->scratch)
        allow(rules, paths->scratch,
              READ_WRITE | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE);
    allow_entries(rules, "/dev", "nvidia*", true, READ_WRITE);
    for (size_t i = 0; i < COUNT_OF(search_variables); i++)
        for (char *rest = copy_variable(rules, search_variables[i].name); rest;)
            allow_part(rules, strsep(&rest, ":"), search_variables[i].part);
    for (const char **folder = paths->library_folders; *folder; folder++)
        allow_libraries(rules, *folder);
    for (char *rest = copy_variable(rules, "LD_LIBRARY_PATH"); rest;)
        allow_libraries(rules, strsep(&rest, ":"));
}

enum status landlock_confine(const struct sandbox_paths *paths, struct error *err)
{
    const struct landlock_ruleset_attr handled = {.handled_access_fs = ALL_RIGHTS};
    struct rules rules = {
        .ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)};
    int cause = errno;
    if (rules.ruleset >= 0) {
        char real[PATH_MAX];
        for (const char **secret = paths->secrets; *secret; secret++)
            if (realpath(*secret, real))
                *ARRAY_PUSH(&rules.arena, &rules.secrets) = arena_string(&rules.arena, real);
        allow_drivers(&rules, paths);
        cause = syscall(SYS_landlock_restrict_self, rules.ruleset, 0) == 0 ? 0 : errno;
        close(rules.ruleset);
    }
    arena_free(&rules.arena);
    if (cause != 0)
        return error_set(err, STATUS_UNAVAILABLE, "cannot confine the compiler with Landlock: %s",
                         strerrordesc_np(cause));
    return STATUS_OK;
}
