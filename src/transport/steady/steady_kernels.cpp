#include "backend/target.hpp"
#include "transport/steady/steady_coarse.hpp"
#include "transport/steady/steady_gas.hpp"
#include "transport/steady/steady_grids.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(Defect);
LANTERN_BOX_KERNEL(LinearTransport);
LANTERN_INDEX_KERNEL(Freeze);
LANTERN_BOX_KERNEL(Relax);
LANTERN_BOX_KERNEL(Adopt);
LANTERN_BOX_KERNEL(Rescale);
LANTERN_INDEX_KERNEL(Leak);
LANTERN_INDEX_KERNEL(Resample);
LANTERN_INDEX_KERNEL(Mix);
LANTERN_INDEX_KERNEL(ExactSum<Products>);
LANTERN_INDEX_KERNEL(ExactSum<Budget>);
LANTERN_INDEX_KERNEL(Refresh);

}  // namespace lantern
