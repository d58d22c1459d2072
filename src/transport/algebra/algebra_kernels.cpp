#include "backend/target.hpp"
#include "transport/algebra/diffusion_loops.hpp"
#include "transport/algebra/vector_loops.hpp"

namespace lantern {

LANTERN_INDEX_KERNEL(LinearCombination);
LANTERN_INDEX_KERNEL(Project);
LANTERN_INDEX_KERNEL(LongSum);
LANTERN_INDEX_KERNEL(multigrid::Residual);
LANTERN_INDEX_KERNEL(multigrid::FactorRings);
LANTERN_INDEX_KERNEL(multigrid::GatherInflow);
LANTERN_INDEX_KERNEL(multigrid::SolveRings);
LANTERN_INDEX_KERNEL(multigrid::Restrict);
LANTERN_INDEX_KERNEL(multigrid::CoarsenMatrix);
LANTERN_INDEX_KERNEL(multigrid::Prolong);

}  // namespace lantern
