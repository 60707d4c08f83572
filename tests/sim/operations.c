/* What streams do: copies, memory operations, host functions and kernels. */
#include "streams.h"

#include "util.h"

#include <stdlib.h>
#include <string.h>

static void run_copy(const struct sim_op *op)
{
    for (size_t row = 0; row < op->copy.rows; row++) {
        char *const to = op->copy.to + row * op->copy.to_pitch;
        if (op->copy.from)
            memcpy(to, op->copy.from + row * op->copy.from_pitch, op->copy.bytes);
        else
            memset(to, op->copy.value, op->copy.bytes);
    }
}

/* A copy that involves pageable memory is complete on return. */
static CUresult copy(CUdeviceptr to, size_t to_pitch, CUdeviceptr from, size_t from_pitch,
                     size_t bytes, size_t rows, CUstream stream, bool wait)
{
    if (bytes == 0 || rows == 0)
        return CUDA_SUCCESS;
    const struct sim_op op = {.run = run_copy,
                              .copy = {sim_resolve(to, (rows - 1) * to_pitch + bytes, &wait),
                                       sim_resolve(from, (rows - 1) * from_pitch + bytes, &wait),
                                       to_pitch, from_pitch, bytes, rows, 0}};
    SIM_REQUIRE(op.copy.to && op.copy.from, INVALID_VALUE);
    if (rows == 1 && to - from + bytes - 1 < 2 * bytes - 1)
        sim_die("a copy overlaps itself", to);
    return sim_submit(stream, &op, wait);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    SIM_CALL(SIM_CONTEXT);
    return copy(dst, 0, src, 0, ByteCount, 1, hStream, false);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    SIM_CALL(SIM_CONTEXT);
    SIM_REQUIRE(pCopy->srcMemoryType == CU_MEMORYTYPE_UNIFIED &&
                    pCopy->dstMemoryType == CU_MEMORYTYPE_UNIFIED,
                NOT_SUPPORTED);
    SIM_REQUIRE(sc_min(pCopy->srcPitch, pCopy->dstPitch) >= pCopy->WidthInBytes &&
                    sc_max(pCopy->srcPitch, pCopy->dstPitch) <= INT32_MAX,
                INVALID_VALUE);
    return copy(pCopy->dstDevice, pCopy->dstPitch, pCopy->srcDevice, pCopy->srcPitch,
                pCopy->WidthInBytes, pCopy->Height, hStream, false);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    SIM_CALL(SIM_CONTEXT);
    bool pageable = false;
    const struct sim_op op = {.run = run_copy,
                              .copy = {sim_resolve(dstDevice, N, &pageable), NULL, 0, 0, N, 1, uc}};
    SIM_REQUIRE(op.copy.to && !pageable, INVALID_VALUE);
    return sim_submit(hStream, &op, false);
}

static void run_write(const struct sim_op *op)
{
    __atomic_store_n(op->word.address, op->word.value, __ATOMIC_RELEASE);
}

static void run_wait(const struct sim_op *op)
{
    for (unsigned turn = 0; __atomic_load_n(op->word.address, __ATOMIC_ACQUIRE) != op->word.value;
         turn++)
        sim_idle(turn);
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams *paramArray,
                            unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    SIM_REQUIRE(count > 0 && count < 256 && !flags, INVALID_VALUE);
    for (const CUstreamBatchMemOpParams *p = paramArray; p < paramArray + count; p++) {
        const bool waits = p->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32;
        const CUdeviceptr address = waits ? p->waitValue.address : p->writeValue.address;
        bool pageable = false;
        const struct sim_op op = {.run = waits ? run_wait : run_write,
                                  .word = {(void *)sim_resolve(address, 4, &pageable),
                                           waits ? p->waitValue.value : p->writeValue.value}};
        SIM_REQUIRE(waits ? p->waitValue.flags == CU_STREAM_WAIT_VALUE_EQ
                          : p->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 && !p->writeValue.flags,
                    NOT_SUPPORTED);
        SIM_REQUIRE(op.word.address && !pageable && address % 4 == 0, INVALID_VALUE);
        SIM_TRY(sim_submit(stream, &op, false));
    }
    return CUDA_SUCCESS;
}

static void run_host_function(const struct sim_op *op)
{
    op->host.function(op->host.argument);
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    SIM_CALL(SIM_CONTEXT);
    return sim_submit(hStream, &(struct sim_op){.run = run_host_function, .host = {fn, userData}},
                      false);
}

/* The image is only checked: the kernels were compiled into this library, from the same source. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    static const unsigned char fatbin[] = {0x50, 0xed, 0x55, 0xba};
    SIM_CALL(SIM_CONTEXT);
    SIM_TRY(sim_check_not_capturing());
    SIM_REQUIRE(memcmp(image, fatbin, sizeof fatbin) == 0, INVALID_IMAGE);
    *module = (CUmodule)(void *)sim_current();
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    SIM_CALL(SIM_RELEASE);
    SIM_REQUIRE((void *)hmod == (void *)sim_current(), INVALID_HANDLE);
    return entered;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    SIM_CALL(SIM_CONTEXT);
    SIM_REQUIRE(hmod, INVALID_HANDLE);
    for (*hfunc = sim_kernels; *hfunc; *hfunc = (*hfunc)->next)
        if (strcmp((*hfunc)->name, name) == 0)
            return CUDA_SUCCESS;
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    SIM_CALL(SIM_CONTEXT);
    SIM_REQUIRE(hfunc, INVALID_HANDLE);
    SIM_REQUIRE(attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ||
                    attrib == CU_FUNC_ATTRIBUTE_PTX_VERSION,
                NOT_SUPPORTED);
    *pi = attrib == CU_FUNC_ATTRIBUTE_PTX_VERSION ? 90 : sim.threads;
    return CUDA_SUCCESS;
}

static void run_kernel(const struct sim_op *op)
{
    sim_launch_run(&op->launch);
}

static CUresult make_launch(const CUDA_KERNEL_NODE_PARAMS *kernel, struct sim_op *op)
{
    SIM_REQUIRE(kernel->func && !kernel->extra, INVALID_HANDLE);
    SIM_REQUIRE(kernel->gridDimX > 0 && kernel->blockDimX > 0 &&
                    kernel->blockDimX <= (unsigned)sim.threads,
                INVALID_VALUE);
    SIM_REQUIRE(kernel->gridDimY * kernel->gridDimZ * kernel->blockDimY * kernel->blockDimZ == 1,
                NOT_SUPPORTED);
    *op = (struct sim_op){.run = run_kernel,
                          .launch = {kernel->func, kernel->gridDimX, kernel->blockDimX, {0}}};
    memcpy(op->launch.arguments, kernel->kernelParams[0], kernel->func->argument_bytes);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    SIM_CALL(SIM_CONTEXT);
    struct sim_op op;
    SIM_REQUIRE(phGraphNode && !dependencies && !numDependencies, NOT_SUPPORTED);
    SIM_TRY(make_launch(nodeParams, &op));
    return sim_graph_add(hGraph, &op);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    SIM_CALL(SIM_CONTEXT);
    const CUDA_KERNEL_NODE_PARAMS kernel = {.func = f,
                                            .gridDimX = config->gridDimX,
                                            .gridDimY = config->gridDimY,
                                            .gridDimZ = config->gridDimZ,
                                            .blockDimX = config->blockDimX,
                                            .blockDimY = config->blockDimY,
                                            .blockDimZ = config->blockDimZ,
                                            .kernelParams = kernelParams,
                                            .extra = extra};
    CUstream stream = config->hStream;
    struct sim_op op;
    SIM_TRY(sim_stream_resolve(&stream));
    SIM_REQUIRE(stream->context == sim_current(), INVALID_HANDLE);
    SIM_TRY(make_launch(&kernel, &op));
    return sim_submit(stream, &op, false);
}
