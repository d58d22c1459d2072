#include "backend/target.hpp"
#include "transport/balance.hpp"
#include "transport/conduction.hpp"
#include "transport/forward_loops.hpp"
#include "transport/matter.hpp"
#include "transport/scene.hpp"
#include "transport/sources.hpp"

namespace lantern {

LANTERN_INDEX_KERNEL(ordinates::LoadState);
LANTERN_INDEX_KERNEL(ordinates::FindCoefficients);
LANTERN_INDEX_KERNEL(ordinates::FindFaceExtinction);
LANTERN_INDEX_KERNEL(ordinates::StoreState);
LANTERN_INDEX_KERNEL(ordinates::Weigh);

LANTERN_INDEX_KERNEL(ordinates::AddForwardPart);
LANTERN_INDEX_KERNEL(ordinates::MakeLinearSource);
LANTERN_INDEX_KERNEL(ordinates::StepFlux);

LANTERN_INDEX_KERNEL(ordinates::Fill);
LANTERN_INDEX_KERNEL(ordinates::MarkCells);
LANTERN_INDEX_KERNEL(ordinates::FindVariation);
LANTERN_INDEX_KERNEL(ordinates::WeighFreePath);
LANTERN_INDEX_KERNEL(ordinates::Classify);
LANTERN_INDEX_KERNEL(ordinates::ShareDirectLight);
LANTERN_INDEX_KERNEL(ordinates::TakeDirectLight);
LANTERN_INDEX_KERNEL(ordinates::GuessSurfaces);
LANTERN_INDEX_KERNEL(ordinates::MakeSources);
LANTERN_INDEX_KERNEL(ordinates::SpreadSent);
LANTERN_INDEX_KERNEL(ordinates::MakeScene);

LANTERN_INDEX_KERNEL(ordinates::ReadSums);
LANTERN_INDEX_KERNEL(ordinates::ClearBalance);
LANTERN_INDEX_KERNEL(ordinates::OpaqueBalance);
LANTERN_INDEX_KERNEL(ordinates::MakeDiffusion);
LANTERN_INDEX_KERNEL(ordinates::AddHandedOn);
LANTERN_INDEX_KERNEL(ordinates::AddCorrection);
LANTERN_INDEX_KERNEL(ordinates::SettleWalls);
LANTERN_INDEX_KERNEL(ordinates::WallPower);
LANTERN_INDEX_KERNEL(ordinates::LargestMagnitude);

}  // namespace lantern
