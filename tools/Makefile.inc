noinst_LTLIBRARIES += %D%/libtools.la
%C%_libtools_la_SOURCES = %D%/calls.c %D%/calls.h %D%/gpu.c %D%/gpu.h

# The tools call the shared library, and take the driver loader and the settings from the engine.
tool_libraries = %D%/libtools.la libsymmcoll.la src/libengine.la

comparedir = $(pkgdatadir)/compare
dist_compare_SCRIPTS = %D%/compare/compare.py
dist_compare_DATA = %D%/compare/figures.py %D%/compare/plots.py %D%/compare/pytorch_peer.py \
	%D%/compare/tables.py

bin_PROGRAMS = symmcoll-bench symmcoll-info
symmcoll_bench_SOURCES = %D%/bench/bench.h %D%/bench/data.c %D%/bench/main.c %D%/bench/nccl.c \
	%D%/bench/options.c %D%/bench/timing.c %D%/bench/tune.c
symmcoll_bench_LDADD = $(tool_libraries) -lm
symmcoll_info_SOURCES = %D%/info.c
symmcoll_info_LDADD = $(tool_libraries)
