noinst_LTLIBRARIES += %D%/libengine.la
%C%_libengine_la_SOURCES = \
	%D%/arithmetic.c %D%/arithmetic.h %D%/block.c %D%/block.h %D%/board.c %D%/board.h \
	%D%/call.h %D%/captured.c %D%/captured.h %D%/choose.c %D%/choose.h %D%/context.c \
	%D%/context.h %D%/courier.c %D%/courier.h %D%/crossovers.c %D%/crossovers.h %D%/dma.c \
	%D%/dma.h %D%/driver.c %D%/driver.h %D%/fabric.c %D%/fabric.h %D%/geometry.c \
	%D%/geometry.h %D%/hosted.c %D%/hosted.h %D%/hostmap.c %D%/hostmap.h \
	%D%/images.c %D%/launch.c %D%/launch.h \
	%D%/machine.c %D%/machine.h %D%/memops.h %D%/memory.c %D%/memory.h %D%/order.c \
	%D%/order.h %D%/peers.c %D%/peers.h %D%/pinned.c %D%/pinned.h %D%/placement.c \
	%D%/placement.h %D%/plan.c %D%/plan.h \
	%D%/quantity.c %D%/quantity.h %D%/reduction.c %D%/reduction.h \
	%D%/region.c %D%/region.h %D%/repeats.c %D%/repeats.h \
	%D%/route.c %D%/route.h %D%/run.c %D%/run.h %D%/selftest.c %D%/selftest.h \
	%D%/settings.c %D%/settings.h %D%/setup.c %D%/sharing.c %D%/sharing.h %D%/status.c \
	%D%/status.h %D%/strips.c %D%/strips.h %D%/team.c %D%/team.h %D%/tuning.c %D%/tuning.h \
	%D%/util.h %D%/view.c \
	%D%/view.h %D%/vmm.c %D%/vmm.h %D%/wait.c %D%/wait.h %D%/window.c %D%/window.h
%C%_libengine_la_LIBADD = $(HWLOC_LIBS)

%D%/images.lo: $(fatbins)
