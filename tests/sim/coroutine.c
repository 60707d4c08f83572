#include "coroutine.h"

void sim_coroutine_init(struct sim_coroutine *coroutine, void (*body)(void), void *stack,
                        size_t bytes)
{
    coroutine->has_left = false;
    getcontext(&coroutine->context);
    coroutine->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    makecontext(&coroutine->context, body, 0);
    /* AddressSanitizer would clear this much shadow at every swapcontext. */
    coroutine->context.uc_stack = (stack_t){0};
}

/* Only GCC's own built-ins: with clang 14's, a switch crashes. */
#if defined __x86_64__ && !defined __clang__ && !defined __NVCOMPILER && !defined __INTEL_COMPILER

/* swapcontext makes a system call, which would be most of a simulated kernel's time. The C
 * library's longjmp is no help: fortified builds and sanitizers take it to stay on one stack. */
__attribute__((noinline, no_sanitize_address)) static void resume(struct sim_coroutine *coroutine)
{
    if (coroutine->has_left)
        __builtin_longjmp(coroutine->jump, 1);
    setcontext(&coroutine->context);
}

void sim_coroutine_switch(struct sim_coroutine *from, struct sim_coroutine *to)
{
    from->has_left = true;
    if (__builtin_setjmp(from->jump) == 0)
        resume(to);
}

#else

void sim_coroutine_switch(struct sim_coroutine *from, struct sim_coroutine *to)
{
    swapcontext(&from->context, &to->context);
}

#endif
