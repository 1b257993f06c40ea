/* What a version of a buffer means for the state directory, or what a request asks of it. */
#pragma once

enum durability {
    DURABILITY_NONE, /* The disk has no part in it. As a request: whatever the name has had so far.
                      */
    DURABILITY_ON_DISK,
    DURABILITY_REMOVING, /* The name's file, if it has one, is yet to be removed. */
};
