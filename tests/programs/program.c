/* An ordinary MPI program. With an argument, it only probes for a CUDA-aware MPI. */
#include "device.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 300000 };

static int rank, ranks, *values;

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "FAILED: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void upload(int *buffer, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = rank + (int)i;
    device_copy(buffer, values, count * sizeof(int));
}

static void expect_sum(const int *buffer, int first, const char *what)
{
    device_copy(values, buffer, COUNT * sizeof(int));
    for (int i = 0; i < COUNT; i++)
        require(values[i] == ranks * (first + i) + ranks * (ranks - 1) / 2, what);
}

static void expect_all(const int *buffer, const char *what)
{
    device_copy(values, buffer, (size_t)ranks * COUNT * sizeof(int));
    for (int i = 0; i < ranks * COUNT; i++)
        require(values[i] == i / COUNT + i % COUNT, what);
}

/* Host results are MPI's own, and so are its errors and the habits that it tolerates. */
static void use_host(void)
{
    unsigned char bytes[64] = {200}, ours[64], theirs[64];
    int sum = 1, class = 0;
    MPI_Allreduce(bytes, ours, 64, MPI_UINT8_T, MPI_SUM, MPI_COMM_WORLD);
    PMPI_Allreduce(bytes, theirs, 64, MPI_UINT8_T, MPI_SUM, MPI_COMM_WORLD);
    require(ours[0] == theirs[0], "a host result changed");
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, rank ? MPI_INT : MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
    require(sum == ranks, "types that differ harmlessly");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Allreduce(bytes, ours, 1, MPI_INT, MPI_OP_NULL, MPI_COMM_WORLD), &class);
    require(class == MPI_ERR_OP, "a null operation");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void use_device(void)
{
    const size_t all = (size_t)ranks * COUNT;
    int *const in = device_alloc(all * sizeof(int)), *const out = device_alloc(all * sizeof(int));
    upload(in, all);
    MPI_Reduce_scatter_block(in, out, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect_sum(out, rank * COUNT, "MPI_Reduce_scatter_block");
    MPI_Gather(in, COUNT, MPI_INT, out, COUNT, MPI_INT, 1, MPI_COMM_WORLD);
    if (rank == 1)
        expect_all(out, "MPI_Gather");
    upload(out, all);
#if MPI_VERSION >= 4
    MPI_Allgather_c(in, COUNT, MPI_INT, out, COUNT, MPI_INT, MPI_COMM_WORLD);
#else
    MPI_Allgather(in, COUNT, MPI_INT, out, COUNT, MPI_INT, MPI_COMM_WORLD);
#endif
    expect_all(out, "MPI_Allgather");
    MPI_Allreduce(MPI_IN_PLACE, in, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect_sum(in, 0, "MPI_Allreduce");

    /* Only the root has device memory, and the others hurry ahead. */
    for (int round = 0; round < 20; round++)
        MPI_Gather(rank ? &(int){round + rank} : MPI_IN_PLACE, 1, MPI_INT, out + round * ranks, 1,
                   MPI_INT, 0, MPI_COMM_WORLD);
    device_copy(values, out, 20 * (size_t)ranks * sizeof(int));
    for (int i = 0; i < 20 * ranks && rank == 0; i++)
        require(i % ranks == 0 || values[i] == i / ranks + i % ranks, "gathers from host memory");
}

/* One rank after another has host memory, and goes to MPI without meeting the others. */
static void mix_memory(void)
{
    int *const on_device = device_alloc(sizeof(int));
    for (int round = 0; round < 200; round++) {
        int value = round + rank;
        int *const buffer = round % (ranks + 2) == rank ? &value : on_device;
        device_copy(on_device, &value, sizeof value);
        MPI_Allreduce(MPI_IN_PLACE, buffer, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (buffer == on_device)
            device_copy(&value, on_device, sizeof value);
        require(value == ranks * round + ranks * (ranks - 1) / 2, "host and device memory");
    }
}

static int reduce_at_finalize(MPI_Comm self, int key, void *value, void *extra)
{
    int sum = 1;
    (void)self, (void)key, (void)value, (void)extra;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    require(sum == ranks, "a call from MPI_Finalize");
    return MPI_SUCCESS;
}

/* As another library would. Rank 0 has made its first collective call by then; the others have not.
 */
static void hook_finalize(void)
{
    int key = MPI_KEYVAL_INVALID;
    if (rank == 0)
        MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, reduce_at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    values = malloc((size_t)ranks * COUNT * sizeof(int));
    require(values != NULL, "malloc");
    if (argc > 1) {
        /* In place, so that an MPI which is not CUDA-aware survives it. */
        device_select(rank);
        MPI_Allreduce(MPI_IN_PLACE, device_alloc(sizeof(int)), 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    } else {
        hook_finalize();
        use_host();
        device_select(rank);
        use_device();
        mix_memory();
    }
    free(values);
    MPI_Finalize();
    return 0;
}
