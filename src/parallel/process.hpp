// What belongs to the whole process, and so only to its `main`: MPI's start and end, and the thread count.
#pragma once

#include "parallel/world.hpp"

namespace lantern {

/// MPI runs while this lives. It must outlive every World.
class MpiSession {
 public:
  MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();
};

/// Collective. Limits OpenMP to this rank's share of its node's cores, unless OMP_NUM_THREADS is set.
void share_cores(const World& world);

}  // namespace lantern
