/* Inputs are small whole numbers, whose sums are exact in any order and type. They repeat with a
 * prime period, so that gigabytes are quick to make and to check. */
#include "bench.h"

#include "arithmetic.h"

#include <stdlib.h>
#include <string.h>

enum { PERIOD = 4099, ALL_RANKS = -1, PAGE = 4096 };

#define ROTATED_BYTES (256 * SC_MIB)

static unsigned generation;

static size_t set_stride(size_t bytes)
{
    return sc_round_up(bytes + (uint64_t)options.offset, PAGE);
}

size_t arena_bytes(void)
{
    /* A size too small for one element per rank is rounded up. */
    const size_t largest = set_stride(sc_max((uint64_t)options.largest, 8 * (uint64_t)ranks));
    return options.rotate ? sc_max(largest, sc_min(ROTATED_BYTES, MAX_SETS * largest)) : largest;
}

const struct arena *data_arena(enum memory memory)
{
    static struct arena arenas[MEMORIES];
    struct arena *const arena = &arenas[memory == CAPTURED ? ORDINARY : memory];
    char **const buffers[] = {&arena->in, &arena->out};
    for (size_t i = 0; i < SC_COUNT_OF(buffers) && !*buffers[i]; i++) {
        if (memory == WINDOW)
            MPIX_Symm_alloc((MPI_Aint)arena_bytes(), MPI_COMM_WORLD, buffers[i]);
        else
            *buffers[i] = memory == HOST ? host_alloc(arena_bytes()) : gpu_alloc(arena_bytes());
    }
    arena->on_host = memory == HOST;
    return arena;
}

struct row data_row(enum sc_collective collective, enum mode mode, enum memory memory,
                    enum sc_type type, int64_t bytes)
{
    const size_t parts = collective == SC_ALLREDUCE ? 1 : (size_t)ranks;
    const size_t element = sc_type_bytes(type), count = sc_max((size_t)bytes / parts / element, 1);
    return (struct row){collective, mode, memory, type, count, count * parts * element};
}

int data_sets(const struct row *row)
{
    return options.rotate ? (int)sc_min(arena_bytes() / set_stride(row->bytes), MAX_SETS) : 1;
}

struct call data_call(const struct row *row, const struct arena *arena, int set)
{
    const size_t offset = (size_t)set * set_stride(row->bytes) + (size_t)options.offset;
    return (struct call){row->collective,
                         arena->in + offset,
                         arena->out + offset,
                         (MPI_Count)row->count,
                         call_type(row->type),
                         MPI_SUM,
                         0,
                         MPI_COMM_WORLD};
}

/* Only 16 ranks of a large job add to any element, which keeps the sum within an int8. */
static unsigned value_of(int owner, size_t index)
{
    const unsigned hash =
        ((unsigned)index + generation) * 2654435761U + (unsigned)owner * 0x3779b97fU;
    return ((size_t)owner + index) % (size_t)ranks < 16 ? hash >> 29 : 0;
}

static void encode(enum sc_type type, unsigned value, char *to)
{
    const float single = (float)value;
    const double wide = value;
    const uint64_t whole = value; /* its low bytes come first on every machine that has CUDA */
    if (sc_type_is_half(type))
        sc_arithmetic_narrow(type, to, &single, 1);
    else
        memcpy(to,
               type == SC_F32   ? (const void *)&single
               : type == SC_F64 ? (const void *)&wide
                                : &whole,
               sc_type_bytes(type));
}

/* `count` elements from `first` on, of one rank's input or of the sum. */
static void generate(enum sc_type type, int owner, size_t first, size_t count, char *to)
{
    const size_t element = sc_type_bytes(type), total = count * element;
    for (size_t i = 0; i < sc_min(count, PERIOD); i++) {
        unsigned value = 0;
        for (int r = 0; r < ranks; r++)
            value += owner == ALL_RANKS || r == owner ? value_of(r, (first + i) % PERIOD) : 0;
        encode(type, value, to + i * element);
    }
    for (size_t done = PERIOD * element; done < total; done *= 2)
        memcpy(to + done, to, sc_min(done, total - done));
}

/* Pinned, and twice the size of any buffer. */
static char *workspace(void)
{
    static void *memory;
    if (!memory)
        CU(cuMemHostAlloc, &memory, 2 * set_stride((size_t)options.largest + 8 * (size_t)ranks), 0);
    return memory;
}

void data_prepare(const struct row *row, const struct arena *arena)
{
    const size_t count = call_in_count(row->collective, row->count, ranks);
    generation++;
    generate(row->type, rank, 0, count, workspace());
    for (int set = 0; set < data_sets(row); set++) {
        const struct call call = data_call(row, arena, set);
        gpu_copy(sc_pointer(sc_address(call.send)), workspace(), count * sc_type_bytes(row->type));
        if (arena->on_host)
            memset(call.recv, 0xa5, row->bytes);
        else
            gpu_fill(call.recv, 0xa5, row->bytes);
    }
}

void data_verify(const struct row *row, const struct arena *arena, enum contender contender)
{
    const size_t part = row->count * sc_type_bytes(row->type);
    const size_t bytes = call_out_count(row->collective, part, ranks);
    char *const expected = workspace(), *const found = expected + bytes;
    if (row->collective == SC_GATHER && rank != 0)
        return;
    if (sc_collective_reduces(row->collective))
        generate(row->type, ALL_RANKS,
                 row->collective == SC_ALLREDUCE ? 0 : (size_t)rank * row->count, row->count,
                 expected);
    for (int r = 0; r < ranks && !sc_collective_reduces(row->collective); r++)
        generate(row->type, r, 0, row->count, expected + (size_t)r * part);
    for (int set = 0; set < data_sets(row); set++) {
        gpu_copy(found, data_call(row, arena, set).recv, bytes);
        if (memcmp(expected, found, bytes) != 0)
            die("WRONG RESULT from %s: %s, %s, %s, %zu bytes", contender_names[contender],
                sc_collective_names[row->collective], mode_names[row->mode],
                memory_names[row->memory], row->bytes);
    }
}
