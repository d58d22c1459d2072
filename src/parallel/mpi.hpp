// MPI itself, for this folder and for a program that has a communicator to give. Other code sees only World.
#pragma once

#include <mpi.h>

#include "parallel/world.hpp"

namespace lantern {

struct Communicator {
  MPI_Comm handle;
};

inline MPI_Comm comm(const World& world) { return world.communicator().handle; }

}  // namespace lantern
