/* What is made of the drivers' answers, on machines that are not at hand. */
#include <stdlib.h>
#include <string.h>

#include "gpu/device/discover.h"
#include "tests/support/support.h"

enum { AMD = 0x1002, INTEL = 0x8086, NO_BUS = 0, QUERY_PCI = 0x410F, QUERY_ENGINES = 0x4254 };

/* A platform is the name of its vendor, and a device is one of these. */
struct card {
    const char *platform, *name, *language;
    cl_uint maker, domain, bus, units, engines;
};

static const char rocm[] = "Advanced Micro Devices, Inc.", intel[] = "Intel(R) Corporation",
                  mesa[] = "Mesa/X.org", clover[] = "Mesa";
static const struct card *cards; /* up to one with no platform */

static cl_int answer(void *out, size_t room, const void *value, size_t size)
{
    if (size > room)
        return CL_INVALID_VALUE;
    memcpy(out, value, size);
    return CL_SUCCESS;
}

/* A platform comes once for each of its cards, as if several vendor files named it. */
cl_int __wrap_clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    for (*count = 0; cards[*count].platform; ++*count)
        platforms[*count] = (cl_platform_id)cards[*count].platform;
    return CL_SUCCESS;
}

cl_int __wrap_clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t room,
                                void *out, size_t *size)
{
    assert_int_equal(what, CL_PLATFORM_VENDOR);
    return answer(out, room, platform, strlen((const char *)platform) + 1);
}

cl_int __wrap_clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                             cl_device_id *ids, cl_uint *count)
{
    *count = 0;
    for (const struct card *card = cards; card->platform; card++)
        if (card->platform == (const char *)platform)
            ids[(*count)++] = (cl_device_id)card;
    return CL_SUCCESS;
}

cl_int __wrap_clGetDeviceInfo(cl_device_id id, cl_device_info what, size_t room, void *out,
                              size_t *size)
{
    const struct card *card = (const struct card *)id;
    const cl_uint address[4] = {card->domain, card->bus};
    switch (what) {
    case CL_DEVICE_TYPE:
        return answer(out, room, &(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type));
    case CL_DEVICE_NAME:
        return answer(out, room, card->name, strlen(card->name) + 1);
    case CL_DEVICE_OPENCL_C_VERSION:
        return answer(out, room, card->language, strlen(card->language) + 1);
    case CL_DEVICE_VENDOR_ID:
        return answer(out, room, &card->maker, sizeof card->maker);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return answer(out, room, &card->units, sizeof card->units);
    case QUERY_ENGINES:
        return answer(out, room, &card->engines, sizeof card->engines);
    case QUERY_PCI:
        if (card->bus == NO_BUS)
            return CL_INVALID_VALUE;
        return answer(out, room, address, sizeof address);
    default:
        if (what > CL_DEVICE_PRINTF_BUFFER_SIZE) /* an extension */
            return CL_INVALID_VALUE;
        memset(out, 0, room);
        return CL_SUCCESS;
    }
}

static void assert_lists(const struct card *machine, const char *expected)
{
    cards = machine;
    size_t count = 0;
    struct device_info *list = devices_discover(&count);
    char names[256] = "";
    for (size_t i = 0; i < count; i++)
        snprintf(strchr(names, '\0'), 32, "%s;", list[i].name);
    free(list);
    assert_string_equal(names, expected);
}

static void a_card_is_listed_once_under_its_makers_driver(void **state)
{
    static const struct card machine[] = {
        {mesa, "Mesa's Radeon", "", AMD, 1, 0xc1},
        {mesa, "Mesa's Arc", "", INTEL, 0, 0x03},
        {mesa, "Mesa's alone", "", AMD, 0, 0x41},
        {clover, "Clover's Radeon", "", AMD, 0, NO_BUS},
        {rocm, "gfx1100", "", AMD, 0, 0xc1},
        {intel, "Arc", "", INTEL, 0, 0x03},
        {0},
    };
    assert_lists(machine, "Arc;Mesa's alone;gfx1100;");
}

static void cards_that_only_look_alike_all_stay(void **state)
{
    static const struct card partitions[] = {
        {rocm, "gfx942:a", "", AMD, 0, 0xc1}, {rocm, "gfx942:b", "", AMD, 0, 0xc1}, {0}};
    assert_lists(partitions, "gfx942:a;gfx942:b;");

    static const struct card no_addresses[] = {{mesa, "one", "", AMD, 0, NO_BUS},
                                               {mesa, "two", "", AMD, 0, NO_BUS},
                                               {intel, "Arc", "", INTEL, 0, 0x03},
                                               {0}};
    assert_lists(no_addresses, "one;two;Arc;");
}

static void families_and_atomics_follow_the_driver(void **state)
{
    static const struct card machine[] = {
        {rocm, "gfx906:sramecc+:xnack-", "OpenCL C 2.0 ", AMD, 0, 1, 60},
        {intel, "Intel(R) Arc(TM) A770 Graphics", "OpenCL C 1.2 ", INTEL, 0, 2, 512, 16},
        {mesa, "AMD Radeon RX 580", "OpenCL C 1.2 ", AMD, 0, 3, 36},
        {0},
    };
    cards = machine;
    size_t count = 0;
    struct device_info *list = devices_discover(&count);
    assert_int_equal(count, 3);
    assert_string_equal(list[0].architecture, "gfx906");
    assert_string_equal(list[0].family->name, "Vega 20");
    assert_true(list[0].has_scoped_atomics);
    assert_string_equal(list[1].family->name, "Xe HPG");
    assert_int_equal(list[1].compute_units, 32);
    assert_false(list[1].has_scoped_atomics);
    assert_string_equal(list[2].family->name, "other GPU");
    free(list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_card_is_listed_once_under_its_makers_driver),
        cmocka_unit_test(cards_that_only_look_alike_all_stay),
        cmocka_unit_test(families_and_atomics_follow_the_driver),
    };
    setenv("OCL_ICD_VENDORS", "/nonexistent", 1); /* or a real driver would join these */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
