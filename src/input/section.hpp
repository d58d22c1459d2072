// Reads one map of the document by the schema. A mistake is noted and reading goes on, so that all are
// reported.
#pragma once

#include <optional>
#include <set>

#include "base/error.hpp"
#include "input/case.hpp"
#include "input/document.hpp"
#include "input/formula.hpp"
#include "input/schema.hpp"

namespace lantern::input {

/// What all sections of one case share.
struct Reading {
  std::string file;              // as messages name it
  std::filesystem::path folder;  // where relative paths start
  Case result{};
  Constants constants = predefined_constants();
  std::vector<std::pair<int, std::string>> mistakes{};  // by line
  std::set<std::string> faulty{};                       // keys that already have a message
  std::set<std::string> used_constants{};
  std::string timed_key{};  // one whose formula uses the time

  std::string origin(int line) const;
  void fail(int line, const std::string& key, const std::string& message);

  /// Nothing, and no message, if the formula uses a constant that is itself wrong.
  std::optional<Formula> formula(const std::string& text, Variation allowed);
  std::optional<double> number(const std::string& text);
};

/// Getters write the schema's default into the document and the value into Case::settings. They give nothing
/// for a key that is wrong, or absent and without a default.
class Section {
 public:
  Section(Reading& reading, const YAML::Node& node, std::string path, const Block& block);

  /// Reads the choice that completes a block with variants, then refuses unknown and repeated keys.
  std::optional<int> variant();

  bool has(std::string_view name) const { return given(name).IsDefined(); }
  YAML::Node given(std::string_view name) const { return node_[std::string(name)]; }
  bool is(std::string_view name, std::string_view word) const;
  const Key& key(std::string_view name) const;
  std::string path(std::string_view name) const;
  Reading& reading() const { return *reading_; }

  /// The key's node, or its default. A required key that is absent is a mistake.
  YAML::Node value(std::string_view name);
  std::optional<double> number(std::string_view name);
  std::optional<int> integer(std::string_view name) { return number(name); }
  std::optional<std::vector<double>> numbers(std::string_view name);
  std::optional<std::string> text(std::string_view name);
  std::optional<std::filesystem::path> input_file(std::string_view name);
  /// The key `name`, which joins those that the section's siblings have `taken`.
  std::string own_name(std::set<std::string>& taken);
  bool flag(std::string_view name);
  /// Nothing for `auto`.
  std::optional<bool> flag_or_auto(std::string_view name);
  std::optional<int> choice(std::string_view name);
  std::optional<Section> section(std::string_view name, const Block* block = nullptr);
  /// A list's entries; a lone map counts as a list of one.
  std::vector<Section> entries(std::string_view name);

  /// Gives an absent key a default that depends on other keys.
  void fall_back_on(std::string_view name, std::string_view word);
  void record(std::string_view name, const std::string& setting) const;
  /// Notes a mistake in a key, or in the section itself if `name` is empty.
  void fail(std::string_view name, const std::string& message) const;
  /// Reports that the section lacks a key, as a slip in one of those that it has if that is likely.
  void fail_for_lack_of(const std::vector<std::string>& names, const std::string& message) const;
  /// Of two keys that exclude each other, one from the command line replaces one from the file.
  void keep_one_of(std::string_view first, std::string_view second);

  /// What `read` gives; an input error from it becomes a mistake in this key.
  template <class Read>
  auto attempt(std::string_view name, Read read) const -> decltype(read()) {
    try {
      return read();
    } catch (const Error& error) {
      if (error.status() != Status::bad_input) throw;
      fail(name, error.what());
      return {};
    }
  }

 private:
  void check_keys();
  std::optional<std::string> scalar(std::string_view name);
  std::optional<Section> enter(YAML::Node node, const std::string& path, const Block& block) const;

  Reading* reading_;
  const YAML::Node node_;  // a handle, and assigning to one would overwrite the tree
  std::string path_;
  std::vector<const Key*> keys_;
};

}  // namespace lantern::input
