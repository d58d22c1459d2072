#include "backend/target.hpp"
#include "transport/acceleration_loops.hpp"
#include "transport/balance.hpp"
#include "transport/conduction.hpp"
#include "transport/forward_loops.hpp"
#include "transport/kind_loops.hpp"
#include "transport/readings_loops.hpp"
#include "transport/sweeper_loops.hpp"
#include "transport/unsteady_loops.hpp"

namespace lantern {

LANTERN_INDEX_KERNEL(ordinates::LoadState);
LANTERN_INDEX_KERNEL(ordinates::FindCoefficients);
LANTERN_INDEX_KERNEL(ordinates::FindFaceExtinction);
LANTERN_INDEX_KERNEL(ordinates::FindSkinLoss);
LANTERN_INDEX_KERNEL(ordinates::StoreState);
LANTERN_INDEX_KERNEL(ordinates::Weigh);
LANTERN_INDEX_KERNEL(ordinates::AddForwardPart);
LANTERN_INDEX_KERNEL(ordinates::MakeLinearSource);

LANTERN_INDEX_KERNEL(ordinates::Fill);
LANTERN_INDEX_KERNEL(ordinates::SpreadSets);
LANTERN_INDEX_KERNEL(ordinates::MarkSolids);
LANTERN_INDEX_KERNEL(ordinates::FindVariation);
LANTERN_INDEX_KERNEL(ordinates::Classify);
LANTERN_INDEX_KERNEL(ordinates::ShareDirectLight);
LANTERN_INDEX_KERNEL(ordinates::TakeDirectLight);
LANTERN_INDEX_KERNEL(ordinates::GuessSurfaces);

LANTERN_INDEX_KERNEL(ordinates::MakeSources);
LANTERN_INDEX_KERNEL(ordinates::WeighRings);
LANTERN_INDEX_KERNEL(ordinates::RescaleSent);
LANTERN_INDEX_KERNEL(ordinates::ReadSums);
LANTERN_INDEX_KERNEL(ordinates::LargestMagnitude);

LANTERN_INDEX_KERNEL(ordinates::SettleWalls);
LANTERN_INDEX_KERNEL(ordinates::ClearBalance);
LANTERN_INDEX_KERNEL(ordinates::OpaqueBalance);
LANTERN_INDEX_KERNEL(ordinates::WallPower);

LANTERN_INDEX_KERNEL(ordinates::AddToMatrix);
LANTERN_INDEX_KERNEL(ordinates::AddHandedOn);
LANTERN_INDEX_KERNEL(ordinates::FindHandedBack);
LANTERN_INDEX_KERNEL(ordinates::AddCorrection);

LANTERN_INDEX_KERNEL(ordinates::SpreadSent);
LANTERN_INDEX_KERNEL(ordinates::MakeScene);

LANTERN_INDEX_KERNEL(ordinates::StartStep);
LANTERN_INDEX_KERNEL(ordinates::MeasureStep);
LANTERN_INDEX_KERNEL(ordinates::AcceptStep);
LANTERN_INDEX_KERNEL(ordinates::FindSignalRate);

}  // namespace lantern
