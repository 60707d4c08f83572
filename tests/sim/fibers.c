#include "coroutine.h"
#include "sim.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { STACK_BYTES = 128 << 10 };
enum state { RUNNABLE, SPINNING, AT_BARRIER, IN_WARP, FINISHED };

struct CUfunc_st *sim_kernels;

/* A thread can be one exchange ahead of another that is still reading. */
struct warp {
    uint32_t arrivals, values[2][SIM_WARP];
};

struct block {
    uint32_t waiting, alive;
    bool votes, verdict;
    const void *kinds[SIM_SHARED_KINDS];
    _Alignas(16) char shared[SIM_SHARED_KINDS][SIM_SHARED_BYTES];
    struct fiber *fibers[SIM_THREADS];
    struct warp warps[SIM_THREADS / SIM_WARP];
};

struct fiber {
    enum state state;
    struct sim_place place;
    struct block *block;
    struct sim_coroutine coroutine;
};

/* One for each stream's thread, which keeps its fibers from launch to launch. */
static _Thread_local struct {
    struct sim_coroutine coroutine;
    const struct sim_launch *launch;
    struct fiber *current;
    struct block **blocks;
    uint32_t block_count, launches;
} scheduler;

void sim_idle(unsigned turn)
{
    if (turn < 200)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, 50000}, NULL);
}

static void yield(enum state state)
{
    scheduler.current->state = state;
    sim_coroutine_switch(&scheduler.current->coroutine, &scheduler.coroutine);
}

const struct sim_place *sim_here(void)
{
    return &scheduler.current->place;
}

void sim_relax(void)
{
    yield(SPINNING);
}

bool sim_block_all(bool vote)
{
    struct block *const block = scheduler.current->block;
    block->votes &= vote;
    block->waiting++;
    yield(AT_BARRIER);
    return block->verdict;
}

const uint32_t *sim_warp_share(uint32_t value)
{
    struct block *const block = scheduler.current->block;
    const uint32_t thread = sim_here()->thread, lane = thread % SIM_WARP;
    struct warp *const warp = &block->warps[thread / SIM_WARP];
    uint32_t *const values = warp->values[warp->arrivals / SIM_WARP % 2];
    values[lane] = value;
    if (++warp->arrivals % SIM_WARP)
        yield(IN_WARP);
    else
        for (uint32_t t = thread - lane; t < thread - lane + SIM_WARP; t++)
            block->fibers[t]->state = RUNNABLE;
    return values;
}

void *sim_shared(const void *kind)
{
    struct block *const block = scheduler.current->block;
    for (int i = 0; i < SIM_SHARED_KINDS; i++) {
        if (!block->kinds[i] || block->kinds[i] == kind) {
            block->kinds[i] = kind;
            return block->shared[i];
        }
    }
    sim_die("a kernel has too many shared objects", 0);
}

static void run_fiber(void)
{
    for (;;) {
        scheduler.launch->function->entry(scheduler.launch->arguments);
        scheduler.current->block->alive--;
        yield(FINISHED);
    }
}

static void *checked(void *memory)
{
    if (!memory || memory == MAP_FAILED)
        sim_die("out of memory for a kernel's threads", 0);
    return memory;
}

static void create_fiber(struct block *block, uint32_t thread)
{
    struct fiber *const fiber = block->fibers[thread] = checked(calloc(1, sizeof *fiber));
    fiber->block = block;
    void *const stack = checked(
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    sim_coroutine_init(&fiber->coroutine, run_fiber, stack, STACK_BYTES);
}

static void prepare(const struct sim_launch *launch)
{
    if (launch->blocks > scheduler.block_count)
        scheduler.blocks =
            checked(realloc(scheduler.blocks, launch->blocks * sizeof(struct block *)));
    for (; scheduler.block_count < launch->blocks; scheduler.block_count++)
        scheduler.blocks[scheduler.block_count] = checked(calloc(1, sizeof(struct block)));
    for (uint32_t b = 0; b < launch->blocks; b++) {
        struct block *const block = scheduler.blocks[b];
        block->alive = launch->threads;
        block->votes = true;
        memset(block->kinds, 0, sizeof block->kinds);
        memset(block->shared, 0xd5, sizeof block->shared);
        for (uint32_t t = 0; t < launch->threads; t++) {
            if (!block->fibers[t])
                create_fiber(block, t);
            block->fibers[t]->place = (struct sim_place){t, launch->threads, b, launch->blocks};
            block->fibers[t]->state = RUNNABLE;
        }
    }
    scheduler.launch = launch;
}

/* One turn for each thread whose state is at most `ready`. Returns the set of states that followed.
 */
static unsigned run_threads(const struct block *block, uint32_t threads, enum state ready)
{
    unsigned states = 0;
    for (uint32_t i = 0; i < threads; i++) {
        /* The order changes between launches: nothing may depend on it. */
        struct fiber *const fiber = block->fibers[scheduler.launches % 2 ? i : threads - 1 - i];
        if (fiber->state > ready)
            continue;
        scheduler.current = fiber;
        sim_coroutine_switch(&scheduler.coroutine, &fiber->coroutine);
        states |= 1u << fiber->state;
    }
    return states;
}

/* Until every thread waits for more than its warp. True if any did more than spin. */
static bool run_block(struct block *block, uint32_t threads)
{
    unsigned states = 0;
    for (unsigned last = run_threads(block, threads, SPINNING); last;) {
        states |= last;
        last = run_threads(block, threads, RUNNABLE);
    }
    if (!states && block->alive)
        sim_die("some threads of a warp skipped an exchange", 0);
    if (block->waiting && block->waiting == block->alive) {
        if (block->alive != threads)
            sim_die("some threads of a block skipped a barrier", 0);
        block->verdict = block->votes;
        block->votes = true;
        block->waiting = 0;
        for (uint32_t t = 0; t < threads; t++)
            block->fibers[t]->state = RUNNABLE;
    }
    return states & (1u << AT_BARRIER | 1u << FINISHED);
}

void sim_launch_run(const struct sim_launch *launch)
{
    prepare(launch);
    scheduler.launches++;
    for (unsigned idle = 0, alive = 1; alive;) {
        bool progressed = false;
        alive = 0;
        for (uint32_t i = 0; i < launch->blocks; i++) {
            struct block *const block =
                scheduler.blocks[(i + scheduler.launches / 2) % launch->blocks];
            progressed |= run_block(block, launch->threads);
            alive += block->alive;
        }
        idle = progressed ? 0 : idle + 1;
        if (idle)
            sim_idle(idle);
    }
}
