// Every run that any generator thread receives comes here, to be checked and perhaps dumped.
#pragma once

#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "bench/load/overlap_checker.h"
#include "core/protocol/wire.h"

namespace snowgun {

class Audit {
 public:
  struct Entry {
    std::size_t stream;
    IdRun run;
  };

  // An entry's `stream` is any number that tells one source of ids from another.
  Audit(std::size_t streams, const std::optional<std::string>& dump_path);

  void add(const std::vector<Entry>& entries);

  // After the threads have ended. Throws Error if the dump could not be written.
  void flush();
  [[nodiscard]] std::uint64_t duplicates() const;
  [[nodiscard]] std::uint64_t unchecked() const;

 private:
  std::mutex mutex_;
  std::size_t runs_each_;
  std::unordered_map<std::size_t, OverlapChecker> checkers_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> dump_{nullptr, std::fclose};
};

// One thread's way in. It joins each grant to the one before if it follows on, as most do, so the
// lock is seldom taken.
class AuditFeed {
 public:
  AuditFeed(Audit& audit, std::size_t streams) : audit_(audit), open_(streams) {}

  void add(std::size_t stream, const Grant& grant) {
    if (stream >= open_.size()) [[unlikely]]
      return close(stream, {grant.value, grant.count, grant.step});
    IdRun& open = open_[stream];
    if (grant.value == open.first + open.count * open.step && grant.step == open.step) [[likely]] {
      open.count += grant.count;
      return;
    }
    close(stream, std::exchange(open, {grant.value, grant.count, grant.step}));
  }

  void finish() {
    for (std::size_t stream = 0; stream < open_.size(); ++stream)
      closed_.push_back({stream, open_[stream]});
    open_.assign(open_.size(), {});
    hand_over();
  }

 private:
  static constexpr std::size_t batch_size = 64;

  void close(std::size_t stream, const IdRun& run) {
    closed_.push_back({stream, run});
    if (closed_.size() == batch_size) hand_over();
  }

  void hand_over() {
    audit_.add(closed_);
    closed_.clear();
  }

  Audit& audit_;
  std::vector<IdRun> open_;
  std::vector<Audit::Entry> closed_;
};

}  // namespace snowgun
