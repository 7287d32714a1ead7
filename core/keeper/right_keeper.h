// Opens the right to resume that the last process left, and keeps it up to date for the next.
#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "core/host/stream_table.h"
#include "core/store/standing.h"

namespace snowgun {

struct KeeperContext;

// Memory that one process at a time has, and that no snapshot of a disk can copy. It never waits.
class RightStorage {
 public:
  RightStorage() = default;
  RightStorage(const RightStorage&) = delete;
  RightStorage& operator=(const RightStorage&) = delete;
  virtual ~RightStorage() = default;

  // Whatever happens, the next process finds all of these writes or no right at all, once this has
  // returned. With `replaces`, nothing else is left.
  virtual void write(const std::vector<Write>& writes, bool replaces) = 0;
};

struct Resumption {
  RightHead head;
  Records records;

  // Nothing if it was not being served, or its settings have changed.
  [[nodiscard]] std::optional<StreamRight> stream(const StreamSpec& spec) const;
};

// Nothing unless these records are a right of this very state, in this store. Otherwise it lowers
// the state's ceiling to what was really issued, which `last_tick` tells.
std::optional<Resumption> open_right(Records records, UnixTime last_tick, const StoreChoice& store,
                                     HostState& host_state);

class RightKeeper {
 public:
  // With no storage, it keeps none.
  RightKeeper(RightStorage* storage, std::optional<Resumption> found);

  [[nodiscard]] bool exists() const noexcept { return storage_ != nullptr; }
  // Only until the first save.
  [[nodiscard]] const std::optional<Resumption>& found() const noexcept { return found_; }

  void note_streams_changed() noexcept { streams_changed_ = true; }
  // Before anything is sent, saved, published or handed to a core.
  void save(KeeperContext& host);

  UnixTime first_claim;      // of the line
  bool needs_store = false;  // as in a RightHead

 private:
  using Stamp = std::tuple<std::uint64_t, UnixTime, UnixTime, UnixTime, bool>;

  // False if one that was saved is no longer served.
  bool save_streams(const KeeperContext& host, std::vector<Write>& writes);

  RightStorage* storage_;
  std::optional<Resumption> found_;
  bool is_erased_ = false;
  std::optional<Stamp> saved_;  // none if all is yet to be written
  bool streams_changed_ = true;
  std::map<std::string, StreamRight> streams_;  // as saved, by key
};

}  // namespace snowgun
