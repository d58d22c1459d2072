#include "solver/kernels/linear_sweep.hpp"

#include "backend/target.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(LinearSweep);

}  // namespace lantern
