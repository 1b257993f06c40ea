/* The size of a job's id, which is the daemon's boot id, a dash and a sequence number. */
#pragma once

enum { BOOT_ID_CHARS = 16, JOB_ID_SIZE = 40 };
