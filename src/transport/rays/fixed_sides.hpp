// The light that comes in through `fixed` faces: a parallel beam, which is traced, and a diffuse rest.
#pragma once

#include "transport/rays/tracer.hpp"

namespace lantern::rays {

/// Turns one side's fixed faces into openings that emit the diffuse light. Appends the beams' rays, each with
/// its power over c as its weight, and adds what they carry to `sent`. It does not communicate.
void open_fixed_faces(const Domain& domain, Side side, int group, double time, int thinning,
                      std::vector<LightFace>& faces, std::vector<Launch>& launches,
                      std::vector<double>& sent);

}  // namespace lantern::rays
