/* What a version of a buffer means for the state directory, or what a request asks of it. */
#pragma once

enum keeping {
    KEEP_NOTHING, /* The disk has no part in it. As a request: whatever the name has had so far. */
    KEEP_ON_DISK,
    KEEP_OFF_DISK, /* The name's file, if it has one, is yet to be removed. */
};
