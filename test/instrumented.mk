# Builds of the library under sanitizers and for fuzzing, and clang-tidy. Run by test/run and
# .ci/run from the top of the checkout. Each folder is compiled as one unit.

MAKEFLAGS += --no-builtin-rules
OUT = build/instrumented
UNITS = $(OUT)/units
include test/units.mk

CCACHE = ccache
CPPFLAGS = -std=c++17 -I. -Isrc -Itest $(shell pkg-config --cflags cpp-httplib) \
	-DPACKAGE_NAME='"gpuidx"' -DPACKAGE_VERSION='"0"' -DPACKAGE_STRING='"gpuidx 0"' \
	-DGPUIDX_SYSCONFDIR='"/etc"' -DGPUIDX_PLUGINDIR='"/usr/lib/slurm"'
PRODUCT_LIBS = $(shell pkg-config --libs libcurl zlib fmt) -lresolv -pthread
LIBS = $(PRODUCT_LIBS) $(shell pkg-config --libs criterion cpp-httplib) -lslurm

PLUGIN = src/plugins/jobcomp/gpuidx
# Files that cannot share a unit: those with a main, Slurm's macros, or another file's functions.
SLURM_FILES = $(shell grep -lE 'slurm_api.h|/(forward|read_job|recorder).h' $(PLUGIN)/*.cpp)
LONE_FILES := $(shell grep -rlw '^int main' --include='*.cpp' src test) \
	src/cluster/libslurm/absent.cpp test/fuzz/driver.cpp
all_SOURCES := $(filter-out $(LONE_FILES) $(SLURM_FILES), $(sort $(shell find src test -name '*.cpp')))

units_under = $(call folders_of,$(filter $(1)/%, $(all_SOURCES)))
LIBRARY = $(call units_under,src) test+support

define variant
$(OUT)/$(1)/%.o: $(UNITS)/all/%.cpp
	@mkdir -p $$(@D)
	$$(CCACHE) $(2) $$(CPPFLAGS) -MMD -MP -c -o $$@ $$<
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

TIDY = clang-tidy --quiet --config-file=.clang-tidy
TIDY_UNITS = $(addprefix tidy-unit-, $(call units_under,src) $(call units_under,test))
TIDY_FILES = $(addprefix tidy-file-, $(subst /,+,$(LONE_FILES) $(SLURM_FILES)))
tidy: $(TIDY_UNITS) $(TIDY_FILES)
	$(TIDY) $(shell find src test contrib -name '*.c') --
$(TIDY_UNITS): tidy-unit-%: $(UNITS)/all/%.cpp
	$(TIDY) $< -- $(CPPFLAGS)
$(TIDY_FILES): tidy-file-%:
	$(TIDY) $(subst +,/,$*) -- $(CPPFLAGS) -isystem $(SLURM_SOURCE)

.PHONY: tidy $(TIDY_UNITS) $(TIDY_FILES)
.SECONDARY:
-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
