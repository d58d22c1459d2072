#include "backend/target.hpp"
#include "solver/kernels/boundary.hpp"
#include "solver/kernels/ring_filter.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(Sweep<LightSystem>);
LANTERN_BOX_KERNEL(Settle<LightSystem>);
LANTERN_BOX_KERNEL(RingFilter<LightSystem>);
LANTERN_INDEX_KERNEL(Boundary<LightSystem>);

}  // namespace lantern
