#include "hostmap.h"

#include "abi.h"
#include "util.h"

#include <link.h>
#include <pthread.h>
#include <unistd.h>

/* The end of the heap, which glibc exports and MPI's memory hooks keep right. sbrk(0) is the same,
 * but UCX makes that a system call. */
extern void *__curbrk; /* NOLINT */

static uint64_t heap_start;
static struct sc_range variables;

static bool contains(struct sc_range range, uint64_t address)
{
    return address - range.base < range.bytes;
}

/* The executable comes first, and its last writable segment has its variables. */
static int find_variables(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            variables = (struct sc_range){object->dlpi_addr + segment->p_vaddr, segment->p_memsz};
    }
    return 1;
}

__attribute__((constructor)) static void note_layout(void)
{
    heap_start = sc_address(sbrk(0));
    dl_iterate_phdr(find_variables, NULL);
}

static struct sc_range find_stack(void)
{
    pthread_attr_t attributes;
    void *base = NULL;
    size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &base, &bytes);
        pthread_attr_destroy(&attributes);
    }
    return (struct sc_range){sc_address(base), bytes};
}

/* Below this frame the stack may not be mapped yet, and a coroutine's frame is elsewhere. */
static bool is_on_stack(uint64_t address)
{
    static _Thread_local struct sc_range stack;
    static _Thread_local bool sought;
    const uint64_t frame = sc_address(__builtin_frame_address(0));
    if (!sought)
        stack = find_stack();
    sought = true;
    return address >= frame && contains(stack, frame) && contains(stack, address);
}

bool sc_hostmap_has(uint64_t address)
{
    return (address >= heap_start &&
            address < sc_address(__atomic_load_n(&__curbrk, __ATOMIC_RELAXED))) ||
           contains(variables, address) || is_on_stack(address);
}
