/* check suites for the parts that need neither MPI nor a GPU. */
#ifndef UNIT_H
#define UNIT_H

#include "util.h"

#include <check.h>

void add_settings_tests(TCase *tests);
void add_arithmetic_tests(TCase *tests);
void add_hostmap_tests(TCase *tests);
void add_planning_tests(TCase *tests);
void add_strips_tests(TCase *tests);
void add_topology_tests(TCase *tests);
void add_tuning_tests(TCase *tests);

/* Seeded: each test sees the same numbers on every run. */
uint64_t draw(uint64_t below);

#endif
