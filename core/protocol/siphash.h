// SipHash-2-4 of many short texts at once, side by side in vectors. The tests hold it to
// libsodium's, which the clients use.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/base/key.h"
#include "core/base/vectors.h"

namespace snowgun {

struct HashJob {
  std::uint8_t* text;
  const Key* key;
  std::uint32_t words;  // the text's length, in units of 8 bytes
  std::uint32_t owner;  // the caller's own number for it
};

class HashBatch {
 public:
  static constexpr std::size_t capacity = 32;

  explicit HashBatch(Vectors vectors) noexcept : vectors_(vectors) {}

  // The caller writes its jobs here, and then calls start() with their number, which may reorder
  // them.
  [[nodiscard]] std::span<HashJob, capacity> room() noexcept {
    return std::span(jobs_).first<capacity>();
  }
  void start(std::size_t count) noexcept;
  [[nodiscard]] std::span<const HashJob> jobs() const noexcept { return {jobs_.data(), count_}; }

  // The hash of each of jobs(), as its text now stands.
  std::span<const std::uint64_t> hash() noexcept;

  // The most that are hashed side by side.
  static constexpr std::size_t widest_pass = 16;

 private:
  Vectors vectors_;
  std::size_t count_ = 0;
  std::array<HashJob, capacity + widest_pass> jobs_{};
  std::array<std::uint64_t, capacity + widest_pass> hashes_{};
};

}  // namespace snowgun
