// A keyed one-to-one shuffle of the numbers below `space` (docs/protocol.md): a Feistel network
// with AES for its rounds, repeated until the result is in range. Not for two threads at once.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/base/key.h"
#include "core/ids/wide_feistel.h"
#include "core/vectors/widths.h"

struct evp_cipher_ctx_st;

namespace snowgun {

class Permutation {
 public:
  static constexpr std::size_t largest_batch = 512;

  Permutation(const Key& key, std::uint64_t space, Vectors vectors = widest_vectors());

  // AES is several times faster on many blocks at once, but a request waits for its whole batch.
  // So this is as many numbers as take a few microseconds.
  [[nodiscard]] std::size_t batch_size() const noexcept { return wide_ ? largest_batch : 64; }

  // In place, at most `largest_batch` numbers. It does not allocate.
  void scramble(std::span<std::uint64_t> numbers) noexcept;
  std::uint64_t unscramble(std::uint64_t number) noexcept;

  // Tells keys apart without revealing them.
  std::string fingerprint();

 private:
  struct AesBlock {
    std::uint64_t half;
    std::uint64_t context;
  };

  void encrypt(std::span<AesBlock> blocks) noexcept;
  void mix(std::span<std::uint64_t> numbers, const FeistelRound& round) noexcept;
  void run_rounds(std::span<std::uint64_t> numbers) noexcept;

  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> aes_;
  std::uint64_t space_;
  std::array<FeistelRound, 10> rounds_{};
  std::optional<WideFeistel> wide_;  // where the processor can; otherwise OpenSSL does the AES
};

}  // namespace snowgun
