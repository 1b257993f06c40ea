/* What a device is and can do, as plain data: gpu/ fills it in, plan/ chooses by it and api/
 * reports it. It does not change once the engine has started. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum device_type { DEVICE_CPU, DEVICE_INTEGRATED, DEVICE_DISCRETE };

enum feature {
#define X(name, key) FEATURE_##name,
#include "base/features.def"
#undef X
    FEATURE_COUNT
};

/* Every device has 64-bit and 16-bit integers, 8-bit and 16-bit storage, the scalar block layout
 * and buffer addresses. FEATURE_SUBGROUPS means basic, arithmetic and shuffle operations on full
 * subgroups of exactly subgroup_size, in workgroups whose width is a multiple of it. */
struct caps {
    char name[256];
    char driver[520];
    char vulkan_version[16];
    enum device_type type;
    uint32_t vendor_id;

    uint64_t memory_bytes;
    uint64_t max_buffer_bytes; /* Under 4 GiB, so an index into a buffer fits 32 bits. */

    uint32_t compute_units; /* Multiprocessors, where the driver tells; else a guess by type. */
    uint32_t subgroup_size;
    uint32_t max_workgroup_size;
    uint32_t max_workgroups[3];
    uint32_t shared_memory_bytes;
    uint32_t push_constant_bytes;

    /* With FEATURE_COOPERATIVE_MATRIX: the largest f16 product that a subgroup sums in f32. */
    struct {
        uint32_t m, n, k;
    } matrix;

    /* Why a feature is off, as a static string; NULL for one in use. */
    const char *why_off[FEATURE_COUNT];
};

static inline bool caps_has(const struct caps *caps, enum feature feature)
{
    return !caps->why_off[feature];
}

/* "cpu", "integrated" or "discrete". */
const char *device_type_name(enum device_type type);
const char *feature_name(enum feature feature);
