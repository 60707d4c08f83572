#include "unit.h"

#include "reduction.h"
#include "settings.h"
#include "tuning.h"

#include <string.h>

#define HEAD "symmcoll-tuning 1\n"
#define ROW "pcie any 4 allreduce 48K 1.5M 4096 unlimited"

static enum sc_status load_file(FILE *file, struct sc_crossover_table *table)
{
    char path[64];
    fflush(file);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    const enum sc_status status = sc_tuning_load(path, table);
    fclose(file);
    return status;
}

static enum sc_status load(const char *text, size_t bytes, struct sc_crossover_table *table)
{
    FILE *const file = tmpfile();
    fwrite(text, 1, bytes, file);
    return load_file(file, table);
}

static struct sc_crossovers find(const struct sc_crossover_table *table, enum sc_fabric_class class,
                                 int ranks, int capability, enum sc_collective collective)
{
    struct sc_crossovers found[SC_COLLECTIVES];
    memset(found, 0xff, sizeof found);
    sc_crossovers_find(
        table, &(struct sc_fabric){.class = class, .ranks = ranks, .capability = capability},
        found);
    return found[collective];
}

/* Format 1. Every later version of the library must read these. */
static const char *const alike[] = {
    HEAD ROW "\n",
    HEAD ROW,
    "symmcoll-tuning 1\r\n" ROW "\r\n",
    "symmcoll-tuning 1\r" ROW "\r",
    "\xef\xbb\xbf" HEAD ROW,
    "# mine\n\n  SYMMCOLL-Tuning\t1 # the format\n \t\n" ROW "# na\xc3\xafve, \xff\n\n",
    HEAD "\tPCIe  ANY\t4-4 AllReduce 48 KiB 1536kb 4096 B Unlimited  \n",
    HEAD "pcie sm_80 2-8 all 48 k 1.5 MB 4K unlimited",
    HEAD "pcie any 1-16 all 1 2 3 4\n\xef\xbb\xbf" HEAD ROW,
    HEAD ROW "\npcie sm_100 4 all 1 2 3 4\npcie any 5 all 1 2 3 4\npcie any 4 gather 1 2 3 4\n"
             "one-gpu any 4 all 1 2 3 4",
};

START_TEST(files_as_people_type_them)
{
    struct sc_crossover_table table;
    ck_assert_msg(load(alike[_i], strlen(alike[_i]), &table) == SC_OK, "%s", sc_message());
    const struct sc_crossovers found = find(&table, SC_PCIE, 4, 90, SC_ALLREDUCE);
    ck_assert_int_eq(found.oneshot_up_to, 48 << 10);
    ck_assert_int_eq(found.twohop_up_to, 3 << 19);
    ck_assert_int_eq(found.twoshot_above, 4096);
    ck_assert_int_eq(found.multimem_above, SC_UNLIMITED);
}
END_TEST

static const char *const refused[][2] = {
    {"", "no line says \"symmcoll-tuning 1\""},
    {"\n# mine\n" ROW, "line 3: expected \"symmcoll-tuning 1\""},
    {"symmcoll-tuning 2\n", "line 1: format 2 needs a later symmcoll"},
    {"symmcoll-tuning\n", "line 1: expected"},
    {"symmcoll-tuning 1\r\n\r\npcie any 4 all 1 2 3\r\n", "line 3: a row has 8 columns"},
    {HEAD ROW " measured", "found 9"},
    {HEAD ROW " 1 2 3 K", "found 11"},
    {HEAD "pcie,any,4,all,1,2,3,4", "with blanks between them"},
    {HEAD "nvlink any 4 all 1 2 3 4", "line 2: topology is \"nvlink\""},
    {HEAD "pcie H100 4 all 1 2 3 4", "gpu is \"H100\""},
    {HEAD "pcie any 17 all 1 2 3 4", "ranks is \"17\""},
    {HEAD "pcie any 4-2 all 1 2 3 4", "ranks is \"4-2\""},
    {HEAD "pcie any 4 bcast 1 2 3 4", "collective is \"bcast\""},
    {HEAD "pcie any 4 all -1 2 3 4", "oneshot is \"-1\""},
    {HEAD "pcie any 4 all 1 1,5M 3 4", "channels is \"1,5M\""},
    {HEAD "pcie any 4 all 1 2 1.000 4", "twoshot is \"1.000\""},
    {HEAD "pcie any 4 all 1 2 3 99999999999T", "multimem is"},
    {HEAD "pcie any 4 all 1 2 3 0000000000000000000000000000000004", "too long"},
};

START_TEST(a_bad_line_is_named)
{
    struct sc_crossover_table table;
    ck_assert_int_eq(load(refused[_i][0], strlen(refused[_i][0]), &table), SC_ERR_ARG);
    ck_assert_msg(strstr(sc_message(), refused[_i][1]), "%s", sc_message());
}
END_TEST

START_TEST(other_files_are_refused)
{
    struct sc_crossover_table table;
    ck_assert_int_eq(load("\xff\xfes\0y\0", 6, &table), SC_ERR_ARG);
    ck_assert_ptr_nonnull(strstr(sc_message(), "not ASCII or UTF-8"));
    ck_assert_int_eq(sc_tuning_load("/dev/zero", &table), SC_ERR_ARG);
    ck_assert_ptr_nonnull(strstr(sc_message(), "larger than 256 KiB"));
    ck_assert_int_eq(sc_tuning_load("/", &table), SC_ERR_ARG);
    ck_assert_ptr_nonnull(strstr(sc_message(), "directory"));
}
END_TEST

START_TEST(only_different_rows_count_towards_the_limit)
{
    struct sc_crossover_table table;
    FILE *const file = tmpfile();
    fputs(HEAD, file);
    for (int i = 0; i < 1000; i++)
        fprintf(file, "pcie any %d %s %d 0 0 0\n", 1 + i % 16, sc_collective_names[i / 16 % 4], i);
    if (_i)
        fputs("one-gpu any 2 all 0 0 0 0\n", file);
    ck_assert_int_eq(load_file(file, &table), _i ? SC_ERR_ARG : SC_OK);
    if (_i)
        ck_assert_ptr_nonnull(strstr(sc_message(), "line 1002: a file can have 64 different rows"));
    else
        ck_assert_int_eq(find(&table, SC_PCIE, 1, 90, SC_ALLREDUCE).oneshot_up_to, 960);
}
END_TEST

/* Written to a file under a row that hides them all, the defaults come back. */
START_TEST(the_defaults_are_a_whole_table)
{
    static const int capabilities[] = {70, 90, 100};
    const struct sc_crossover_table none = {0};
    const enum sc_fabric_class class = (enum sc_fabric_class)_i;
    struct sc_crossover_table table;
    FILE *const file = tmpfile();
    sc_tuning_print_header(file);
    sc_tuning_print_row(
        file,
        &(struct sc_crossover_row){class, 0, 1, SC_MAX_RANKS, SC_ALL_COLLECTIVES, {1, 1, 1, 1}},
        "");
    for (const struct sc_default_row *entry = sc_default_rows; entry->source; entry++)
        sc_tuning_print_row(file, &entry->row, entry->source);
    ck_assert_msg(load_file(file, &table) == SC_OK, "%s", sc_message());
    for (int i = 0; i < SC_MAX_RANKS * SC_COLLECTIVES * 3; i++) {
        const enum sc_collective collective = (enum sc_collective)(i / 3 % SC_COLLECTIVES);
        const int ranks = 1 + i / 3 / SC_COLLECTIVES, capability = capabilities[i % 3];
        const struct sc_crossovers built_in = find(&none, class, ranks, capability, collective);
        const struct sc_crossovers read = find(&table, class, ranks, capability, collective);
        ck_assert_int_gt(built_in.oneshot_up_to, 1);
        ck_assert_mem_eq(&built_in, &read, sizeof read);
    }
}
END_TEST

START_TEST(any_damage_is_safe)
{
    int accepted = 0;
    for (int round = 0; round < 3000; round++) {
        struct sc_crossover_table table;
        char text[] = HEAD ROW "\none-gpu sm_90 2-16 all 1 KiB 2 3 4 # measured\n";
        for (uint64_t n = 1 + draw(3); n > 0; n--)
            text[draw(sizeof text - 1)] = " \n\r#-09K%\xef"[draw(10)];
        if (load(text, sizeof text - 1, &table) != SC_OK)
            continue;
        accepted++;
        for (const struct sc_crossover_row *row = table.rows; row < table.rows + table.count; row++)
            if (row->class >= SC_FABRIC_CLASSES || row->fewest < 1 || row->most > SC_MAX_RANKS ||
                row->sizes.oneshot_up_to < 0)
                ck_abort_msg("%s", text);
    }
    ck_assert_int_gt(accepted, 100);
}
END_TEST

void add_tuning_tests(TCase *tests)
{
    tcase_add_loop_test(tests, files_as_people_type_them, 0, SC_COUNT_OF(alike));
    tcase_add_loop_test(tests, a_bad_line_is_named, 0, SC_COUNT_OF(refused));
    tcase_add_test(tests, other_files_are_refused);
    tcase_add_loop_test(tests, only_different_rows_count_towards_the_limit, 0, 2);
    tcase_add_loop_test(tests, the_defaults_are_a_whole_table, 0, SC_FABRIC_CLASSES);
    tcase_add_test(tests, any_damage_is_safe);
}
