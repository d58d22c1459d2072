// Brings what users ask for to the host: snapshots, restart states and probes.
#pragma once

#include "imex/stepper.hpp"
#include "output/derive.hpp"
#include "output/results.hpp"
#include "transport/transport.hpp"

namespace lantern {

/// A field of a snapshot.
struct OutputField {
  std::string name, units;
  Quantity quantity;
  int component = 0, first_group = 0, last_group = 0;
};
std::vector<OutputField> output_fields(const Problem& problem);

class Capture {
 public:
  Capture(Domain& domain, Fields& fields, Stepper& stepper)
      : domain_(domain), fields_(fields), stepper_(stepper) {}

  /// Without `solved`, the net flux is the moments', and must be up to date.
  std::vector<OutputArray> snapshot(const std::optional<WallFluxes>& solved,
                                    const std::optional<WallFluxes>& traced);

  std::vector<OutputArray> state();
  /// The first checkpoints were written without the sides.
  void restore(bool with_sides, const ArrayReader& read);
  Readings probes() const;
  double emission_out_of_range() const;
  /// Over a local box, dense.
  std::vector<double> values(const OutputField& field, const Box& box) const;

 private:
  struct StatePart {
    std::string path, units;
    double* values;
  };

  void derive(const OutputField& field, const Box& box, double* out) const;
  const std::vector<double>* given(const OutputField& field) const;
  std::vector<StatePart> state_parts() const;
  std::span<double> host_array(std::size_t index);
  std::vector<double> wall_flux(Side side) const;

  Domain& domain_;
  Fields& fields_;
  Stepper& stepper_;
  std::vector<Buffer<double>> host_arrays_;
  std::deque<std::vector<double>> wall_arrays_;
};

}  // namespace lantern
