#include "core/protocol/burst_access.h"

#include "core/base/check.h"
#include "core/protocol/trailer.h"
#include "core/protocol/wire.h"

namespace snowgun {
namespace {

static_assert(max_burst <= HashBatch::capacity);

// Each network is tried on a vector of sources, so the time does not depend on which one matches.
struct CheckSources {
  template <std::size_t width>
  [[gnu::always_inline]] static void run(Burst burst, std::span<const Network> networks) noexcept {
    for (std::size_t first = 0; first < burst.size(); first += width) {
      const Burst some = burst.subspan(first, std::min(width, burst.size() - first));
      Words<width> low{};
      Words<width> high{};
#pragma GCC unroll 8
      for (std::size_t i = 0; i < width; ++i) {
        const IpAddress& source = some[std::min(i, some.size() - 1)].source;
        low[i] = load<std::uint64_t>(source.bytes.data());
        high[i] = load<std::uint64_t>(source.bytes.data() + 8);
      }
      // `x | -x` has its top bit set unless x is 0, so that bit stays only if no network matches.
      Words<width> outside = ~Words<width>{};
      for (const Network& network : networks) {
        const Words<width> difference =
            ((low & low_half(network.mask)) ^ low_half(network.address)) |
            ((high & high_half(network.mask)) ^ high_half(network.address));
        outside &= difference | -difference;
      }
      for (std::size_t i = 0; i < some.size(); ++i) {
        if (outside[i] >> 63 != 0 && some[i].is_live()) [[unlikely]]
          some[i].dropped = DropReason::not_allowed;
      }
    }
  }

  static std::uint64_t low_half(Uint128 both) noexcept { return static_cast<std::uint64_t>(both); }
  static std::uint64_t high_half(Uint128 both) noexcept { return low_half(both >> 64); }
};

std::uint8_t* trailer_of(const Datagram& datagram) noexcept {
  return datagram.data + datagram.size - trailer_size;
}

// The hash covers all that comes before it.
HashJob job_for(const Datagram& datagram, const Key& key, std::uint32_t place) noexcept {
  return {datagram.data, &key, datagram.size / 8 - 1, place};
}

std::uint8_t* hash_in(const HashJob& job) noexcept { return job.text + 8 * std::size_t{job.words}; }

}  // namespace

void check_sources(Burst burst, const AccessRules& rules, Vectors vectors) noexcept {
  run_vectorised<CheckSources>(vectors, burst,
                               std::span(rules.networks.data(), rules.network_count));
}

void BurstSignatures::check(Burst burst, const AccessRules& rules) noexcept {
  SNOWGUN_CHECK(burst.size() <= max_burst);
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < burst.size(); ++i) {
    Datagram& datagram = burst[i];
    if (!datagram.is_live()) [[unlikely]]
      continue;
    if (!is_signed_datagram_size(datagram.size)) [[unlikely]] {
      datagram.key_slot = no_key;
      datagram.dropped = !is_datagram_size(datagram.size) ? DropReason::length
                         : rules.takes_unsigned           ? DropReason::none
                                                          : DropReason::trailer;
      continue;
    }
    const KeySlot slot = rules.keys.slot_of(load<std::uint64_t>(trailer_of(datagram)));
    if (slot == no_key) [[unlikely]] {
      datagram.dropped = DropReason::trailer;
      continue;
    }
    datagram.key_slot = slot;
    batch_.room()[count++] = job_for(datagram, *rules.keys[slot], i);
  }
  batch_.start(count);

  const std::uint64_t* hash = batch_.hash().data();
  bool any_forged = false;
  for (const HashJob& job : batch_.jobs()) {
    // One comparison of whole words, which takes the same time wherever they differ.
    if (*hash++ != load<std::uint64_t>(hash_in(job))) [[unlikely]] {
      burst[job.owner].dropped = DropReason::trailer;
      any_forged = true;
    }
  }
  if (!any_forged) [[likely]]
    return;
  // So that a forgery costs one hash, and not two.
  const auto jobs = batch_.room().first(count);
  const auto end = std::remove_if(jobs.begin(), jobs.end(),
                                  [&](const HashJob& job) { return !burst[job.owner].is_live(); });
  batch_.start(end - jobs.begin());
}

void BurstSignatures::sign(Burst burst) noexcept {
  const std::uint64_t* hash = batch_.hash().data();
  for (const HashJob& job : batch_.jobs()) {
    if (burst[job.owner].is_live()) [[likely]]
      store(hash_in(job), *hash);
    ++hash;
  }
}

void BurstSignatures::sign_with(const Key& key, Burst burst) noexcept {
  SNOWGUN_CHECK(burst.size() <= max_burst);
  for (std::uint32_t i = 0; i < burst.size(); ++i) {
    store<std::uint64_t>(trailer_of(burst[i]), key.number);
    batch_.room()[i] = job_for(burst[i], key, i);
  }
  batch_.start(burst.size());
  sign(burst);
}

}  // namespace snowgun
