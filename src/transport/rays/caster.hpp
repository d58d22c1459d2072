// Sends rays out from gauges, in batches, and relays them from rank to rank until all have ended.
#pragma once

#include <vector>

#include "backend/device.hpp"
#include "grid/decomposition.hpp"
#include "parallel/world.hpp"
#include "transport/rays/kernels.hpp"

namespace lantern {

/// Where each ray from each gauge ended: enough to pass on a change in radiosity without tracing again.
struct Sightlines {
  Device* device;
  int directions;
  Buffer<Outcome> outcomes;
  Buffer<double> change, totals;

  /// Under the radiosity that they were traced with.
  std::vector<double> irradiation() { return sum(nullptr); }
  /// The change in each gauge's irradiation, for a change in the radiosity of every face.
  std::vector<double> respond(const std::vector<double>& radiosity_change);
  std::vector<double> sum(const double* radiosity_change);
};

/// Each rank passes gauges in its own box. Results do not depend on the split, to the last bit.
class Caster {
 public:
  Caster(const Grid& grid, const Decomposition& split, const World& world, Device& device,
         const std::vector<FaceKind>& kinds);

  /// The medium over this rank's box, for the caller to fill.
  RayCell* cells() const { return cells_.data(); }
  /// Some of them, by their places in the array.
  std::vector<RayCell> read_cells(const std::vector<std::int64_t>& places) const;
  /// Of all faces, in W/m^2.
  void set_radiosity(const std::vector<double>& radiosity) { radiosity_.upload(radiosity); }

  // Collective.
  /// In W/m^2.
  std::vector<double> irradiation(const std::vector<Gauge>& gauges, int rays);
  Sightlines sightlines(const std::vector<Gauge>& gauges, int rays);
  /// Of one ray from each gauge, along its normal.
  std::vector<Outcome> straight_ahead(const std::vector<Gauge>& gauges);

 private:
  Buffer<Outcome> cast_all(const std::vector<Gauge>& gauges, const std::vector<Vector>& directions,
                           double* totals);
  void cast(FollowRays kernel, std::int64_t count);
  std::vector<int> pack(std::int64_t count);
  std::int64_t exchange(const std::vector<int>& leaving);

  const World& world_;
  Device& device_;
  Buffer<double> r_faces_, z_faces_, radiosity_;
  Buffer<FaceKind> kinds_;
  Buffer<int> owner_terms_;
  Buffer<RayCell> cells_;
  FollowRays follow_{};  // what every launch shares

  // The relay's arrays, which grow as needed.
  Buffer<Ray> rays_, packed_, outbox_, inbox_;
  Buffer<int> destinations_, host_destinations_;
  Buffer<std::int64_t> places_, host_places_;
};

}  // namespace lantern
