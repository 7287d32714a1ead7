#include "core/ids/permutation.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <bit>
#include <utility>

#include "core/base/check.h"
#include "core/base/errors.h"

namespace snowgun {

Permutation::Permutation(const Key& key, std::uint64_t space, Vectors vectors)
    : aes_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free),
      space_(space),
      wide_(WideFeistel::if_supported(key, vectors)) {
  if (!aes_ ||
      EVP_EncryptInit_ex(aes_.get(), EVP_aes_128_ecb(), nullptr, key.secret.data(), nullptr) != 1) {
    throw Error("OpenSSL does not provide AES-128");
  }
  // Even rounds change the high half by the low one, and odd rounds the reverse.
  const auto bits = std::bit_width(space - 1);
  const std::uint64_t low = (std::uint64_t{1} << bits / 2) - 1;
  const std::uint64_t high = ((std::uint64_t{1} << bits) - 1) ^ low;
  for (std::size_t round = 0; round < rounds_.size(); ++round) {
    const std::uint64_t context = (space - 1) << 4 | round;  // space <= 2^60
    rounds_[round] =
        round % 2 == 0 ? FeistelRound{low, high, context} : FeistelRound{high, low, context};
  }
}

void Permutation::encrypt(std::span<AesBlock> blocks) noexcept {
  auto* bytes = reinterpret_cast<unsigned char*>(blocks.data());
  SNOWGUN_CHECK(EVP_Cipher(aes_.get(), bytes, bytes, static_cast<unsigned>(blocks.size_bytes())) >
                0);
}

void Permutation::mix(std::span<std::uint64_t> numbers, const FeistelRound& round) noexcept {
  if (numbers.empty()) return;
  const auto [kept, changed, context] = round;
  std::array<AesBlock, largest_batch> blocks;
  for (std::size_t i = 0; i < numbers.size(); ++i) blocks[i] = {numbers[i] & kept, context};
  encrypt({blocks.data(), numbers.size()});
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] ^= blocks[i].half & changed;
}

void Permutation::run_rounds(std::span<std::uint64_t> numbers) noexcept {
  if (wide_) return wide_->run(numbers, rounds_);
  for (const FeistelRound& round : rounds_) mix(numbers, round);
}

// The walk ends, since it follows a cycle that began in range. More than half of all values are.
void Permutation::scramble(std::span<std::uint64_t> numbers) noexcept {
  const std::uint64_t space = space_;
  std::array<std::uint64_t*, largest_batch> strays;  // those that are still out of range
  std::size_t count = 0;
  run_rounds(numbers);
#pragma GCC unroll 4
  for (std::uint64_t& number : numbers) {
    strays[count] = &number;
    count += number >= space ? 1 : 0;
  }
  while (count > 0) {
    std::array<std::uint64_t, largest_batch> walking;
    const std::size_t walked = std::exchange(count, 0);
    for (std::size_t i = 0; i < walked; ++i) walking[i] = *strays[i];
    run_rounds({walking.data(), walked});
    for (std::size_t i = 0; i < walked; ++i) {
      *strays[i] = walking[i];
      strays[count] = strays[i];
      count += walking[i] >= space ? 1 : 0;
    }
  }
}

std::uint64_t Permutation::unscramble(std::uint64_t number) noexcept {
  do {
    for (auto round = rounds_.rbegin(); round != rounds_.rend(); ++round) mix({&number, 1}, *round);
  } while (number >= space_);
  return number;
}

std::string Permutation::fingerprint() {
  AesBlock block{UINT64_MAX, UINT64_MAX};  // no round encrypts this
  encrypt({&block, 1});
  return fmt::format("{:016x}", block.half);
}

}  // namespace snowgun
