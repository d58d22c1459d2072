#include "backend/target.hpp"
#include "state/lift.hpp"
#include "state/mass_field.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(AddMassWork);
LANTERN_BOX_KERNEL(FindLift);
LANTERN_INDEX_KERNEL(WeighGas);

}  // namespace lantern
