#include "context.h"

#include "reduction.h"
#include "util.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sc_context *contexts;

static unsigned long long buffer_id(const void *pointer)
{
    unsigned long long id = 0;
    CUpointer_attribute name = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void *value = &id;
    sc_cu.cuPointerGetAttributes(1, &name, &value, sc_address(pointer));
    return id;
}

/* The handle of a destroyed context must not be passed to the driver; a stale pointer may be. */
bool sc_context_alive(const struct sc_context *context)
{
    return buffer_id(context->anchor) == context->anchor_id;
}

static enum sc_status find_or_add(struct sc_context **found)
{
    struct sc_context fresh = {.next = contexts};
    SC_TRY(SC_CU(cuCtxGetId, NULL, &fresh.id));
    for (*found = contexts; *found; *found = (*found)->next)
        if ((*found)->id == fresh.id && sc_context_alive(*found))
            return SC_OK;
    SC_TRY(SC_CU(cuCtxGetCurrent, &fresh.handle));
    SC_TRY(SC_CU(cuCtxGetDevice, &fresh.device));
    SC_TRY(SC_CU(cuMemHostAlloc, &fresh.anchor, 1, 0));
    fresh.anchor_id = buffer_id(fresh.anchor);
    *found = malloc(sizeof fresh);
    if (!*found) {
        sc_cu.cuMemFreeHost(fresh.anchor);
        return SC_OUT_OF_MEMORY();
    }
    **found = fresh;
    contexts = *found;
    return SC_OK;
}

enum sc_status sc_context_get(struct sc_context **context)
{
    pthread_mutex_lock(&lock);
    const enum sc_status status = find_or_add(context);
    pthread_mutex_unlock(&lock);
    return status;
}

static bool exists(enum sc_kernel kernel, enum sc_reducer reducer)
{
    if (kernel == SC_KERNEL_CONVERT)
        return reducer == SC_REDUCER_sum_f16 || reducer == SC_REDUCER_sum_bf16;
    return kernel != SC_KERNEL_MULTIMEM || sc_reducer_has_multimem(reducer);
}

static enum sc_status load_module(struct sc_context *context, enum sc_kernel kernel)
{
#define NAME(name, type) #name,
    static const char *const reducers[SC_REDUCERS] = {SC_EACH_REDUCER(NAME)};
    static const char *const names[SC_KERNELS] = {"oneshot", "twohop",   "hosted",
                                                  "staged",  "multimem", "convert"};
    const unsigned char *const images[SC_KERNELS] = {sc_image_oneshot,  sc_image_twohop,
                                                     sc_image_hosted,   sc_image_staged,
                                                     sc_image_multimem, sc_image_convert};
    if (!context->modules[kernel]) {
        CUmodule module = NULL;
        if (SC_CU(cuModuleLoadData, &module, images[kernel]) != SC_OK)
            return SC_FAIL(SC_ERR_OTHER, "%s; was the library built for this GPU and driver?",
                           sc_message());
        context->modules[kernel] = module;
    }
    for (enum sc_reducer reducer = 0; reducer < SC_REDUCERS; reducer++) {
        if (!exists(kernel, reducer))
            continue;
        char name[64];
        CUfunction *const function = &context->functions[kernel][reducer];
        snprintf(name, sizeof name, "sc_%s_%s", names[kernel], reducers[reducer]);
        /* This also loads it, which at its first launch could wait behind a spinning kernel. */
        SC_TRY(SC_CU(cuModuleGetFunction, function, context->modules[kernel], name));
    }
    return SC_OK;
}

/* A new GPU may be running kernels that were compiled for an old one. */
static enum sc_status find_features(struct sc_context *context)
{
    CUfunction oneshot = context->functions[SC_KERNEL_ONESHOT][0];
    int driver = 0, threads = 0;
    SC_TRY(SC_CU(cuDriverGetVersion, &driver));
    SC_TRY(
        SC_CU(cuFuncGetAttribute, &context->architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION, oneshot));
    SC_TRY(SC_CU(cuFuncGetAttribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, oneshot));
    context->threads = threads;
    context->launches_early = context->architecture >= 90 && driver >= 12030;
    return SC_OK;
}

enum sc_status sc_context_load_kernels(struct sc_context *context)
{
    enum sc_status status = SC_OK;
    pthread_mutex_lock(&lock);
    if (context->threads == 0) {
        for (enum sc_kernel kernel = 0; kernel < SC_KERNELS && status == SC_OK; kernel++)
            status = load_module(context, kernel);
        if (status == SC_OK)
            status = find_features(context);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

static void relax_capture(struct sc_visit *visit)
{
    visit->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    visit->entered = sc_cu.cuThreadExchangeStreamCaptureMode(&visit->mode) == CUDA_SUCCESS;
}

enum sc_status sc_context_enter_handle(CUcontext handle, struct sc_visit *visit)
{
    *visit = (struct sc_visit){0};
    if (!handle)
        return SC_OK;
    SC_TRY(SC_CU(cuCtxPushCurrent, handle));
    visit->pushed = true;
    relax_capture(visit);
    return SC_OK;
}

enum sc_status sc_context_enter(const struct sc_context *context, struct sc_visit *visit)
{
    unsigned long long current = 0;
    *visit = (struct sc_visit){0};
    if (sc_cu.cuCtxGetId(NULL, &current) == CUDA_SUCCESS && current == context->id) {
        relax_capture(visit);
        return SC_OK;
    }
    if (!sc_context_alive(context))
        return SC_FAIL(SC_ERR_OTHER, "the communicator's CUDA context has been destroyed");
    return sc_context_enter_handle(context->handle, visit);
}

void sc_context_leave(struct sc_visit *visit)
{
    CUcontext popped = NULL;
    if (visit->entered)
        sc_cu.cuThreadExchangeStreamCaptureMode(&visit->mode);
    if (visit->pushed)
        sc_cu.cuCtxPopCurrent(&popped);
    *visit = (struct sc_visit){0};
}

void sc_contexts_release(void)
{
    while (contexts) {
        struct sc_context *const context = contexts;
        struct sc_visit visit;
        contexts = context->next;
        if (sc_context_enter(context, &visit) == SC_OK) {
            for (enum sc_kernel kernel = 0; kernel < SC_KERNELS; kernel++)
                if (context->modules[kernel])
                    sc_cu.cuModuleUnload(context->modules[kernel]);
            sc_cu.cuMemFreeHost(context->anchor);
        }
        sc_context_leave(&visit);
        free(context);
    }
}
