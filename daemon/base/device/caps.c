/* Gives the names of the enumerators in caps.h. */
#include "base/device/caps.h"

const char *device_type_name(enum device_type type)
{
    static const char *const names[] = {
        [DEVICE_CPU] = "cpu",
        [DEVICE_INTEGRATED] = "integrated",
        [DEVICE_DISCRETE] = "discrete",
    };
    return names[type];
}

const char *feature_name(enum feature feature)
{
    static const char *const names[] = {
#define X(name, key) [FEATURE_##name] = (key),
#include "base/device/features.def"
#undef X
    };
    return names[feature];
}

const char *ability_name(enum ability ability)
{
    static const char *const names[] = {
#define X(name, holder, member) [ABILITY_##name] = #member,
#include "base/device/abilities.def"
#undef X
    };
    return names[ability];
}
