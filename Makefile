EXTENSION = ulid
MODULE_big = ulid
DATA = ulid--1.0.sql ulid--1.0--1.1.sql ulid--1.1--1.2.sql ulid--1.2--1.3.sql ulid--1.3--1.4.sql

# PGXS sets srcdir too late for this list.
SOURCE_DIR := $(dir $(firstword $(MAKEFILE_LIST)))
OBJS = ulid.o $(patsubst $(SOURCE_DIR)%.c,%.o,$(sort $(wildcard $(SOURCE_DIR)src/*.c $(SOURCE_DIR)src/*/*.c)))

ULID_VERSION = $(shell sed -n 's/^  "version": "\(.*\)",/\1/p' $(srcdir)/META.json)
# srcdir can be "./", and ccache misreads a path that starts with ".//".
PG_CPPFLAGS = -I$(srcdir:/=)/src -DULID_VERSION='"$(ULID_VERSION)"'

REGRESS = --schedule=$(srcdir)/sql/schedule
REGRESS_OPTS = --encoding=UTF8 --no-locale

EXTRA_CLEAN = test/unit test/fuzz bench/codec bench/floor.so tmp_check

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

ULID_HEADERS = $(wildcard $(addprefix $(srcdir)/src/,*.h */*.h))

$(OBJS) $(OBJS:.o=.bc): $(ULID_HEADERS) | object-folders

# The folders are for a build outside the source tree.
object-folders:
	@command -v $(firstword $(CC)) >/dev/null || { echo "This server needs the compiler $(firstword $(CC))." \
		"For conda-forge's, install gcc_linux-64 and sysroot_linux-64=2.17." >&2; exit 1; }
	@mkdir -p $(sort $(dir $(OBJS)))

# The codec and the generators' steps, without a server
test/unit: test/unit.c test/reference.h src/core/crockford.c $(ULID_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -I$(srcdir)/src -o $@ $(filter %.c,$^)

unitcheck: test/unit
	test/unit

FUZZ_SECONDS ?= 20

test/fuzz: test/fuzz.c test/reference.h src/core/crockford.c $(ULID_HEADERS)
	@mkdir -p $(@D)
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-I$(srcdir)/src -o $@ $(filter %.c,$^)

fuzzcheck: test/fuzz
	test/fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=80 -dict=$(srcdir)/test/fuzz.dict

# Tests that start servers of their own; needs "make install" first.  Not in
# TAP_TESTS, so that "make installcheck" asks for nothing but a server.
PROVE_TESTS ?= t/*.pl
TESTDIR ?= $(CURDIR)

tapcheck:
	rm -rf '$(TESTDIR)/tmp_check'
	cd $(srcdir) && PATH="$(bindir):$$PATH" PG_REGRESS='$(top_builddir)/src/test/regress/pg_regress' \
		TESTDIR='$(TESTDIR)' TESTDATADIR='$(TESTDIR)/tmp_check' TESTLOGDIR='$(TESTDIR)/tmp_check/log' \
		prove -I $(top_srcdir)/src/test/perl -I t/lib $(PROVE_FLAGS) $(PROVE_TESTS)

bench/codec: bench/codec.c src/core/crockford.c $(ULID_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -I$(srcdir)/src -o $@ $(filter %.c,$^)

bench/floor.so: bench/floor.c
	$(CC) $(CFLAGS) $(CFLAGS_SL) $(CPPFLAGS) -shared -o $@ $<

# On a throwaway server; BENCH_ARGS=--help lists the options.
bench: bench/codec
	bench/codec
	PG_CONFIG='$(PG_CONFIG)' $(srcdir)/scripts/bench $(BENCH_ARGS)

# The source archive for PGXN, from the last commit
DISTNAME = ulid-$(ULID_VERSION)

dist:
	git -C $(srcdir) archive --prefix=$(DISTNAME)/ -o $(CURDIR)/$(DISTNAME).zip HEAD

.PHONY: object-folders unitcheck fuzzcheck tapcheck bench dist
