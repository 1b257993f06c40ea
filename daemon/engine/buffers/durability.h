/* What a version of a buffer means for the state directory, or what a request asks for. */
#pragma once

enum durability {
    DURABILITY_NONE, /* It is not on disk. In a request: keep whatever the name has had. */
    DURABILITY_ON_DISK,
    DURABILITY_REMOVING, /* The name's file, if it has one, has yet to be removed. */
};
