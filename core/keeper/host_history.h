// What this host must remember of its own past, and whether its state directory has all of it.
#pragma once

#include <optional>
#include <string>

#include "core/base/random.h"
#include "core/ledger/records.h"

namespace snowgun {

// 16 hexadecimal digits, to name a host or a tenure.
std::string random_token(Random& random);

class HostHistory {
 public:
  // A host that comes from another store gets a new id. It keeps its ceiling, and its note of where
  // each counter was served.
  HostHistory(HostMemory saved, const std::string& store, Random& random);

  [[nodiscard]] const HostMemory& memory() const noexcept { return memory_; }
  // Before its present tenure, this host issued nothing later.
  [[nodiscard]] UnixTime floor() const noexcept { return floor_; }

  // The store has shown us our tenure so.
  void note_tenure(const std::string& token, const Tenure& stored, std::uint64_t generation,
                   Nanos lease, UnixTime now);
  // Takes what halting the cores returned. Returns a time that no id of the tenure exceeds.
  UnixTime end_tenure(UnixTime last_admitted);
  // The operator has given up the order of this host's ids.
  void forget_ceiling() noexcept { floor_ = memory_.ceiling = {}; }
  // The stream's entry in HostMemory::counters.
  std::string& counter_served_from(const std::string& stream) { return memory_.counters[stream]; }

  [[nodiscard]] bool is_saved() const { return on_disk_ == memory_; }
  // Returns what to save. Until finish_save() the disk's content is unknown, since a save that
  // fails may still have replaced the file.
  const HostMemory& begin_save();
  void finish_save() { on_disk_ = saving_; }

 private:
  HostMemory memory_;
  UnixTime floor_;
  HostMemory saving_;
  std::optional<HostMemory> on_disk_;
};

}  // namespace snowgun
