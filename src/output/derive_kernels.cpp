#include "output/derive.hpp"

#include "backend/target.hpp"

namespace lantern {

LANTERN_INDEX_KERNEL(Derive);
LANTERN_INDEX_KERNEL(Integrate);
LANTERN_INDEX_KERNEL(SurveyState);

}  // namespace lantern
