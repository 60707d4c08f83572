#include "trial.h"

#include "comm.h"

#include <stddef.h>

enum { GUARD = 256, POISON = 0xa5 };

void rig_adopt(struct rig *rig, MPI_Comm comm, size_t bytes)
{
    *rig = (struct rig){.comm = comm, .bytes = bytes};
    if (comm == MPI_COMM_NULL)
        return;
    rig->rank = rank_in(comm);
    rig->size = size_of(comm);
    rig->stream = machine.gpu ? gpu_stream() : NULL;
}

bool rig_open(struct rig *rig, int size, const char *hints, size_t bytes)
{
    rig_adopt(rig, comm_open(size, hints), bytes);
    return rig->comm != MPI_COMM_NULL;
}

void rig_add_windows(struct rig *rig)
{
    OK(MPIX_Symm_alloc((MPI_Aint)rig->bytes, rig->comm, &rig->memory[ALLOCATED]));
    rig->memory[REGISTERED] = gpu_alloc(rig->bytes + GUARD) + GUARD;
    OK(MPIX_Symm_register(rig->memory[REGISTERED], (MPI_Aint)rig->bytes, rig->comm));
}

void rig_force(const struct rig *rig, const char *algorithm)
{
    char hint[64] = "algorithm=";
    OK(comm_hint(rig->comm, strncat(hint, algorithm, sizeof hint - strlen(hint) - 1)));
}

uint32_t rig_channel_rounds(const struct rig *rig)
{
    struct sc_comm *comm = NULL;
    uint32_t turn = 0;
    CHECK(sc_comm_find(rig->comm, &comm) == SC_OK && comm, "no state");
    const uint64_t scratch = sc_region_of(&comm->team.scratch, rig->rank);
    gpu_copy(&turn, sc_pointer(scratch + comm->team.geometry.twohop_offset), sizeof turn);
    return turn / 2;
}

static char *allocate(const struct rig *rig, enum kind kind)
{
    CUdeviceptr device = 0;
    void *host = NULL;
    CHECK(kind != ALLOCATED && kind != REGISTERED, "the rig has no windows");
    if (kind == PLAIN)
        return gpu_alloc(rig->bytes);
    if (kind == PAGEABLE)
        return host_alloc(rig->bytes);
    if (kind == PINNED)
        CU(cuMemHostAlloc, &host, rig->bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    else if (kind == MANAGED)
        CUX(cuMemAllocManaged, &device, rig->bytes, CU_MEM_ATTACH_GLOBAL);
    else
        CUX(cuMemAllocAsync, &device, rig->bytes, rig->stream);
    CU(cuStreamSynchronize, rig->stream);
    return host ? host : sc_pointer(device);
}

void rig_close(struct rig *rig)
{
    char *const *const memory = rig->memory;
    if (memory[ALLOCATED] && rig->comm != MPI_COMM_NULL) {
        OK(MPIX_Symm_free(memory[ALLOCATED], rig->comm));
        OK(MPIX_Symm_deregister(memory[REGISTERED], rig->comm));
    }
    if (memory[REGISTERED])
        gpu_free(memory[REGISTERED] - GUARD);
    for (enum kind kind = PLAIN; kind <= MANAGED; kind++)
        if (memory[kind] && kind != ALLOCATED && kind != REGISTERED)
            gpu_free(memory[kind]);
    if (memory[PINNED])
        CU(cuMemFreeHost, memory[PINNED]);
    free(memory[PAGEABLE]);
    if (rig->stream)
        CU(cuStreamDestroy, rig->stream);
    comm_close(&rig->comm);
}

void rig_recycle(struct rig *rig)
{
    memset(rig->used, 0, sizeof rig->used);
}

static char *take(struct rig *rig, enum kind kind, size_t offset, size_t bytes)
{
    if (!rig->memory[kind])
        rig->memory[kind] = allocate(rig, kind);
    char *const buffer = rig->memory[kind] + rig->used[kind] + GUARD + offset;
    rig->used[kind] += sc_round_up(bytes + 3 * (uint64_t)GUARD, GUARD);
    CHECK(rig->used[kind] <= rig->bytes && offset < GUARD, "the rig is too small");
    return buffer;
}

struct trial trial_on(enum kind kind, struct trial trial)
{
    trial.in_kind = trial.out_kind = kind;
    return trial;
}

struct trial trial_of(enum sc_collective collective, enum interface interface, size_t count)
{
    return (struct trial){.collective = collective,
                          .interface = interface,
                          .recipe = {SC_F32, SC_SUM, EXACT, 0},
                          .count = count};
}

static bool receives(const struct rig *rig, const struct trial *trial)
{
    return trial->collective != SC_GATHER || rig->rank == trial->root;
}

static bool is_in_place(const struct rig *rig, const struct trial *trial)
{
    return trial->in_place && receives(rig, trial);
}

/* A buffer with its guards, as it is before the call. */
static char *image_before(const struct rig *rig, const struct trial *trial, bool of_output)
{
    const size_t bytes = of_output ? trial->out_bytes : trial->in_bytes;
    char *const image =
        memset(host_alloc(bytes + 2 * (size_t)GUARD), POISON, bytes + 2 * (size_t)GUARD);
    const size_t own_slot = of_output && !sc_collective_reduces(trial->collective)
                                ? (size_t)rig->rank * trial->in_bytes
                                : 0;
    if (!of_output || is_in_place(rig, trial))
        reference_input(&trial->recipe, rig->rank, 0,
                        call_in_count(trial->collective, trial->count, rig->size),
                        image + GUARD + own_slot);
    return image;
}

void trial_refill(struct rig *rig, struct trial *trial)
{
    trial->recipe.seed = ++rig->trials;
    for (int side = is_in_place(rig, trial); side < 2; side++) {
        char *const image = image_before(rig, trial, side);
        gpu_copy((side ? trial->out : trial->in) - GUARD, image,
                 (side ? trial->out_bytes : trial->in_bytes) + 2 * (size_t)GUARD);
        free(image);
    }
}

void trial_prepare(struct rig *rig, struct trial *trial)
{
    const size_t part = trial->count * sc_type_bytes(trial->recipe.type);
    trial->in_bytes = call_in_count(trial->collective, part, rig->size);
    trial->out_bytes = call_out_count(trial->collective, part, rig->size);
    if (trial->in_place)
        trial->out_bytes = sc_max(trial->out_bytes, trial->in_bytes);
    trial->in = take(rig, trial->in_kind, trial->in_offset, trial->in_bytes);
    trial->out = take(rig, trial->out_kind, trial->out_offset, trial->out_bytes);
    trial->call = (struct call){trial->collective,
                                is_in_place(rig, trial) ? MPI_IN_PLACE : trial->in,
                                receives(rig, trial) ? trial->out : NULL,
                                (MPI_Count)trial->count,
                                trial->handle ? *trial->handle : handle_of_type(trial->recipe.type),
                                handle_of_op(trial->recipe.op),
                                trial->root,
                                rig->comm};
    trial_refill(rig, trial);
}

/* Frees `expected`. Bytes from `free_from` to the end of the buffer may hold anything. */
static void compare(const struct rig *rig, const struct trial *t, bool of_output, char *expected,
                    size_t free_from)
{
    const size_t bytes = of_output ? t->out_bytes : t->in_bytes, all = bytes + 2 * (size_t)GUARD;
    char *const found = host_alloc(all);
    gpu_copy(found, (of_output ? t->out : t->in) - GUARD, all);
    memcpy(expected + GUARD + free_from, found + GUARD + free_from, bytes - free_from);
    size_t at = memcmp(found, expected, all) == 0 ? all : 0;
    while (at < all && found[at] == expected[at])
        at++;
    CHECK(at == all,
          "%s byte %td of %zu is %#x, not %#x: %s by %s, %d ranks, interface %d, %zu x %s, %s, in "
          "place %d, kinds %d %d, offsets %zu %zu",
          of_output ? "output" : "input", (ptrdiff_t)at - GUARD, bytes, (uint8_t)found[at],
          (uint8_t)expected[at], sc_collective_names[t->collective],
          comm_info(rig->comm, "last_algorithm"), rig->size, t->interface, t->count,
          sc_type_names[t->recipe.type], sc_op_names[t->recipe.op], t->in_place, t->in_kind,
          t->out_kind, t->in_offset, t->out_offset);
    free(found);
    free(expected);
}

void trial_verify_untouched(const struct rig *rig, const struct trial *trial)
{
    compare(rig, trial, true, image_before(rig, trial, true), trial->out_bytes);
}

void trial_verify(const struct rig *rig, const struct trial *trial)
{
    const size_t part = trial->count * sc_type_bytes(trial->recipe.type);
    char *const expected = image_before(rig, trial, true);
    if (sc_collective_reduces(trial->collective))
        reference_reduce(&trial->recipe, rig->size,
                         trial->collective == SC_ALLREDUCE ? 0 : (size_t)rig->rank * trial->count,
                         trial->count, expected + GUARD);
    else
        for (int r = 0; r < rig->size && receives(rig, trial); r++)
            reference_input(&trial->recipe, r, 0, trial->count,
                            expected + GUARD + (size_t)r * part);
    compare(rig, trial, true, expected, call_out_count(trial->collective, part, rig->size));
    if (!is_in_place(rig, trial))
        compare(rig, trial, false, image_before(rig, trial, false), trial->in_bytes);
}

void trial_call(const struct rig *rig, const struct trial *trial)
{
    MPIX_Symm_work work = MPIX_SYMM_WORK_NULL;
    CUgraphExec graph = NULL;
    if (trial->interface == BLOCKING) {
        OK(call_blocking(&trial->call));
        return;
    }
    if (trial->interface == GRAPH)
        gpu_capture_begin(rig->stream);
    if (trial->interface == OVERLAP && trial->collective != SC_GATHER)
        OK(call_overlapped(&trial->call, rig->stream, &work));
    else
        OK(call_enqueue(&trial->call, rig->stream));
    OK(MPIX_Symm_work_join(&work, rig->stream));
    if (trial->interface == GRAPH) {
        graph = gpu_capture_end(rig->stream);
        CU(cuGraphLaunch, graph, rig->stream);
    }
    OK(MPIX_Symm_stream_wait(rig->comm, rig->stream));
    if (graph)
        CU(cuGraphExecDestroy, graph);
}

void trial_run(struct rig *rig, struct trial trial)
{
    trial_prepare(rig, &trial);
    trial_call(rig, &trial);
    trial_verify(rig, &trial);
    rig_recycle(rig);
}

/* Often the same on all ranks and tidy, since that is what the fastest paths need. */
static uint64_t draw_own(const struct rig *rig, uint64_t below)
{
    const uint64_t how = draw(3), random = draw(UINT64_MAX);
    return how == 0 ? 0 : mix(random, how == 1 ? 0 : (uint64_t)rig->rank) % below;
}

struct trial trial_draw(const struct rig *rig, size_t most_bytes, enum kind kinds)
{
    struct trial trial = trial_of((enum sc_collective)draw(SC_COLLECTIVES), BLOCKING, 0);
    trial.interface = (enum interface)draw(INTERFACES);
    do {
        trial.recipe.type = (enum sc_type)draw(SC_OTHER_TYPE);
        trial.recipe.op = draw(2) ? SC_SUM : (enum sc_op)draw(SC_OTHER_OP);
    } while (!op_is_defined(trial.recipe.type, trial.recipe.op));
    const bool rounding = sc_collective_reduces(trial.collective) &&
                          sc_reduction_rounds(trial.recipe.type, trial.recipe.op);
    const size_t element = sc_type_bytes(trial.recipe.type);
    const size_t most =
        most_bytes / element / (trial.collective == SC_ALLREDUCE ? 1 : (size_t)rig->size);
    trial.recipe.flavour = rounding ? EXACT : WILD;
    trial.count = 1 + draw(sc_max(most >> draw(4) * draw(6), 1));
    if (draw(2))
        trial.count = sc_max(sc_round_down(trial.count, 16), 1);
    trial.root = (int)draw((uint64_t)rig->size);
    trial.in_place = draw(3) == 0;
    const bool windows = kinds > REGISTERED && draw(2);
    trial.in_kind =
        windows ? ALLOCATED + (enum kind)draw_own(rig, 2) : (enum kind)draw_own(rig, kinds);
    trial.out_kind =
        windows ? ALLOCATED + (enum kind)draw_own(rig, 2) : (enum kind)draw_own(rig, kinds);
    const size_t step = draw(4) ? element : 1;
    trial.in_offset = draw_own(rig, 32 / step) * step;
    trial.out_offset = draw(2) ? trial.in_offset : draw_own(rig, 32 / step) * step;
    return trial;
}
