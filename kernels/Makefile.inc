kernel_sources = %D%/convert.cu %D%/hosted.cu %D%/multimem.cu %D%/oneshot.cu %D%/staged.cu %D%/twohop.cu
kernel_headers = %D%/abi.h %D%/access.cuh %D%/channel.cuh %D%/copies.cuh %D%/direct.cuh %D%/exchange.cuh %D%/meet.cuh %D%/move.cuh %D%/pipeline.cuh \
	%D%/primitives.cuh %D%/ragged.cuh %D%/reducers.cuh %D%/twoshot.cuh %D%/values.cuh %D%/windows.cuh
fatbins = $(kernel_sources:.cu=.fatbin)

EXTRA_DIST += $(kernel_sources) $(kernel_headers)
CLEANFILES += $(fatbins)

$(fatbins): %.fatbin: %.cu $(kernel_headers) config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) -std=c++17 $(NVCC_WARNINGS) $(NVCC_GENCODE) \
		-Xfatbin -compress-all $(NVCCFLAGS) -fatbin -o $@ $<
