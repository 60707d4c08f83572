#include "unit.h"

#include "hostmap.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static void *look_from_thread(void *other)
{
    const int own = 0;
    return sc_hostmap_has(sc_address(&own)) && !sc_hostmap_has(sc_address(other)) ? other : NULL;
}

START_TEST(the_programs_own_memory_is_known)
{
    static int variable;
    int local = 0;
    pthread_t thread;
    void *answer = NULL;
    const char *const heap = sbrk(4096);
    ck_assert(sc_hostmap_has(sc_address(&variable)));
    ck_assert(sc_hostmap_has(sc_address(&local)));
    ck_assert(sc_hostmap_has(sc_address(heap + 4095)));
    ck_assert_int_eq(pthread_create(&thread, NULL, look_from_thread, &local), 0);
    pthread_join(thread, &answer);
    ck_assert_ptr_eq(answer, &local);
}
END_TEST

/* As the driver reserves device addresses: anywhere, also right beside the heap and the stack. */
START_TEST(no_other_mapping_is)
{
    const uint64_t page = (uint64_t)getpagesize();
    const uint64_t hints[] = {
        0, sc_round_up(sc_address(sbrk(0)), page),
        sc_round_down(sc_address(__builtin_frame_address(0)) - 4 * SC_MIB, page)};
    const void *const mapping =
        mmap(sc_pointer(hints[_i]), page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(mapping, MAP_FAILED);
    ck_assert(!sc_hostmap_has(sc_address(mapping)));
}
END_TEST

void add_hostmap_tests(TCase *tests)
{
    tcase_add_test(tests, the_programs_own_memory_is_known);
    tcase_add_loop_test(tests, no_other_mapping_is, 0, 3);
}
