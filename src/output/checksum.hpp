// A checksum that is a plain sum over numbered words, so that parts can be added up in any order.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace lantern {

/// The share of `bytes`, whose first 8-byte word is number `first` of the whole. A change to any one word
/// shows.
inline std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t first = 0) {
  std::uint64_t sum = 0;
  const auto add = [&](std::size_t at, std::size_t length) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], length);
    // The mixing function of SplitMix64 (Steele, Lea and Flood 2014), which is one to one.
    word += ++first * 0x9e3779b97f4a7c15;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    sum += word ^ (word >> 31);
  };
  const std::size_t whole = bytes.size() / 8 * 8;
  for (std::size_t at = 0; at < whole; at += 8) add(at, 8);
  if (whole < bytes.size()) add(whole, bytes.size() - whole);
  return sum;
}

}  // namespace lantern
