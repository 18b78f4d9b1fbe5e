/* What the helper accepts, and how much it grants. */
#include "harness.h"

#include <errno.h>
#include <string.h>

#include <buildwarden/model/json.h>

#include "swap/config.h"
#include "swap/folder.h"
#include "swap/protocol.h"

static const struct {
    const char *line;
    int result;
} requests[] = {
    {"lease 16777216\n", 0},
    {"lease 1099511627776\n", 0},
    {"lease 16777215\n", -ERANGE},
    {"lease 1099511627777\n", -ERANGE},
    {"lease 18446744073726328832\n", -ERANGE}, /* 16 MiB, had it wrapped */
    {"lease 0\n", -ERANGE},
    {"lease -16777216\n", -EINVAL},
    {"lease +16777216\n", -EINVAL},
    {"lease 1G\n", -EINVAL},
    {"lease 16777216", -EINVAL},
    {"lease 16777216 /etc\n", -EINVAL},
    {"lease \n", -EINVAL},
    {"\n", -EINVAL},
    {"", -EINVAL},
};

START_TEST(a_request_is_a_size_within_bounds)
{
    uint64_t bytes;
    const char *line = requests[_i].line;
    ck_assert_int_eq(bw_swap_parse_request(line, strlen(line), &bytes, NULL), requests[_i].result);
}
END_TEST

START_TEST(nothing_hides_behind_a_nul)
{
    const char line[] = "lease 16777216\0x\n";
    uint64_t bytes;
    ck_assert_int_eq(bw_swap_parse_request(line, sizeof line - 1, &bytes, NULL), -EINVAL);
}
END_TEST

static int parse(const char *text, struct bw_swap_config *config, struct bw_error *error)
{
    bw_autojson cJSON *json = cJSON_Parse(text);
    return bw_swap_config_from_json(json, config, error);
}

START_TEST(settings_that_are_not_given_keep_their_defaults)
{
    struct bw_swap_config config;
    ck_assert_int_eq(parse("{\"schema_version\": 1, \"cap\": \"1.5 GB\"}", &config, NULL), 0);
    ck_assert_uint_eq(config.cap_bytes, 1536 * BW_MIB);
    ck_assert_uint_eq(config.keep_free_bytes, BW_GIB);
    ck_assert_str_eq(config.folder, "/var/lib/buildwarden");
}
END_TEST

static const struct {
    const char *text;
    const char *complaint;
} bad_settings[] = {
    {"[]", "one JSON object"},
    {"{\"cap\": 8}", "\"cap\" must be a size in quotes"},
    {"{\"keep_free\": \"-1G\"}", "\"keep_free\" must be a size"},
    {"{\"folder\": \"~/swap\"}", "\"folder\" must be an absolute path"},
    {"{\"Cap\": \"8G\"}", "\"Cap\" is not a setting"},
    {"{\"cap\": \"1G\", \"cap\": \"8G\"}", "\"cap\" is given twice"},
    {"{\"schema_version\": 2}", "\"schema_version\" must be the number 1"},
};

START_TEST(a_bad_setting_is_named)
{
    struct bw_swap_config config;
    struct bw_error error;
    ck_assert_int_eq(parse(bad_settings[_i].text, &config, &error), -EINVAL);
    ck_assert_msg(strstr(error.text, bad_settings[_i].complaint), "%s", error.text);
}
END_TEST

START_TEST(a_grant_is_the_most_that_breaks_no_bound)
{
    uint64_t seed = 4;
    for (int round = 0; round < 2000; round++) {
        struct bw_swap_config config = {.cap_bytes = random_below(&seed, BW_GIB),
                                        .keep_free_bytes = random_below(&seed, BW_GIB)};
        uint64_t leased = random_below(&seed, BW_GIB);
        uint64_t free_disk = random_below(&seed, 2 * BW_GIB);
        uint64_t asked = BW_SWAP_SMALLEST_LEASE + random_below(&seed, BW_GIB);
        uint64_t granted = asked;
        bool allowed = bw_swap_config_allow(&config, leased, free_disk, &granted, NULL) == 0;

        uint64_t more = allowed ? granted + BW_MIB : BW_SWAP_SMALLEST_LEASE;
        ck_assert(more > asked || leased + more > config.cap_bytes ||
                  more + config.keep_free_bytes > free_disk);
        if (allowed) {
            ck_assert(granted >= BW_SWAP_SMALLEST_LEASE && granted <= asked);
            ck_assert_uint_le(leased + granted, config.cap_bytes);
            ck_assert_uint_le(granted + config.keep_free_bytes, free_disk);
        }
    }
}
END_TEST

START_TEST(only_names_that_the_helper_gives_are_its_files)
{
    write_scratch("buildwarden-00000000deadbeef.swap", "");
    write_scratch("buildwarden-00000000deadbeef.swap.bak", "");
    write_scratch("buildwarden-1.swap", "");
    write_scratch("swapfile", "");
    bw_autostrings struct bw_strings files = bw_swap_files(scratch());
    ck_assert_uint_eq(files.count, 1);
    ck_assert_str_eq(files.items[0] + strlen(scratch()), "/buildwarden-00000000deadbeef.swap");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_request_is_a_size_within_bounds, 0, BW_COUNT(requests));
    tcase_add_test(tests, nothing_hides_behind_a_nul);
    tcase_add_test(tests, settings_that_are_not_given_keep_their_defaults);
    tcase_add_loop_test(tests, a_bad_setting_is_named, 0, BW_COUNT(bad_settings));
    tcase_add_test(tests, a_grant_is_the_most_that_breaks_no_bound);
    tcase_add_test(tests, only_names_that_the_helper_gives_are_its_files);
}
