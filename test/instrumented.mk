# Builds of the library under sanitizers and for fuzzing, and clang-tidy. Run by test/run and
# .ci/run from the top of the checkout. To save time, each directory is compiled as one unit.

MAKEFLAGS += --no-builtin-rules
OUT = build/instrumented
CPPFLAGS = -std=c++17 -I. -Isrc -Itest $(shell pkg-config --cflags cpp-httplib) \
	-DPACKAGE_NAME='"gpuidx"' -DPACKAGE_VERSION='"0"' -DPACKAGE_STRING='"gpuidx 0"' \
	-DGPUIDX_SYSCONFDIR='"/etc"' -DGPUIDX_PLUGINDIR='"/usr/lib/slurm"'
LIBS = $(shell pkg-config --libs libcurl zlib fmt criterion cpp-httplib) -lslurm -pthread

PLUGIN = src/plugins/jobcomp/gpuidx
# Files that cannot share a unit: those with a main, Slurm's macros, or another file's functions.
SLURM_FILES = $(shell grep -lE 'slurm_api.h|/(read_job|recorder).h' $(PLUGIN)/*.cpp)
LONE_FILES := $(shell grep -rlw '^int main' --include='*.cpp' src test) \
	src/cluster/libslurm/absent.cpp test/fuzz/driver.cpp
SOURCES := $(filter-out $(LONE_FILES) $(SLURM_FILES), $(sort $(shell find src test -name '*.cpp')))

# A unit is named for its directory, with + for /.
units_under = $(subst /,+,$(patsubst %/,%,$(sort $(dir $(filter $(1)/%, $(SOURCES))))))
files_of = $(foreach file, $(SOURCES), $(if $(filter $(subst +,/,$(1))/, $(dir $(file))), $(file)))
LIBRARY = $(call units_under,src) test+support

define variant
$(OUT)/$(1)/%.o: $(OUT)/%.cpp
	@mkdir -p $$(@D)
	$(2) $$(CPPFLAGS) -MMD -MP -c -o $$@ $$<
$(OUT)/$(1)/%.o: %.cpp
	@mkdir -p $$(@D)
	$(2) $$(CPPFLAGS) -MMD -MP -c -o $$@ $$<
$(OUT)/$(1)/library.a: $(LIBRARY:%=$(OUT)/$(1)/%.o)
	rm -f $$@ && ar cr $$@ $$^
$(OUT)/$(1)/tests: $(3:%=$(OUT)/$(1)/%.o) $(OUT)/$(1)/library.a
	$(2) -o $$@ $$^ $$(LIBS) $(4)
.PHONY: $(1)
$(1): $(OUT)/$(1)/tests
endef

ASAN = -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
$(eval $(call variant,asan,g++ $(ASAN),$(call units_under,test/unit)))
$(eval $(call variant,tsan,g++ -g1 -fsanitize=thread -Itest/tsan,test/tsan/main test+unit+delivery test+unit+spool test/cluster/delivery/delivery_faults_test))
# RapidJSON adds to a null pointer before it first allocates.
$(eval $(call variant,fuzz,clang++ $(ASAN) -fsanitize=fuzzer -fno-sanitize=pointer-overflow,test+fuzz test/fuzz/driver,-rdynamic))

# Rewritten only when the directory's list of files changes.
$(OUT)/%.cpp: FORCE
	@mkdir -p $(@D)
	@printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' $(call files_of,$*) >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

TIDY = clang-tidy --quiet --config-file=.clang-tidy
TIDY_UNITS = $(addprefix tidy-unit-, $(call units_under,src) $(call units_under,test))
TIDY_FILES = $(addprefix tidy-file-, $(subst /,+,$(LONE_FILES) $(SLURM_FILES)))
tidy: $(TIDY_UNITS) $(TIDY_FILES)
	$(TIDY) $(shell find src test contrib -name '*.c') --
$(TIDY_UNITS): tidy-unit-%: $(OUT)/%.cpp
	$(TIDY) $< -- $(CPPFLAGS)
$(TIDY_FILES): tidy-file-%:
	$(TIDY) $(subst +,/,$*) -- $(CPPFLAGS) -isystem $(SLURM_SOURCE)

.PHONY: FORCE tidy $(TIDY_UNITS) $(TIDY_FILES)
.SECONDARY:
-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
