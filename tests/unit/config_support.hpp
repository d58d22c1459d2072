// Shared by the tests of the case reader and of fields.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <functional>
#include <random>

#include "base/error.hpp"
#include "input/case.hpp"

namespace lantern {

inline const std::string small_case = R"(grid:
  r: {max: 1, cells: 8}
  z: {max: 2, cells: 16}
radiation:
  absorption: 1
initial: {temperature: 1000}
boundaries:
  r_max: {type: wall, temperature: 300}
  z_min: {type: reflect}
  z_max: {type: open}
time: {end: 1e-8}
)";

/// The message of the input error that `action` throws; empty if it throws none.
inline std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::bad_input) << error.what();
    return error.what();
  }
  return "";
}

inline testing::AssertionResult has(const std::string& message, const std::string& part) {
  return testing::AssertionResult(message.find(part) != std::string::npos) << "the message is: " << message;
}

#define EXPECT_REFUSED(statement, part) EXPECT_TRUE(has(refusal([&] { statement; }), part))

inline double at(const Field& field, double r, double z, double theta = 0) {
  return field.sample({{r}, {z}, {theta}})[0];
}

/// LANTERN_FUZZ=100 makes the fuzzing a hundred times as long.
inline int fuzz_trials(int usual) {
  const char* factor = std::getenv("LANTERN_FUZZ");
  return factor != nullptr ? usual * std::stoi(factor) : usual;
}

/// `text` with a few pieces cut, repeated, or replaced by characters that matter to a parser.
inline std::string damaged(std::string text, std::mt19937_64& random) {
  const std::string alphabet = "0123456789.,;:-+*/^()[]{}<>=?&|!#%\"' \t\n\ned\xC3";
  for (auto edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
    const std::size_t place = random() % text.size();
    const std::size_t length = 1 + random() % 8;
    const auto kind = random() % 4;
    if (kind == 0) text.erase(place, length);
    if (kind == 1) text.insert(place, text.substr(random() % text.size(), length));
    if (kind >= 2) text.replace(place, kind - 2, 1, alphabet[random() % alphabet.size()]);
  }
  return text;
}

/// A folder that lasts as long as a test.
struct Scratch {
  Scratch() { std::filesystem::create_directories(folder); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(folder); }

  std::filesystem::path write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::filesystem::remove(folder / name);  // truncating a file waits for the disk
    std::ofstream(folder / name, std::ios::binary) << text;
    return folder / name;
  }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("lantern-" + std::to_string(std::random_device()()));
};

}  // namespace lantern
