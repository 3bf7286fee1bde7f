# Read before a configured build's Makefile. The programs and libraries in BY_FOLDER are then made
# of one unit for each folder.

UNITS = units
include $(dir $(lastword $(MAKEFILE_LIST)))units.mk

$(foreach name, $(BY_FOLDER), $(eval override $(name)_OBJECTS = \
	$$(patsubst %,units/$(name)/%.o,$$(call folders_of,$$($(name)_SOURCES)))))

units/%.o: units/%.cpp
	$(AM_V_CXX)$(CXXCOMPILE) -I$(srcdir) -MMD -MP -c -o $@ $<

units/%.d: ;

-include $(wildcard units/*/*.d)
