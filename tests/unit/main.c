#include "unit.h"

uint64_t draw(uint64_t below)
{
    static uint64_t state = 2027;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 24) % below;
}

int main(void)
{
    static const struct {
        const char *name;
        void (*add)(TCase *);
    } groups[] = {{"settings", add_settings_tests}, {"arithmetic", add_arithmetic_tests},
                  {"hostmap", add_hostmap_tests},   {"planning", add_planning_tests},
                  {"strips", add_strips_tests},     {"topology", add_topology_tests},
                  {"tuning", add_tuning_tests}};
    Suite *const suite = suite_create("symmcoll");
    for (size_t i = 0; i < SC_COUNT_OF(groups); i++) {
        TCase *const tests = tcase_create(groups[i].name);
        tcase_set_timeout(tests, 120);
        groups[i].add(tests);
        suite_add_tcase(suite, tests);
    }
    SRunner *const runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
