/* The machine, its contexts, and the injection of failures. */
#include "sim.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct sim_machine sim;
pthread_mutex_t sim_lock = PTHREAD_MUTEX_INITIALIZER;

static struct CUctx_st primaries[SIM_MAX_GPUS];
static _Thread_local CUcontext stack[16];
static _Thread_local size_t depth;
static long countdown;
static const char *failed;

void sim_fail_call(long n)
{
    countdown = n;
    failed = NULL;
}

long sim_calls_left(void)
{
    return countdown;
}

const char *sim_failed_call(void)
{
    return failed;
}

long sim_live_objects(void)
{
    return sim.live;
}

void sim_die(const char *what, uint64_t address)
{
    fprintf(stderr, "simulator: %s (%#" PRIx64 ")\n", what, address);
    abort();
}

CUcontext sim_current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult sim_enter(const char *name, enum sim_need need)
{
    pthread_mutex_lock(&sim_lock);
    SIM_REQUIRE(sim.started, NOT_INITIALIZED);
    SIM_REQUIRE(need != SIM_CONTEXT || sim_current(), INVALID_CONTEXT);
    SIM_REQUIRE(need != SIM_CONTEXT || sim_current()->id, CONTEXT_IS_DESTROYED);
    if (need == SIM_QUERY || countdown == 0 || --countdown > 0)
        return CUDA_SUCCESS;
    failed = name;
    return CUDA_ERROR_UNKNOWN;
}

void sim_leave(const CUresult *entered)
{
    (void)entered;
    pthread_mutex_unlock(&sim_lock);
}

static const char *setting(const char *name, const char *fallback)
{
    const char *const value = getenv(name);
    return value ? value : fallback;
}

CUresult cuInit(unsigned Flags)
{
    SIM_REQUIRE(Flags == 0, INVALID_VALUE);
    if (sim.started)
        return CUDA_SUCCESS;
    sim.links = setting("SIM_LINKS", "nvlink");
    sim.multicast = strcmp(sim.links, "switch") == 0;
    sim.mps = strcmp(setting("SIM_MPS", "1"), "1") == 0;
    sim.fabric = strcmp(setting("SIM_FABRIC", "0"), "1") == 0;
    sim.broken_peer = strcmp(setting("SIM_BROKEN", ""), "peer") == 0;
    sim.broken_multicast = strcmp(setting("SIM_BROKEN", ""), "multicast") == 0;
    sim.threads = strcmp(setting("SIM_WIDE", "0"), "1") == 0 ? SIM_THREADS : SIM_WARP;
    const long gpus = strtol(setting("SIM_GPUS", "16"), NULL, 10);
    char *list = getenv("SIM_VISIBLE");
    for (sim.count = 0; sim.count < SIM_MAX_GPUS && (list ? *list != '\0' : sim.count < gpus);
         sim.count++) {
        sim.gpu[sim.count] = list ? (int)strtol(list, &list, 10) : sim.count;
        if (list && *list == ',')
            list++;
    }
    sim.started = sim.count > 0;
    return sim.started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_UNKNOWN ? "CUDA_ERROR_UNKNOWN" : "a simulated CUDA error";
    return CUDA_SUCCESS;
}

#define DEVICE_CALL(device)                                                                        \
    SIM_CALL(SIM_DRIVER);                                                                          \
    SIM_REQUIRE((device) >= 0 && (device) < sim.count, INVALID_DEVICE)

CUresult cuDeviceGetCount(int *count)
{
    SIM_CALL(SIM_QUERY);
    *count = sim.count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    DEVICE_CALL(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    DEVICE_CALL(dev);
    snprintf(name, (size_t)len, "simulator");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    DEVICE_CALL(dev);
    memset(uuid, 0x40 + sim.gpu[dev], sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    DEVICE_CALL(dev);
    snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", 0xA0 + sim.gpu[dev]);
    return CUDA_SUCCESS;
}

/* A small GPU, so that grids stay cheap and large calls take many chunks. */
CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    enum { FABRIC_HANDLES = 128, MPS_ENABLED = 133 };
    DEVICE_CALL(dev);
    const int values[][2] = {{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
                             {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
                             {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 12},
                             {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 1 << 20},
                             {CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, sim.multicast},
                             {CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, 1},
                             {FABRIC_HANDLES, 1},
                             {MPS_ENABLED, sim.mps}};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        if (values[i][0] == (int)attrib) {
            *pi = values[i][1];
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attrib, CUdevice srcDevice,
                                 CUdevice dstDevice)
{
    DEVICE_CALL(dstDevice);
    SIM_REQUIRE(srcDevice != dstDevice, INVALID_DEVICE);
    SIM_REQUIRE(attrib == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, INVALID_VALUE);
    *value = strcmp(sim.links, "pairs") == 0 ? sim.gpu[srcDevice] / 2 == sim.gpu[dstDevice] / 2
                                             : strcmp(sim.links, "pcie") != 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    static unsigned long long ids;
    DEVICE_CALL(dev);
    *pctx = &primaries[dev];
    (*pctx)->device = dev;
    (*pctx)->references++;
    if (!(*pctx)->id)
        (*pctx)->id = ++ids;
    return CUDA_SUCCESS;
}

static void destroy(CUcontext context)
{
    sim_synchronize(context);
    sim_ranges_drop(context);
    context->id = 0;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    SIM_CALL(SIM_RELEASE);
    SIM_REQUIRE(primaries[dev].references > 0, INVALID_CONTEXT);
    if (--primaries[dev].references == 0)
        destroy(&primaries[dev]);
    return entered;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    DEVICE_CALL(dev);
    destroy(&primaries[dev]);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    SIM_CALL(SIM_QUERY);
    *pctx = sim_current();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    SIM_CALL(SIM_QUERY);
    ctx = ctx ? ctx : sim_current();
    SIM_REQUIRE(ctx, INVALID_CONTEXT);
    SIM_REQUIRE(ctx->id, CONTEXT_IS_DESTROYED);
    *ctxId = ctx->id;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    SIM_CALL(SIM_CONTEXT);
    *device = sim_current()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    SIM_CALL(SIM_QUERY);
    SIM_REQUIRE(ctx && depth < sizeof stack / sizeof(CUcontext), INVALID_VALUE);
    if (!ctx->id)
        sim_die("a destroyed context was pushed", (uintptr_t)ctx);
    stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    SIM_CALL(SIM_QUERY);
    SIM_REQUIRE(depth, INVALID_CONTEXT);
    *pctx = stack[--depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    SIM_CALL(SIM_QUERY);
    depth -= depth > 0;
    if (ctx)
        stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    SIM_CALL(SIM_CONTEXT);
    SIM_TRY(sim_check_not_capturing());
    sim_synchronize(sim_current());
    return CUDA_SUCCESS;
}
