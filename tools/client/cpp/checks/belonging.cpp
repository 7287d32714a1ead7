#include "tools/client/cpp/checks/belonging.h"

#include <fmt/core.h>

#include <numeric>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/match.h"

namespace snowgun {
namespace {

// The x for which `number * x` is 1 modulo `modulus`, by Euclid. The two share no factor.
std::uint64_t inverse_modulo(std::int64_t number, std::int64_t modulus) noexcept {
  std::int64_t factor = 1;
  std::int64_t next_factor = 0;
  for (std::int64_t rest = modulus; rest != 0;) {
    factor = std::exchange(next_factor, factor - number / rest * next_factor);
    number = std::exchange(rest, number % rest);
  }
  return (factor % modulus + modulus) % modulus;
}

// What all servers must agree on, whatever their clusters.
std::optional<Mismatch::Reason> disagreement(const Traits& server, const Traits& used) noexcept {
  using Reason = Mismatch::Reason;
  if (server.description.index() != used.description.index()) return Reason::kind;
  const auto* layout = std::get_if<Layout>(&server.description);
  const auto* used_layout = std::get_if<Layout>(&used.description);
  if (layout != nullptr && used_layout != nullptr && *layout != *used_layout)
    return layout->epoch != used_layout->epoch ? Reason::epoch : Reason::layout;
  const auto* code = std::get_if<CodeShape>(&server.description);
  const auto* used_code = std::get_if<CodeShape>(&used.description);
  if (code != nullptr && used_code != nullptr && *code != *used_code) return Reason::code_shape;
  if (server.fingerprint != used.fingerprint) return Reason::fingerprint;
  return std::nullopt;
}

// The aspect of the traits that `reason` is about.
std::string aspect_text(const Traits& traits, Mismatch::Reason reason) {
  using Reason = Mismatch::Reason;
  if (reason == Reason::fingerprint) return fmt::format("{:08x}", traits.fingerprint);
  return match(
      traits.description,
      [&](const Layout& layout) -> std::string {
        if (reason == Reason::kind) return "snowflake";
        return reason == Reason::epoch ? format_time(layout.epoch) : layout.shape();
      },
      [](const CounterShape&) -> std::string { return "counter"; },
      [&](const CodeShape& code) -> std::string {
        if (reason == Reason::kind) return "code";
        return fmt::format("{} characters of base {}", code.length, code.radix);
      });
}

std::string progression_text(const Progression& values) {
  return fmt::format("start {}, step {}", values.start, values.step);
}

}  // namespace

void WorkerSet::add(WorkerRange range) noexcept {
  range.count = std::min(range.count, UINT32_MAX - range.first);
  if (range.count == 0) return;
  WorkerRange* const end = intervals_.data() + size_;
  // Those from `first` up to `last` touch the range, and become one with it.
  WorkerRange* const first =
      std::ranges::lower_bound(intervals_.data(), end, range.first, {}, &WorkerRange::end);
  WorkerRange* const last =
      std::ranges::upper_bound(first, end, range.end(), {}, &WorkerRange::first);
  if (first == last) {
    std::copy_backward(first, end, end + 1);
    *first = range;
    if (++size_ > max_intervals) close_narrowest_gap();
    return;
  }
  const std::uint32_t lowest = std::min(first->first, range.first);
  *first = {lowest, std::max((last - 1)->end(), range.end()) - lowest};
  if (last == first + 1) return;
  size_ = std::copy(last, end, first + 1) - intervals_.data();
}

void WorkerSet::close_narrowest_gap() noexcept {
  const auto gap_after = [&](std::size_t i) {
    return intervals_[i + 1].first - intervals_[i].end();
  };
  std::size_t at = 0;
  for (std::size_t i = 1; i + 1 < size_; ++i) at = gap_after(i) < gap_after(at) ? i : at;
  intervals_[at].count = intervals_[at + 1].end() - intervals_[at].first;
  for (--size_; ++at < size_;) intervals_[at] = intervals_[at + 1];
}

std::optional<WorkerRange> WorkerSet::shared_with(const WorkerSet& other) const noexcept {
  for (std::size_t i = 0, j = 0; i < size_ && j < other.size_;) {
    const WorkerRange own = intervals_[i];
    const WorkerRange others = other.intervals_[j];
    if (own.overlaps(others)) {
      const std::uint32_t first = std::max(own.first, others.first);
      return WorkerRange{first, std::min(own.end(), others.end()) - first};
    }
    ++(own.first < others.first ? i : j);
  }
  return std::nullopt;
}

// With `one` starting higher, this solves `k * one.step = other.start - one.start` modulo
// `other.step` for the least k.
std::optional<std::uint64_t> lowest_shared(Progression one, Progression other) noexcept {
  if (one.start < other.start) std::swap(one, other);
  const std::uint64_t step = std::max(one.step, 1U);
  const std::uint64_t other_step = std::max(other.step, 1U);
  const std::uint64_t divisor = std::gcd(step, other_step);
  const std::uint64_t short_by = (other_step - (one.start - other.start) % other_step) % other_step;
  if (short_by % divisor != 0) return std::nullopt;
  const std::uint64_t period = other_step / divisor;
  const std::uint64_t k =
      short_by / divisor *
      inverse_modulo(static_cast<std::int64_t>(step / divisor), static_cast<std::int64_t>(period)) %
      period;
  const Uint128 value = Uint128{one.start} + k * step;
  if (value > std::min(one.max, other.max)) return std::nullopt;
  return static_cast<std::uint64_t>(value);
}

bool Identity::covers(const Grant& run) const noexcept {
  if (const auto* layout = std::get_if<Layout>(&traits.description)) {
    const std::uint32_t low = layout->decompose(run.value).worker;
    const std::uint32_t high = layout->decompose(run.last()).worker;
    return std::ranges::any_of(workers.intervals(), [&](WorkerRange each) {
      return each.first <= low && low <= high && high < each.end();
    });
  }
  const Progression& pool = traits.values;
  const std::uint32_t step = std::max(pool.step, 1U);
  return (run.value - pool.start) % step == 0 && run.step % step == 0 && pool.start <= run.value &&
         run.last() <= pool.max;
}

bool must_stay_apart(const Identity& server, const Identity& used) noexcept {
  const ClusterId own = server.traits.cluster;
  const ClusterId other = used.traits.cluster;
  return own != other && !server.links.contains(other) && !used.links.contains(own);
}

std::optional<Mismatch> find_mismatch(const Identity& server, const Identity& used) noexcept {
  using Reason = Mismatch::Reason;
  const Traits& own = server.traits;
  const Traits& other = used.traits;
  if (const auto reason = disagreement(own, other)) return Mismatch{*reason, own, other};
  if (!must_stay_apart(server, used)) return std::nullopt;
  if (std::holds_alternative<Layout>(own.description)) {
    const auto shared = server.workers.shared_with(used.workers);
    if (!shared) return std::nullopt;
    return Mismatch{Reason::workers, own, other, 0, *shared};
  }
  const auto shared = lowest_shared(own.values, other.values);
  if (!shared) return std::nullopt;
  return Mismatch{Reason::values, own, other, *shared};
}

std::string Mismatch::text() const {
  const auto differs = [&](const char* aspect) {
    return fmt::format("its {} is {}, but ids were used from a server whose {} is {}", aspect,
                       aspect_text(server, reason), aspect, aspect_text(used, reason));
  };
  const auto clusters = [&] {
    return fmt::format("it is of cluster {:016x}, but ids were used from cluster {:016x}",
                       static_cast<std::uint64_t>(server.cluster),
                       static_cast<std::uint64_t>(used.cluster));
  };
  const bool is_code = std::holds_alternative<CodeShape>(server.description);
  switch (reason) {
    case Reason::unidentified: return "it cannot identify itself, and must be upgraded";
    case Reason::kind: return differs("kind of stream");
    case Reason::layout: return differs("layout");
    case Reason::epoch: return differs("epoch");
    case Reason::code_shape: return differs("code");
    case Reason::fingerprint:
      return (is_code ? "it has another code key: " : "") + differs("fingerprint");
    case Reason::values:
      return fmt::format("{}, and both counters reach {} (its own has {}; the other has {})",
                         clusters(), shared_value, progression_text(server.values),
                         progression_text(used.values));
    case Reason::workers:
      return fmt::format("{}, and both may use workers {}-{}", clusters(), shared_workers.first,
                         shared_workers.end() - 1);
    case Reason::too_many_clusters: break;
  }
  return fmt::format("ids were used from {} other clusters, and no more can be remembered",
                     max_used_clusters);
}

}  // namespace snowgun
