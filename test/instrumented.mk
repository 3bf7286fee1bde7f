# Builds of the library under sanitizers and for fuzzing, and clang-tidy. Run by test/run and
# .ci/run from the top of the checkout. To save time, each directory is compiled as one unit. One
# whose files do not go together, as when two use the same local name, is compiled file by file.

MAKEFLAGS += --no-builtin-rules
OUT = build/instrumented
CCACHE = ccache
CPPFLAGS = -std=c++17 -I. -Isrc -Itest $(shell pkg-config --cflags cpp-httplib) \
	-DPACKAGE_NAME='"gpuidx"' -DPACKAGE_VERSION='"0"' -DPACKAGE_STRING='"gpuidx 0"' \
	-DGPUIDX_SYSCONFDIR='"/etc"' -DGPUIDX_PLUGINDIR='"/usr/lib/slurm"'
PRODUCT_LIBS = $(shell pkg-config --libs libcurl zlib fmt) -pthread
LIBS = $(PRODUCT_LIBS) $(shell pkg-config --libs criterion cpp-httplib) -lslurm

PLUGIN = src/plugins/jobcomp/gpuidx
# Files that cannot share a unit: those with a main, Slurm's macros, or another file's functions.
SLURM_FILES = $(shell grep -lE 'slurm_api.h|/(forward|read_job|recorder).h' $(PLUGIN)/*.cpp)
LONE_FILES := $(shell grep -rlw '^int main' --include='*.cpp' src test) \
	src/cluster/libslurm/absent.cpp test/fuzz/driver.cpp
SOURCES := $(filter-out $(LONE_FILES) $(SLURM_FILES), $(sort $(shell find src test -name '*.cpp')))

# A unit is named for its directory, with + for /.
units_under = $(subst /,+,$(patsubst %/,%,$(sort $(dir $(filter $(1)/%, $(SOURCES))))))
files_of = $(foreach file, $(SOURCES), $(if $(filter $(subst +,/,$(1))/, $(dir $(file))), $(file)))
objects_of = $(patsubst %.cpp,$(OUT)/$(1)/%.o,$(call files_of,$(2)))
LIBRARY = $(call units_under,src) test+support

define variant
$(OUT)/$(1)/%.o: $(OUT)/%.cpp
	@mkdir -p $$(@D)
	$$(CCACHE) $(2) $$(CPPFLAGS) -MMD -MP -c -o $$@ $$< || { \
		$(2) $$(CPPFLAGS) -MM -MP -MT $$@ -MF $$(@:.o=.d) $$< && \
		$$(MAKE) -f test/instrumented.mk $$(call objects_of,$(1),$$*) && \
		ld -r -o $$@ $$(call objects_of,$(1),$$*); }
$(OUT)/$(1)/%.o: %.cpp
	@mkdir -p $$(@D)
	$$(CCACHE) $(2) $$(CPPFLAGS) -MMD -MP -c -o $$@ $$<
$(OUT)/$(1)/library.a: $(LIBRARY:%=$(OUT)/$(1)/%.o)
	rm -f $$@ && ar cr $$@ $$^
$(OUT)/$(1)/tests: $(3:%=$(OUT)/$(1)/%.o) $(OUT)/$(1)/library.a
	$(2) -o $$@ $$^ $$(LIBS) $(4)
.PHONY: $(1)
$(1): $(OUT)/$(1)/tests
endef

ASAN = -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
$(eval $(call variant,asan,g++ $(ASAN) -fPIC,$(call units_under,test/unit)))
THREADED_TESTS = test/minimal_runner/main test+unit+delivery test+unit+spool \
	test/cluster/delivery/delivery_faults_test
$(eval $(call variant,tsan,g++ -g1 -fsanitize=thread -Itest/minimal_runner,$(THREADED_TESTS)))
# RapidJSON adds to a null pointer before it first allocates.
$(eval $(call variant,fuzz,clang++ $(ASAN) -fsanitize=fuzzer -fno-sanitize=pointer-overflow,test+fuzz test/fuzz/driver,-rdynamic))

# The plugin under ASan and UBSan, for the Slurm in SLURM_SOURCE. % is any name for that Slurm.
$(OUT)/asan/%/jobcomp_gpuidx.so: $(SLURM_FILES) $(wildcard $(PLUGIN)/*.h) $(OUT)/asan/library.a
	@mkdir -p $(@D)
	for file in $(notdir $(SLURM_FILES:.cpp=)); do \
		$(CCACHE) g++ $(ASAN) -fPIC $(CPPFLAGS) -isystem $(SLURM_SOURCE) -c -o $(@D)/$$file.o $(PLUGIN)/$$file.cpp || exit; \
	done
	g++ $(ASAN) -shared -Wl,-z,nodelete -Wl,--version-script=$(PLUGIN)/exports.map -o $@ \
		$(SLURM_FILES:$(PLUGIN)/%.cpp=$(@D)/%.o) $(OUT)/asan/library.a $(PRODUCT_LIBS)

# Rewritten only when the directory's list of files changes.
$(OUT)/%.cpp: FORCE
	@mkdir -p $(@D)
	@printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' $(call files_of,$*) >$@.$$$$; \
		cmp -s $@.$$$$ $@ && rm $@.$$$$ || mv $@.$$$$ $@

TIDY = clang-tidy --quiet --config-file=.clang-tidy
TIDY_UNITS = $(addprefix tidy-unit-, $(call units_under,src) $(call units_under,test))
TIDY_FILES = $(addprefix tidy-file-, $(subst /,+,$(LONE_FILES) $(SLURM_FILES)))
tidy: $(TIDY_UNITS) $(TIDY_FILES)
	$(TIDY) $(shell find src test contrib -name '*.c') --
$(TIDY_UNITS): tidy-unit-%: $(OUT)/%.cpp
	$(TIDY) $< -- $(CPPFLAGS) >$<.tidy 2>&1 || if grep -q clang-diagnostic-error $<.tidy; then \
		$(TIDY) $(call files_of,$*) -- $(CPPFLAGS); else cat $<.tidy; false; fi
$(TIDY_FILES): tidy-file-%:
	$(TIDY) $(subst +,/,$*) -- $(CPPFLAGS) -isystem $(SLURM_SOURCE)

.PHONY: FORCE tidy $(TIDY_UNITS) $(TIDY_FILES)
.SECONDARY:
-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
