/* Switching between the stacks of one thread. */
#ifndef SIM_COROUTINE_H
#define SIM_COROUTINE_H

#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

/* All zeros stands for the thread's own stack. */
struct sim_coroutine {
    void *jump[5];
    bool has_left;
    ucontext_t context;
};

/* `body` starts at the first switch to the coroutine, and must not return. */
void sim_coroutine_init(struct sim_coroutine *coroutine, void (*body)(void), void *stack,
                        size_t bytes);

/* Returns when something switches back to `from`, which is the running one. */
void sim_coroutine_switch(struct sim_coroutine *from, struct sim_coroutine *to);

#endif
