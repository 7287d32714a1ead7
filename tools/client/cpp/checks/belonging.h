// What a server says of itself, and whether two servers' ids can be used side by side.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>

#include "core/protocol/description.h"
#include "core/protocol/identify.h"

namespace snowgun {

// A set of workers. Past its bound it closes its narrowest gap, so it never leaves a worker out.
class WorkerSet {
 public:
  static constexpr std::size_t max_intervals = 512;  // enough for any pool of 10 bits

  void add(WorkerRange range) noexcept;
  // The lowest interval that is in both.
  [[nodiscard]] std::optional<WorkerRange> shared_with(const WorkerSet& other) const noexcept;
  [[nodiscard]] std::span<const WorkerRange> intervals() const noexcept {
    return std::span(intervals_).first(size_);
  }

 private:
  void close_narrowest_gap() noexcept;

  std::array<WorkerRange, max_intervals + 1> intervals_{};  // in order, with gaps between them
  std::size_t size_ = 0;
};

// A few cluster ids. Past its bound it takes no more.
template <std::size_t Most>
class ClusterSet {
 public:
  void add(ClusterId id) noexcept {
    if (size_ < Most && !contains(id)) ids_[size_++] = id;
  }
  [[nodiscard]] bool contains(ClusterId id) const noexcept {
    return std::ranges::count(ids(), id) > 0;
  }
  [[nodiscard]] std::span<const ClusterId> ids() const noexcept {
    return std::span(ids_).first(size_);
  }

 private:
  std::array<ClusterId, Most> ids_{};
  std::size_t size_ = 0;
};

// The values `start + k * step`, up to `max`.
struct Progression {
  std::uint64_t start = 0;
  std::uint32_t step = 1;
  std::uint64_t max = UINT64_MAX;
};

std::optional<std::uint64_t> lowest_shared(Progression one, Progression other) noexcept;

// The small part of an identity, which is enough to explain a mismatch.
struct Traits {
  Description description;
  ClusterId cluster = ClusterId::none;
  std::uint32_t fingerprint = 0;
  Progression values;  // of a counter, or of the counter behind a code
};

inline constexpr std::size_t max_used_clusters = 64;

struct Identity {
  Traits traits;
  WorkerSet workers;                    // of a Snowflake stream
  ClusterSet<max_used_clusters> links;  // clusters that it has taken over, or is handing over to

  // Whether granted ids lie in its pool. A code does not show that.
  [[nodiscard]] bool covers(const Grant& run) const noexcept;
};

// Why a server is set aside. Most reasons compare it with a cluster whose ids were used.
struct Mismatch {
  enum class Reason : std::uint8_t {
    unidentified,
    kind,
    layout,
    epoch,
    code_shape,
    fingerprint,
    values,
    workers,
    too_many_clusters,
  };

  Reason reason = Reason::kind;
  Traits server;
  Traits used;
  std::uint64_t shared_value = 0;
  WorkerRange shared_workers;

  // A link between the two clusters would mend it.
  [[nodiscard]] bool is_overlap() const noexcept {
    return reason == Reason::values || reason == Reason::workers;
  }
  // Gives both sides' values.
  [[nodiscard]] std::string text() const;
};

// False if they are one cluster, or are linked.
bool must_stay_apart(const Identity& server, const Identity& used) noexcept;

// Nothing if they belong together.
std::optional<Mismatch> find_mismatch(const Identity& server, const Identity& used) noexcept;

}  // namespace snowgun
