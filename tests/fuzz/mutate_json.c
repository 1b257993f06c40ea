/* Mutates JSON as a tree. */
#include "fuzz.h"

enum { MAX_PLACES = 256, MAX_STRING = 256 };

static const char *const edges[] = {
    "null",
    "true",
    "false",
    "[]",
    "[[]]",
    "{}",
    "\"\"",
    "\"NaN\"",
    "\"-Infinity\"",
    "0",
    "1",
    "2",
    "3",
    "8",
    "9",
    "-1",
    "-2",
    "0.5",
    "-0.0",
    "1e-320",
    "1e39",
    "1e308",
    "-1e308",
    "255",
    "1025",
    "65536",
    "2147483647",
    "2147483648",
    "4294967295",
    "4294967296",
    "576460752303423488",
    "9223372036854775807",
    "-9223372036854775808",
    "1.8446744073709552e19",
};

/* An object's member, or with no key an array's item. */
struct place {
    json_t *parent, *value;
    const char *key;
    size_t index;
};

struct places {
    struct place items[MAX_PLACES];
    size_t count;
};

static size_t draw(unsigned *seed, size_t count)
{
    return (size_t)rand_r(seed) % count;
}

static void add_places(json_t *parent, struct places *places);

static void add_place(struct place place, struct places *places)
{
    if (places->count < MAX_PLACES)
        places->items[places->count++] = place;
    add_places(place.value, places);
}

static void add_places(json_t *parent, struct places *places)
{
    for (size_t i = 0; i < json_array_size(parent); i++)
        add_place((struct place){parent, json_array_get(parent, i), NULL, i}, places);
    for (void *at = json_object_iter(parent); at; at = json_object_iter_next(parent, at))
        add_place((struct place){parent, json_object_iter_value(at), json_object_iter_key(at), 0},
                  places);
}

/* One with a key or without, as `like` is, if there is such. Its parent is NULL if there is none.
 */
static struct place pick(json_t *root, const struct place *like, unsigned *seed)
{
    struct places places = {.count = 0};
    add_places(root, &places);
    struct place place = {0};
    for (int tries = 0; tries < 4 && places.count > 0; tries++) {
        place = places.items[draw(seed, places.count)];
        if (!like || !like->key == !place.key)
            break;
    }
    return place;
}

static void replace(struct place place, json_t *value)
{
    if (place.key)
        json_object_set_new(place.parent, place.key, value);
    else
        json_array_set_new(place.parent, place.index, value);
}

static void graft(struct place place, struct place scion)
{
    if (!place.key)
        json_array_insert_new(place.parent, place.index, json_deep_copy(scion.value));
    else if (scion.key)
        json_object_set_new(place.parent, scion.key, json_deep_copy(scion.value));
}

static json_t *vary(const json_t *value, unsigned *seed)
{
    if (json_is_string(value) && json_string_length(value) < MAX_STRING) {
        char chars[MAX_STRING];
        memcpy(chars, json_string_value(value), json_string_length(value));
        size_t size = LLVMFuzzerMutate((uint8_t *)chars, json_string_length(value), sizeof chars);
        return json_stringn(chars, size);
    }
    if (json_is_integer(value) && draw(seed, 2)) {
        uint64_t old = (uint64_t)json_integer_value(value);
        const uint64_t near[] = {old + 1, old - 1, old * 2, old * 16, old / 2, -old};
        return json_integer((json_int_t)near[draw(seed, COUNT_OF(near))]);
    }
    return json_loads(edges[draw(seed, COUNT_OF(edges))], JSON_DECODE_ANY, NULL);
}

static void mutate(json_t *root, json_t *donor, unsigned *seed)
{
    struct place place = pick(root, NULL, seed);
    if (!place.parent)
        return;
    struct place scion = pick(donor && draw(seed, 2) ? donor : root, &place, seed);
    size_t way = draw(seed, 10);
    if (way < 5)
        replace(place, vary(place.value, seed));
    else if (way < 7)
        replace(place, json_deep_copy(scion.value));
    else if (way < 9)
        graft(place, scion);
    else if (place.key)
        json_object_del(place.parent, place.key);
    else
        json_array_remove(place.parent, place.index);
}

size_t mutate_json(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    static json_t *donor; /* An earlier input, for parts that this one lacks. */
    json_t *root = draw(&seed, 8) ? json_loadb((const char *)bytes, size, 0, NULL) : NULL;
    if (!root)
        return LLVMFuzzerMutate(bytes, size, room);

    mutate(root, donor, &seed);
    char *text = json_dumps(root, JSON_COMPACT);
    size_t length = text ? strlen(text) : SIZE_MAX;
    if (length <= room)
        memcpy(bytes, text, size = length);
    free(text);

    bool swap = draw(&seed, 8) == 0;
    json_decref(swap ? donor : root);
    donor = swap ? root : donor;
    return size;
}
