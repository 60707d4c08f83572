#include "unit.h"

#include "settings.h"

#include <string.h>

static const struct {
    const char *name, *text;
    int64_t value; /* -1: refused */
} examples[] = {
    {"max_bytes", "4096", 4096},
    {"max_bytes", "64M", 64 << 20},
    {"MAX_BYTES", " 64 mib\r\n", 64 << 20},
    {"symmcoll_max_bytes", "\"1.5GB\"", 3 << 29},
    {"max_bytes", "+2k", 2048},
    {"max_bytes", "", SC_UNLIMITED},
    {"max_bytes", "Unlimited", SC_UNLIMITED},
    {"max_bytes", "1,024", -1},
    {"max_bytes", "1.000", -1},
    {"max_bytes", "1 024", -1},
    {"max_bytes", "-1", -1},
    {"max_bytes", "1e6", -1},
    {"max_bytes", "M", -1},
    {"max_bytes", "99999999999T", -1},
    {"max_bytes", "99999999999999999999", -1},
    {"scratch_bytes", "1M", -1},
    {"timeout", "30", 30000},
    {"timeout", "0.5", 500},
    {"timeout", "250 ms", 250},
    {"timeout", "2MIN", 120000},
    {"timeout", "0.0001", -1},
    {"timeout", "0,5", -1},
    {"algorithm", "TwoShot", SC_TWOSHOT},
    {"algorithm", "two", -1},
    {"deterministic", "TRUE", SC_YES},
    {"deterministic", "off", SC_NO},
    {"deterministic", "auto", -1},
    {"cuda_aware", "auto", SC_DETECT},
    {"group_size", "17", -1},
    {"group_size", "0", -1},
    {"group_size", "04", 4},
};

START_TEST(values_as_people_type_them)
{
    const struct sc_setting *const setting = sc_setting_find(examples[_i].name);
    struct sc_settings settings, before;
    sc_settings_default(&settings);
    memcpy(&before, &settings, sizeof before);
    ck_assert_ptr_nonnull(setting);
    const enum sc_status status = sc_setting_parse(setting, examples[_i].text, &settings);
    ck_assert_int_eq(status, examples[_i].value < 0 ? SC_ERR_ARG : SC_OK);
    if (status == SC_OK)
        ck_assert_int_eq(sc_setting_get(setting, &settings), examples[_i].value);
    else
        ck_assert(strstr(sc_message(), setting->variable) &&
                  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): copied whole */
                  memcmp(&settings, &before, sizeof before) == 0);
}
END_TEST

START_TEST(each_row_has_its_own_member_and_a_valid_default)
{
    struct sc_settings settings;
    ck_assert_uint_eq(sc_setting_table[_i].offset, (size_t)_i * sizeof(int64_t));
    ck_assert_int_eq(
        sc_setting_parse(&sc_setting_table[_i], sc_setting_table[_i].fallback, &settings), SC_OK);
}
END_TEST

/* Whatever is accepted is within range, and reads back as the same value. */
START_TEST(any_text_is_safe)
{
    static const char *const pieces[] = {"0",    "1",        "7",  "999999", "9223372036854775807",
                                         ".",    ",",        " ",  "\t",     "\"",
                                         "-",    "+",        "k",  "MiB",    "T",
                                         "ms",   "min",      "on", "mpi",    "%s%n",
                                         "\xff", "unlimited"};
    int accepted = 0;
    for (int round = 0; round < 200000; round++) {
        const struct sc_setting *const setting = &sc_setting_table[draw(SC_SETTINGS)];
        struct sc_settings settings, again;
        char text[256] = "", printed[SC_VALUE_BYTES];
        for (uint64_t n = 1 + draw(1 + draw(8)); n > 0; n--)
            strncat(text, pieces[draw(SC_COUNT_OF(pieces))], 24);
        if (sc_setting_parse(setting, text, &settings) != SC_OK)
            continue;
        const int64_t value = sc_setting_get(setting, &settings);
        sc_setting_format(setting, value, printed);
        if (value < setting->least || value > setting->most ||
            sc_setting_parse(setting, printed, &again) != SC_OK ||
            sc_setting_get(setting, &again) != value)
            ck_abort_msg("%s=\"%s\" came back as \"%s\"", setting->variable, text, printed);
        accepted++;
    }
    ck_assert_int_gt(accepted, 1000);
}
END_TEST

void add_settings_tests(TCase *tests)
{
    tcase_add_loop_test(tests, values_as_people_type_them, 0, SC_COUNT_OF(examples));
    tcase_add_loop_test(tests, each_row_has_its_own_member_and_a_valid_default, 0, SC_SETTINGS);
    tcase_add_test(tests, any_text_is_safe);
}
