# make SHERPA=PREFIX, where PREFIX is a conda environment that has sherpa=2.2.16. The default is the active one.
SHERPA ?= $(CONDA_PREFIX)
LIB := $(abspath $(SHERPA))/lib
PARTS := SherpaMain SherpaInitialization SherpaPerturbativePhysics PhasicMain PhasicProcess PhasicChannels \
	PhasicScales ToolsPhys ToolsMath ToolsOrg

bridge: bridge.cpp colours.h cube.h integrand.h
	@test -d $(LIB)/SHERPA-MC || { echo "$(LIB) has no Sherpa. Run: make SHERPA=PREFIX" >&2; exit 1; }
	$(CXX) -std=c++17 -O1 -Wall -isystem $(SHERPA)/include/SHERPA-MC $< -o $@ -rdynamic \
		-L$(LIB)/SHERPA-MC -L$(LIB) -Wl,-rpath,$(LIB)/SHERPA-MC:$(LIB) $(PARTS:%=-l%)
