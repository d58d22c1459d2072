#include "backend/target.hpp"
#include "imex/orbital_update.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(OrbitalUpdate);

}  // namespace lantern
