/* Gives up privileges, and then applies each kind of confinement that the kernel has. */
#include "compiler/sandbox/sandbox.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/system/log.h"

/* Drivers allow more to a process with root's capabilities, so we keep only those needed to load a
 * driver from another user's folder. Failure is ignored: a service manager's filter may forbid
 * these calls, and neither Landlock nor seccomp depends on them. */
static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, held) != 0 || (!held[0].permitted && !held[1].permitted))
        return;
    uint32_t kept =
        held[0].effective & (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH));
    struct __user_cap_data_struct wanted[_LINUX_CAPABILITY_U32S_3] = {
        {.effective = kept, .permitted = kept}};
    (void)syscall(SYS_capset, &header, wanted);
}

enum status sandbox_enter(const struct sandbox_paths *paths, struct error *err)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return error_set(err, STATUS_UNAVAILABLE, "the compiler cannot give up its privileges: %s",
                         strerrordesc_np(errno));
    drop_capabilities();
    if (landlock_version() > 0)
        TRY(landlock_confine(paths, err));
    return syscall_filter_is_supported() ? syscall_filter_install(err) : STATUS_OK;
}

void sandbox_log_support(void)
{
    int landlock = landlock_version();
    bool seccomp = syscall_filter_is_supported();
    if (landlock > 0 && seccomp)
        log_write(LOG_INFO, "the compiler of users' kernels is confined by Landlock %d and seccomp",
                  landlock);
    if (landlock == 0)
        log_write(LOG_WARNING,
                  "the compiler of users' kernels is confined %s: Landlock is not available, so "
                  "it can read and write the daemon's files",
                  seccomp ? "by seccomp alone" : "by nothing");
    if (!seccomp)
        log_write(LOG_WARNING,
                  "the compiler of users' kernels is confined %s: seccomp is not available, so "
                  "it can open connections",
                  landlock > 0 ? "by Landlock alone" : "by nothing");
}
