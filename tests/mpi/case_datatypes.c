/* Derived datatypes, user operations and intercommunicators. MPI_Pack says which bytes a type has.
 */
#include "trial.h"

enum { SPAN = 4 << 20, INTS = 24 };

struct shape {
    MPI_Datatype type;
    int count;
    bool regular;
};

static struct shape finish(MPI_Datatype type, int count, bool regular)
{
    MPI_Type_commit(&type);
    return (struct shape){type, count, regular};
}

static MPI_Datatype resized(MPI_Datatype type, MPI_Aint extent)
{
    MPI_Datatype result = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(type, 0, extent, &result);
    MPI_Type_free(&type);
    return result;
}

enum { SHAPES = 10 };

/* Each holds INTS ints. */
static struct shape make_shape(int which)
{
    MPI_Datatype t = MPI_DATATYPE_NULL;
    switch (which) {
    case 0:
        MPI_Type_contiguous(INTS, MPI_INT, &t);
        return finish(t, 1, true);
    case 1:
        MPI_Type_vector(8, 3, 5, MPI_INT, &t);
        return finish(t, 1, true);
    case 2: /* joins tensors along their inner dimension */
        MPI_Type_vector(6, 4, 4 * world_size, MPI_INT, &t);
        return finish(resized(t, 16), 1, true);
    case 3:
        MPI_Type_dup(MPI_INT, &t);
        return finish(resized(t, 12), INTS, true);
    case 4:
        MPI_Type_create_subarray(2, (int[]){9, 7}, (int[]){4, 6}, (int[]){2, 1}, MPI_ORDER_FORTRAN,
                                 MPI_INT, &t);
        return finish(t, 1, true);
    case 5:
        MPI_Type_indexed(3, (int[]){2, 5, 1}, (int[]){11, 3, 0}, MPI_INT, &t);
        return finish(t, 3, false);
    case 6:
        MPI_Type_create_subarray(3, (int[]){3, 5, 6}, (int[]){2, 3, 4}, (int[]){1, 1, 2},
                                 MPI_ORDER_C, MPI_INT, &t);
        return finish(t, 1, false);
    case 7:
        MPI_Type_create_darray(
            4, 3, 2, (int[]){7, 16}, (int[]){MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC},
            (int[]){MPI_DISTRIBUTE_DFLT_DARG, 4}, (int[]){2, 2}, MPI_ORDER_C, MPI_INT, &t);
        return finish(t, 1, true);
    case 8:
        MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){40, 8},
                               (MPI_Datatype[]){MPI_2INT, MPI_INT}, &t);
        return finish(t, 6, false);
    default:
        MPI_Type_create_hvector(12, 2, -16, MPI_INT, &t);
        return finish(t, 1, false);
    }
}

/* Buffers in device memory, with their images on the host. Bases lie within, for negative strides.
 */
struct stage {
    char *send, *recv, *send_image, *recv_image, *packed, *found;
    CUstream stream;
    uint64_t round;
};

enum { LEAD = 4096 };

static void scramble(char *image, size_t bytes, uint64_t seed)
{
    reference_input(&(struct recipe){SC_U32, SC_SUM, WILD, seed}, world_rank, 0, bytes / 4, image);
}

static void run_gather(struct stage *s, MPI_Comm comm, struct shape send, struct shape recv,
                       enum interface interface, bool in_place, size_t span)
{
    int part = 0, position = 0;
    MPI_Aint lower = 0, extent = 0;
    MPI_Type_get_extent(recv.type, &lower, &extent);
    scramble(s->send_image, span, ++s->round);
    scramble(s->recv_image, span, ++s->round);
    gpu_copy(s->send, s->send_image, span);
    gpu_copy(s->recv, s->recv_image, span);
    const void *const source = in_place ? MPI_IN_PLACE : s->send + LEAD;
    if (in_place)
        MPI_Pack(s->recv_image + LEAD + extent * recv.count * world_rank, recv.count, recv.type,
                 s->found, SPAN, &part, comm);
    else
        MPI_Pack(s->send_image + LEAD, send.count, send.type, s->found, SPAN, &part, comm);
    MPI_Allgather(s->found, part, MPI_BYTE, s->packed, part, MPI_BYTE, MPI_COMM_WORLD);
    MPI_Unpack(s->packed, SPAN, &position, s->recv_image + LEAD, recv.count * world_size, recv.type,
               comm);
    if (interface == BLOCKING) {
        OK(MPIX_Symm_allgather(source, send.count, send.type, s->recv + LEAD, recv.count, recv.type,
                               comm));
    } else {
        OK(MPIX_Symm_allgather_enqueue(source, send.count, send.type, s->recv + LEAD, recv.count,
                                       recv.type, comm, s->stream));
        OK(MPIX_Symm_stream_wait(comm, s->stream));
    }
    gpu_copy(s->found, s->recv, span);
    CHECK(memcmp(s->found, s->recv_image, span) == 0, "round %d is wrong, by %s", (int)s->round / 2,
          comm_info(comm, "last_algorithm"));
}

static struct stage open_stage(void)
{
    return (struct stage){gpu_alloc(SPAN),  gpu_alloc(SPAN),  host_alloc(SPAN), host_alloc(SPAN),
                          host_alloc(SPAN), host_alloc(SPAN), gpu_stream(),     0};
}

static void close_stage(const struct stage *s)
{
    gpu_free(s->send);
    gpu_free(s->recv);
    free(s->send_image);
    free(s->recv_image);
    free(s->packed);
    free(s->found);
    CU(cuStreamDestroy, s->stream);
}

CASE(derived_types)
{
    struct stage stage = open_stage();
    struct shape shapes[SHAPES];
    MPI_Comm comm = comm_open(world_size, "algorithm=oneshot");
    for (int i = 0; i < SHAPES; i++)
        shapes[i] = make_shape(i);
    for (int i = 0; i < rounds(6 * SHAPES); i++) {
        /* At first all ranks use one shape; later each has its own. */
        const int shift = i < 2 * SHAPES ? 0 : world_rank;
        const struct shape send =
            i % 3 ? shapes[(i / 2 + shift) % SHAPES] : (struct shape){MPI_INT, INTS, true};
        const struct shape recv = shapes[(i / 2 + 3 * shift) % SHAPES];
        run_gather(&stage, comm, send, recv, i % 2 ? ENQUEUE : BLOCKING, i % 5 == 4, 32768);
        if (i % 2 || i < 2 * SHAPES)
            RAN(comm, i % 2 || recv.regular ? "oneshot" : "mpi");
    }
    for (int i = 0; i < SHAPES; i++)
        MPI_Type_free(&shapes[i].type);
    close_stage(&stage);
    comm_close(&comm);
}

CASE(strided_gathers_stay_on_the_gpu)
{
    static const char *const hints[] = {"algorithm=oneshot", "algorithm=staged", "algorithm=copy",
                                        "algorithm=hierarchical group_size=2",
                                        "algorithm=multimem"};
    static const int widths[] = {64, 12, 7};
    struct stage stage = open_stage();
    for (size_t h = 0; h < SC_COUNT_OF(hints) - !machine.multicast; h++) {
        MPI_Comm comm = comm_open(world_size, hints[h]);
        for (int i = 0; i < (machine.taking_turns ? 2 : 6); i++) {
            const int width = widths[i % 3],
                      rows = (h == 0 || i < 3 ? 20000 : 1800000) / width / world_size;
            MPI_Datatype column = MPI_DATATYPE_NULL;
            if (i == 3)
                OK(comm_tune(comm, ONLY_LANES));
            MPI_Type_vector(rows, width, width * world_size, MPI_BYTE, &column);
            struct shape recv = finish(resized(column, width), 1, true);
            run_gather(&stage, comm, (struct shape){MPI_BYTE, rows * width, true}, recv,
                       i % 2 ? ENQUEUE : BLOCKING, i == 1 || i == 5, SPAN / 2);
            RAN(comm, hints[h]);
            MPI_Type_free(&recv.type);
        }
        comm_close(&comm);
    }
    close_stage(&stage);
}

/* Rows of whole vectors, which the odd pitch puts at each offset within one. */
CASE(rows_at_an_odd_pitch)
{
    enum { ROWS = 40, WIDTH = 32 };
    struct stage stage = open_stage();
    MPI_Comm comm = comm_open(world_size, "algorithm=oneshot");
    MPI_Datatype column = MPI_DATATYPE_NULL;
    MPI_Type_vector(ROWS, WIDTH, WIDTH * world_size + 1, MPI_BYTE, &column);
    struct shape recv = finish(resized(column, WIDTH), 1, true);
    for (int in_place = 0; in_place < 2; in_place++) {
        run_gather(&stage, comm, (struct shape){MPI_BYTE, ROWS * WIDTH, true}, recv, ENQUEUE,
                   in_place, 32768);
        RAN(comm, "oneshot");
    }
    MPI_Type_free(&recv.type);
    close_stage(&stage);
    comm_close(&comm);
}

CASE(absolute_addresses)
{
    int values[2] = {world_rank, 100 + world_rank}, all[2 * SC_MAX_RANKS + 8];
    char *const far_apart[] = {gpu_alloc(sizeof(int)), gpu_alloc(sizeof(int))};
    MPI_Comm comm = comm_open(world_size, NULL);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Aint places[2];
    for (int i = 0; i < 2; i++) {
        gpu_copy(far_apart[i], &values[i], sizeof(int));
        MPI_Get_address(far_apart[i], &places[i]);
    }
    MPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &type);
    MPI_Type_commit(&type);
    OK(MPIX_Symm_allgather(MPI_BOTTOM, 1, type, all, 2, MPI_INT, comm));
    for (int i = 0; i < 2 * world_size; i++)
        CHECK(all[i] == i / 2 + i % 2 * 100, "element %d is %d", i, all[i]);
    MPI_Type_free(&type);
    gpu_free(far_apart[0]);
    gpu_free(far_apart[1]);
    comm_close(&comm);
}

/* Appends a decimal digit, so the order of the ranks shows. Every second int is a gap. */
/* NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function */
static void append_digit(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < 2 * *count; i += 2) {
        int scale = 10;
        while (scale <= ((int *)right)[i])
            scale *= 10;
        ((int *)right)[i] += ((int *)left)[i] * scale;
    }
}

CASE(operations_for_mpi)
{
    struct {
        short value;
        int rank;
    } pairs[2] = {{(short)(world_rank == 1 ? -5 : world_rank), world_rank}, {7, world_rank}};
    int digits[4] = {world_rank + 1, -1, 9, -2}, expected = 0;
    float complex_number[2] = {0, 1};
    char *const buffer = gpu_alloc(64);
    MPI_Comm comm = comm_open(world_size, "");
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Op op = MPI_OP_NULL;

    gpu_copy(buffer, pairs, sizeof pairs);
    OK(MPIX_Symm_allreduce(MPI_IN_PLACE, buffer, 2, MPI_SHORT_INT, MPI_MINLOC, comm));
    gpu_copy(pairs, buffer, sizeof pairs);
    CHECK(pairs[0].value == -5 && pairs[0].rank == 1 && pairs[1].value == 7 && pairs[1].rank == 0,
          "MINLOC");
    INFO_HAS(comm, "last_reason", "no kernel");

    MPI_Type_dup(MPI_INT, &type);
    type = finish(resized(type, 8), 2, true).type;
    MPI_Op_create(append_digit, 0, &op);
    gpu_copy(buffer, digits, sizeof digits);
    OK(MPIX_Symm_allreduce_enqueue(MPI_IN_PLACE, buffer, 2, type, op, comm, NULL));
    gpu_copy(digits, buffer, sizeof digits);
    for (int r = 0; r < world_size; r++)
        expected = 10 * expected + r + 1;
    CHECK(digits[0] == expected && digits[1] == -1 && digits[3] == -2, "got %d", digits[0]);

    gpu_copy(buffer, complex_number, sizeof complex_number);
    OK(MPIX_Symm_allreduce(buffer, buffer + 32, 1, MPI_C_FLOAT_COMPLEX, MPI_PROD, comm));
    gpu_copy(complex_number, buffer + 32, sizeof complex_number);
    CHECK(complex_number[world_size % 2] == (world_size % 4 < 2 ? 1 : -1), "a power of i");

    MPI_Op_free(&op);
    MPI_Type_free(&type);
    gpu_free(buffer);
    comm_close(&comm);
}

/* Rank 0 is one side, and all the others the other. Each rank's value is its number in the job. */
CASE(intercommunicator)
{
    const bool alone = world_rank == 0;
    const int others = world_size - 1;
    MPI_Comm side = MPI_COMM_NULL, comm = MPI_COMM_NULL;
    float values[SC_MAX_RANKS];
    char *const in = gpu_alloc(sizeof values), *const out = gpu_alloc(sizeof values);
    MPI_Comm_split(MPI_COMM_WORLD, alone, world_rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, alone, 0, &comm);
    for (int i = 0; i < SC_MAX_RANKS; i++)
        values[i] = (float)(world_rank + 100 * i);
    gpu_copy(in, values, sizeof values);
    for (int ordered = 0; ordered < 2; ordered++) {
        OK(comm_hint(comm, ordered ? "deterministic=yes" : ""));
        OK(MPIX_Symm_allreduce(in, out, 1, MPI_FLOAT, MPI_SUM, comm));
        OK(MPIX_Symm_reduce_scatter_block(in, out + 4, alone ? others : 1, MPI_FLOAT, MPI_SUM,
                                          comm));
        gpu_copy(values, out, sizeof values);
        const float sum = alone ? (float)(others * world_size) / 2 : 0;
        CHECK(values[0] == sum && values[1] == sum + (alone ? 0 : 100 * (float)(world_rank - 1)),
              "%g %g", values[0], values[1]);
    }
    OK(MPIX_Symm_allgather(in, 1, MPI_FLOAT, out, 1, MPI_FLOAT, comm));
    gpu_copy(values, out, sizeof values);
    CHECK(values[alone ? others - 1 : 0] == (float)(alone ? others : 0), "all-gather");
    OK(MPIX_Symm_gather(in + 4, 1, MPI_FLOAT, out, 1, MPI_FLOAT, alone ? MPI_ROOT : 0, comm));
    gpu_copy(values, out, sizeof values);
    CHECK(values[0] == (alone ? 101 : 0), "gather");
    INFO_HAS(comm, "last_reason", "intercommunicator");
    FAILS(MPIX_Symm_allreduce(MPI_IN_PLACE, out, 1, MPI_FLOAT, MPI_SUM, comm), MPI_ERR_BUFFER,
          "MPI_IN_PLACE");
    gpu_free(in);
    gpu_free(out);
    MPI_Comm_free(&side);
    comm_close(&comm);
}
