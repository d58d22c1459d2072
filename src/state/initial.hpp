// The initial state, a block at a time, and what it says about the run.
#pragma once

#include "state/sampling.hpp"
#include "state/survey.hpp"

namespace lantern {

/// Arrays are dense over the block, one component or group after another; those that the case lacks are
/// empty.
struct InitialBlock {
  Box box;  // local
  GasSample gas;
  std::vector<double> light{}, free_path{}, absorption{}, emission{}, source{}, heating{};
  std::vector<double> solid{};  // 1 in solid cells
  Survey survey{};
};

/// Samples, and so checks, every field over a global box and its sides. `take` may be empty.
Survey survey_initial_state(const Problem& problem, const Box& box,
                            const std::function<void(const InitialBlock&)>& take);

}  // namespace lantern
