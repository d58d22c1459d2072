// A fixed stream that enters below the speed of sound. The gas inside then sets the pressure, so the stream
// cannot keep all of its state. It keeps its mass flux and temperature.
#pragma once

#include "imex/beside.hpp"

namespace lantern {

/// Imposing the flux would echo every wave. Instead the stream comes as if from a plenum, which is compressed
/// by whatever fails to enter, until the flux is as given.
template <int axis>
class Inflow {
 public:
  using Values = State<double, 5>;

  /// `stream` and `mass_flux` are as given, in the grid's components.
  LANTERN_INLINE Inflow(const Fluxes<GasSystem>& kernel, const Beside<axis, 5>& at, double relaxation,
                        Remembered which, const Values& stream, double mass_flux)
      : gamma_(kernel.system.physics.gamma),
        sound_(kernel.system.physics.sound_speed(stream[amount], stream[energy], 0.0)),
        mach_(-at.out * stream[normal] / sound_),
        given_(-at.out * mass_flux),
        rate_(relaxation * at.relaxing * sound_ / kernel.geometry.width(at.cell, axis)),
        compression_(at.memory[which]),
        factor_(mach_ < 1 ? larger(std::exp(*compression_), mach_) : 1) {}

  LANTERN_INLINE Values compressed(Values state) const {
    state[amount] *= factor_;
    state[energy] *= factor_;
    state[normal] /= factor_;
    return state;
  }

  /// Compresses the plenum by what `flux` lacks, and adds to that what enters because of it.
  LANTERN_INLINE void hold(const Values& outside, State<double, Gas::long_flux_count>& flux) const {
    if (rate_ == 0 || mach_ <= 0 || mach_ >= 1 || !(given_ > 0 && given_ < huge)) return;
    // The plenum stiffens as its excess pressure passes rho c u. So it holds only two sound crossings' flow,
    // and a closed vessel fills at the given rate.
    const double hammer = gamma_ * mach_ / factor_;  // rho c u/p
    const double stiffness = rate_ * (square(hammer) + square(*compression_));
    const double share = stiffness / (stiffness + square(hammer) + tiny);
    // A stream may push only in proportion to its flow, so that a slight one lets waves pass as still gas
    // does. This is enough for a flame that expands its gas tenfold.
    constexpr double strongest = 16;
    const double most = strongest * rate_ * given_;
    const double added = larger(smaller(share * (given_ + flux[amount]), most), -most);

    const double volume = added / outside[amount];
    flux[amount] -= added;
    for (int n = along_r; n <= along_theta; ++n) flux[n] -= added * outside[n];
    flux[energy] -= gamma_ * outside[energy] * volume + 0.5 * added * dot(outside, outside);
    flux[Gas::heat_flux] -= outside[energy] * volume;
    flux[Gas::volume_flux] -= volume;
    // Thin gas inside doubles the flux's response, which a stiff plenum must not overshoot.
    const double change = 2 * gamma_ * volume / (sound_ * (1 + share + hammer));
    *compression_ = std::log(factor_) + larger(smaller(change, 0.25), -0.25);
  }

 private:
  static constexpr int normal = along_r + axis;

  double gamma_, sound_, mach_;
  double given_;         // the inward mass flux on the face
  double rate_;          // of relaxation, times the stage's time for it
  double* compression_;  // the logarithm of the factor
  double factor_;        // on the given pressure, no less than that at which the stream chokes
};

}  // namespace lantern
