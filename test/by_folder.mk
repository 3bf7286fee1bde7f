# Read before a configured build's Makefile. The programs and libraries in BY_FOLDER are then made
# of one unit for each folder, in a third of the time. A folder whose files do not go together, as
# when two use the same local name, is compiled file by file.

folders_of = $(subst /,+,$(patsubst %/,%,$(sort $(dir $(filter %.cpp,$($(1)_SOURCES))))))
$(foreach name, $(BY_FOLDER), $(eval override $(name)_OBJECTS = \
	$$(patsubst %,units/$(name)/%.o,$$(call folders_of,$(name)))))
unit_files = $(foreach file, $(filter %.cpp,$($(*D)_SOURCES)), \
	$(if $(filter $(subst +,/,$(*F))/, $(dir $(file))), $(file)))

units/%.o: units/%.cpp
	$(AM_V_CXX)$(CXXCOMPILE) -I$(srcdir) -MMD -MP -c -o $@ $< || { \
		$(CXXCOMPILE) -I$(srcdir) -MM -MP -MT $@ -MF $(@:.o=.d) $< && \
		$(MAKE) $(unit_files:.cpp=.o) && ld -r -o $@ $(unit_files:.cpp=.o); }

# Rewritten only when the folder's list of files changes.
units/%.cpp: FORCE
	@mkdir -p $(@D)
	@printf '#include "%s"\n' $(unit_files) >$@.new; cmp -s $@.new $@ || mv $@.new $@

units/%.d: ;

.PHONY: FORCE
.PRECIOUS: units/%.cpp
-include $(wildcard units/*/*.d)
