# Compiling a folder as one unit takes a third of the time. So a name in an unnamed namespace must
# be unique in its folder. $(UNITS)/NAME/a+b.cpp includes the files of NAME_SOURCES that are in a/b.

folders_of = $(subst /,+,$(patsubst %/,%,$(sort $(dir $(filter %.cpp,$(1))))))
unit_files = $(foreach file, $(filter %.cpp,$($(*D)_SOURCES)), \
	$(if $(filter $(subst +,/,$(*F))/, $(dir $(file))), $(file)))

# Rewritten only when the folder's list of files changes.
$(UNITS)/%.cpp: FORCE
	@mkdir -p $(@D)
	@printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' $(unit_files) >$@.$$$$; \
		cmp -s $@.$$$$ $@ && rm $@.$$$$ || mv $@.$$$$ $@

.PHONY: FORCE
.PRECIOUS: $(UNITS)/%.cpp
