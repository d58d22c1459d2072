#include "backend/target.hpp"
#include "imex/orbital_shift.hpp"
#include "imex/relaxation.hpp"
#include "imex/viscous_flux.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(StateShift);
LANTERN_BOX_KERNEL(ChangeShift);
LANTERN_BOX_KERNEL(Cool);
LANTERN_BOX_KERNEL(Damp);
LANTERN_BOX_KERNEL(MeasureSignals);
LANTERN_BOX_KERNEL(ViscousUpdate);
LANTERN_INDEX_KERNEL(ViscousGhosts);

}  // namespace lantern
