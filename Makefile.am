ACLOCAL_AMFLAGS = -I m4

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wcast-qual -Wundef
if WERROR
WARNINGS += -Werror
NVCC_WARNINGS = -Werror all-warnings
endif

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/kernels -I$(srcdir)/src -I$(srcdir)/mpi_glue \
	-I$(srcdir)/tools $(CUDA_CPPFLAGS) $(HWLOC_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=c11 $(WARNINGS) -Wpedantic -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wvla -fno-semantic-interposition
AM_CXXFLAGS = -std=c++17 $(WARNINGS)

lib_LTLIBRARIES =
noinst_LTLIBRARIES =
noinst_PROGRAMS =
check_PROGRAMS =
CLEANFILES =
EXTRA_DIST = CONTRIBUTING.md LICENSE quickstart

dist_doc_DATA = README.md CHANGELOG.md docs/architecture.md docs/clusters.md docs/performance.md \
	docs/preload.md docs/settings.md docs/troubleshooting.md docs/tuning.md docs/usage.md \
	docs/allreduce-4.svg
dist_man_MANS = man/symmcoll-bench.1 man/symmcoll-info.1 man/symmcoll.7

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = symmcoll.pc

include kernels/Makefile.inc
include src/Makefile.inc
include mpi_glue/Makefile.inc
include tools/Makefile.inc
include examples/Makefile.inc
include tests/Makefile.inc
