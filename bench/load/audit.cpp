#include "bench/load/audit.h"

#include "core/base/errors.h"

namespace snowgun {
namespace {

constexpr std::size_t max_runs = 4 << 20;  // 64 MiB

}  // namespace

Audit::Audit(std::size_t streams, const std::optional<std::string>& dump_path)
    : runs_each_(std::max<std::size_t>(max_runs / streams, 8)) {
  if (!dump_path) return;
  dump_.reset(std::fopen(dump_path->c_str(), "we"));
  if (!dump_) throw Error("cannot write {}: {}", *dump_path, error_text());
}

void Audit::add(const std::vector<Entry>& entries) {
  const std::lock_guard lock(mutex_);
  for (const auto& [stream, run] : entries) {
    if (run.count == 0) continue;
    checkers_.try_emplace(stream, runs_each_).first->second.add(run);
    if (dump_)
      std::fputs(fmt::format("{}+{}*{}\n", run.first, run.count, run.step).c_str(), dump_.get());
  }
}

void Audit::flush() {
  if (dump_ && (std::fflush(dump_.get()) != 0 || std::ferror(dump_.get()) != 0)) {
    throw Error("cannot write the dump: {}", error_text());
  }
}

std::uint64_t Audit::duplicates() const {
  std::uint64_t total = 0;
  for (const auto& [stream, checker] : checkers_) total += checker.duplicates();
  return total;
}

std::uint64_t Audit::unchecked() const {
  std::uint64_t total = 0;
  for (const auto& [stream, checker] : checkers_) total += checker.unchecked();
  return total;
}

}  // namespace snowgun
