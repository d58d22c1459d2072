// Every key of a case file, once: the reader takes names, defaults and ranges from here, and so do the docs.
#pragma once

#include <array>
#include <string_view>

#include "problem/field.hpp"

namespace lantern::input {

using Range = Field::Range;

enum class Type { number, count, flag, choice, text, field, numbers, section, list, variant };

struct Block;

/// The `fallback` of a key that must be given. An empty one marks a key that may be left without a value.
inline constexpr std::string_view required = "required";

struct Key {
  std::string_view name;
  Type type{};
  std::string_view fallback, unit, meaning;
  Range range{};
  std::string_view choices{};    // separated by blanks, in the order of their enum
  const Block* block = nullptr;  // a section's keys, or those of a list's entries
};

/// A list that the compiler fills in, where a vector would be built before `main`.
class Keys {
 public:
  constexpr Keys(std::initializer_list<Key> keys) {
    for (const Key& key : keys) items_.at(size_++) = key;
  }
  const Key* begin() const { return items_.data(); }
  const Key* end() const { return begin() + size_; }
  const Key& front() const { return items_.front(); }

 private:
  std::array<Key, 24> items_{};  // a longer list does not compile
  std::size_t size_ = 0;
};

struct Block {
  std::string_view title, introduction;
  Keys keys;
  bool has_variants =
      false;  // its first key is a choice, which adds the keys of each `variant` that lists it
};

namespace schema {

extern const Block top, file;

}  // namespace schema
}  // namespace lantern::input
