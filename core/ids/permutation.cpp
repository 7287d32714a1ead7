#include "core/ids/permutation.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <bit>

#include "core/base/check.h"
#include "core/base/errors.h"

namespace snowgun {
namespace {

constexpr int feistel_rounds = 10;

}  // namespace

Permutation::Permutation(const Key& key, std::uint64_t space)
    : aes_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free),
      space_(space),
      bits_(static_cast<int>(std::bit_width(space - 1))) {
  if (!aes_ ||
      EVP_EncryptInit_ex(aes_.get(), EVP_aes_128_ecb(), nullptr, key.secret.data(), nullptr) != 1) {
    throw Error("OpenSSL does not provide AES-128");
  }
}

void Permutation::encrypt(std::span<AesBlock> blocks) noexcept {
  auto* bytes = reinterpret_cast<unsigned char*>(blocks.data());
  SNOWGUN_CHECK(EVP_Cipher(aes_.get(), bytes, bytes, static_cast<unsigned>(blocks.size_bytes())) >
                0);
}

// Even rounds change the high half by the low one, and odd rounds the reverse. Each undoes itself.
void Permutation::mix(std::span<std::uint64_t> numbers, int round) noexcept {
  const int low_bits = bits_ / 2;
  const std::uint64_t low = (std::uint64_t{1} << low_bits) - 1;
  const std::uint64_t high = ((std::uint64_t{1} << bits_) - 1) ^ low;
  const std::uint64_t kept = round % 2 == 0 ? low : high;
  const std::uint64_t context =
      (space_ - 1) << 4 | static_cast<std::uint64_t>(round);  // space <= 2^60
  for (std::size_t i = 0; i < numbers.size(); ++i) blocks_[i] = {numbers[i] & kept, context};
  encrypt({blocks_.data(), numbers.size()});
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] ^= blocks_[i].half & ((low | high) ^ kept);
}

// The walk ends, since it follows a cycle that began in range. More than half of all values are.
void Permutation::scramble(std::span<std::uint64_t> numbers) noexcept {
  std::array<std::uint64_t, batch_size> walking{};
  std::array<std::uint8_t, batch_size> places{};
  std::ranges::copy(numbers, walking.begin());
  for (std::size_t i = 0; i < numbers.size(); ++i) places[i] = static_cast<std::uint8_t>(i);
  for (std::size_t count = numbers.size(); count > 0;) {
    for (int round = 0; round < feistel_rounds; ++round) mix({walking.data(), count}, round);
    const std::size_t walked = std::exchange(count, 0);
    for (std::size_t i = 0; i < walked; ++i) {
      numbers[places[i]] = walking[count] = walking[i];
      places[count] = places[i];
      count += walking[count] >= space_ ? 1 : 0;
    }
  }
}

std::uint64_t Permutation::unscramble(std::uint64_t number) noexcept {
  do {
    for (int round = feistel_rounds; round-- > 0;) mix({&number, 1}, round);
  } while (number >= space_);
  return number;
}

std::string Permutation::fingerprint() {
  AesBlock block{UINT64_MAX, UINT64_MAX};  // no round encrypts this
  encrypt({&block, 1});
  return fmt::format("{:016x}", block.half);
}

}  // namespace snowgun
