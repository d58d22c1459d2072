#include "backend/target.hpp"
#include "solver/kernels/boundary.hpp"
#include "solver/kernels/ring_filter.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(Sweep<GasSystem>);
LANTERN_BOX_KERNEL(Settle<GasSystem>);
LANTERN_BOX_KERNEL(RingFilter<GasSystem>);
LANTERN_INDEX_KERNEL(Boundary<GasSystem>);

}  // namespace lantern
