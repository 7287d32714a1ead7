#include "core/protocol/siphash.h"

#include <algorithm>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/check.h"

namespace snowgun {
namespace {

// The state of as many hashes as `Word` has numbers. The names are those of the SipHash paper.
template <class Word>
struct SipState {
  Word v0, v1, v2, v3;

  [[gnu::always_inline]] void start(const Word& k0, const Word& k1) noexcept {
    v0 = k0 ^ 0x736F6D65'70736575;
    v1 = k1 ^ 0x646F7261'6E646F6D;
    v2 = k0 ^ 0x6C796765'6E657261;
    v3 = k1 ^ 0x74656462'79746573;
  }

  [[gnu::always_inline]] void absorb(const Word& word) noexcept {
    v3 ^= word;
    two_rounds();
    v0 ^= word;
  }

  [[gnu::always_inline]] void two_rounds() noexcept {
    half_round<13, 16>(v0, v1, v2, v3);
    half_round<17, 21>(v2, v1, v0, v3);
    half_round<13, 16>(v0, v1, v2, v3);
    half_round<17, 21>(v2, v1, v0, v3);
  }

  template <int b_turn, int d_turn>
  [[gnu::always_inline]] static void half_round(Word& a, Word& b, Word& c, Word& d) noexcept {
    a += b;
    c += d;
    b = (b << b_turn | b >> (64 - b_turn)) ^ a;
    d = (d << d_turn | d >> (64 - d_turn)) ^ c;
    a = a << 32 | a >> 32;
  }
};

// The same word of each job's text.
template <class Word, std::size_t... lane>
[[gnu::always_inline]] inline void load_texts(Word& word, const HashJob* jobs, std::size_t index,
                                              std::index_sequence<lane...> /*lanes*/) noexcept {
  word = Word{load<std::uint64_t>(jobs[lane].text + 8 * index)...};
}

template <class Word, std::size_t... lane>
[[gnu::always_inline]] inline void load_keys(SipState<Word>& state, const HashJob* jobs,
                                             std::index_sequence<lane...> /*lanes*/) noexcept {
  state.start(Word{load<std::uint64_t>(jobs[lane].key->secret.data())...},
              Word{load<std::uint64_t>(jobs[lane].key->secret.data() + 8)...});
}

// One pass: as many jobs as fill `chains` vectors, all taken to be as long as the first. Each step
// of a hash waits for the one before, so the vectors take turns.
template <class Word, std::size_t chains>
[[gnu::always_inline]] inline void hash_side_by_side(const HashJob* jobs,
                                                     std::uint64_t* hashes) noexcept {
  constexpr std::size_t width = sizeof(Word) / 8;
  constexpr std::make_index_sequence<width> lanes;
  const std::uint64_t words = jobs->words;
  std::array<SipState<Word>, chains> states;
  Word word{};
#pragma GCC unroll 2
  for (std::size_t i = 0; i < chains; ++i) load_keys(states[i], jobs + i * width, lanes);
  for (std::size_t index = 0; index < words; ++index) {
#pragma GCC unroll 2
    for (std::size_t i = 0; i < chains; ++i) {
      load_texts(word, jobs + i * width, index, lanes);
      states[i].absorb(word);
    }
  }
  word = Word{} + (8 * words << 56);
#pragma GCC unroll 2
  for (auto& state : states) state.absorb(word);
#pragma GCC unroll 2
  for (auto& state : states) {
    state.v2 ^= 0xFF;
    state.two_rounds();
  }
#pragma GCC unroll 2
  for (std::size_t i = 0; i < chains; ++i) {
    states[i].two_rounds();
    word = states[i].v0 ^ states[i].v1 ^ states[i].v2 ^ states[i].v3;
    std::memcpy(hashes + i * width, &word, sizeof word);
  }
}

// The jobs are in order of length. So where a pass runs on into longer texts it stays within them,
// and the next pass starts at the first of those and hashes them again.
struct HashSortedJobs {
  template <std::size_t width>
  [[gnu::always_inline]] static void run(const HashJob* jobs, std::size_t count,
                                         std::uint64_t* hashes) noexcept {
    constexpr std::size_t chains = 2;
    static_assert(chains * width <= HashBatch::widest_pass);
    constexpr std::size_t fewest_for_vectors = 4;  // fewer are quicker one by one
    for (std::size_t first = 0; first < count;) {
      std::size_t end = std::min(first + chains * width, count);
      while (jobs[end - 1].words != jobs[first].words) --end;
      if (end - first >= fewest_for_vectors) {
        hash_side_by_side<Words<width>, chains>(jobs + first, hashes + first);
        first = end;
      }
      for (; first < end; ++first)
        hash_side_by_side<std::uint64_t, 1>(jobs + first, hashes + first);
    }
  }
};

}  // namespace

void HashBatch::start(std::size_t count) noexcept {
  SNOWGUN_CHECK(count <= capacity);
  count_ = count;
  if (count == 0) return;
  const std::span jobs(jobs_.data(), count);
  if (!std::ranges::is_sorted(jobs, {}, &HashJob::words))
    std::ranges::sort(jobs, {}, &HashJob::words);
  std::fill_n(&jobs_[count], widest_pass, jobs.back());  // for the last pass to run on into
}

std::span<const std::uint64_t> HashBatch::hash() noexcept {
  run_vectorised<HashSortedJobs>(vectors_, jobs_.data(), count_, hashes_.data());
  return {hashes_.data(), count_};
}

}  // namespace snowgun
