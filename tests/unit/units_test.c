#include "harness.h"

#include <errno.h>

#include <buildwarden/sys/units.h>

static const char *const three_gib[] = {"3G", "3GB", "3GiB", "3 gb", "3072M", " 3.0g ", "75%"};

START_TEST(sizes_are_binary_however_they_are_spelt)
{
    uint64_t bytes;
    ck_assert_int_eq(bw_parse_size(three_gib[_i], 4 * BW_GIB, &bytes), 0);
    ck_assert_uint_eq(bytes, 3 * BW_GIB);
}
END_TEST

static const char *const not_sizes[] = {"",     "G",   "-1G", "1,5G", "1e3",
                                        "0x10", "nan", "3GG", "1.2.3"};

START_TEST(what_is_not_a_size_is_refused)
{
    uint64_t bytes;
    ck_assert_int_eq(bw_parse_size(not_sizes[_i], BW_GIB, &bytes), -EINVAL);
}
END_TEST

START_TEST(absurd_values_are_out_of_range)
{
    uint64_t value;
    ck_assert_int_eq(bw_parse_size("99999999999T", 0, &value), -ERANGE);
    ck_assert_int_eq(bw_parse_size("101%", BW_GIB, &value), -ERANGE);
    ck_assert_int_eq(bw_parse_count("99999999999999999999", UINT64_MAX, &value), -ERANGE);
}
END_TEST

static const char *const ninety_minutes[] = {"5400", "90m", "1.5H", "1h30m", "1 hour 30 minutes"};

START_TEST(durations_add_up)
{
    uint64_t ms;
    ck_assert_int_eq(bw_parse_duration(ninety_minutes[_i], &ms), 0);
    ck_assert_uint_eq(ms, 5400000);
}
END_TEST

START_TEST(a_second_number_needs_its_unit)
{
    uint64_t ms;
    ck_assert_int_eq(bw_parse_duration("1h30", &ms), -EINVAL);
    ck_assert_int_eq(bw_parse_duration("1 30m", &ms), -EINVAL);
}
END_TEST

START_TEST(labels_keep_the_digits_that_matter)
{
    struct bw_label label = bw_size_label(2304 * BW_MIB + 100 * BW_MIB);
    ck_assert_str_eq(label.text, "2.3 GiB");
    label = bw_duration_label(185000);
    ck_assert_str_eq(label.text, "3 min 5 s");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sizes_are_binary_however_they_are_spelt, 0, BW_COUNT(three_gib));
    tcase_add_loop_test(tests, what_is_not_a_size_is_refused, 0, BW_COUNT(not_sizes));
    tcase_add_test(tests, absurd_values_are_out_of_range);
    tcase_add_loop_test(tests, durations_add_up, 0, BW_COUNT(ninety_minutes));
    tcase_add_test(tests, a_second_number_needs_its_unit);
    tcase_add_test(tests, labels_keep_the_digits_that_matter);
}
