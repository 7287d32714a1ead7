// What a host keeps in its own state directory, whichever store it uses.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/records/records.h"

namespace snowgun {

// As in HostState::store.
inline constexpr const char* file_store_name = "file";

// The settings by which a store is reached. They hold no password, only the path of its file.
using StoreAddress = std::map<std::string, std::string>;

// The last time that the host trusted, tied to a clock that cannot be stepped.
struct ClockMark {
  std::string boot_id;  // the kernel's; `boot` means nothing under another
  BootTime boot;
  UnixTime time;
  UnixTime false_time;  // where the wall clock has jumped to since, if it has
  UnknownFields unknown;

  bool operator==(const ClockMark&) const = default;
};

struct ServedStream {
  std::string key;        // the name that its record has
  std::string workers;    // the pool, if it has one
  std::uint64_t max = 0;  // of its counter, if it has one
  UnknownFields unknown;

  bool operator==(const ServedStream&) const = default;
};

// The end of a block that the host reserved, and the commit that did it.
struct ReservedMark {
  std::uint64_t commit = 0;
  std::uint64_t end = 0;
  UnknownFields unknown;

  bool operator==(const ReservedMark&) const = default;
};

// How far the host has reserved in a counter stream, for any tenant, since each of a few commits.
struct Reserved {
  static constexpr std::size_t most_marks = 8;

  StreamIdentity identity;
  std::vector<std::string> aliases;  // its names, but for its key
  std::vector<ReservedMark> marks;   // commits rise, and ends fall
  std::uint64_t lost = 0;            // a recovered store is yet to be raised to this position
  UnknownFields unknown;

  void note(std::uint64_t commit, std::uint64_t end);
  // For a store that has only so many of the host's commits.
  void note_loss(std::uint64_t commits_kept) noexcept;
  bool operator==(const Reserved&) const = default;
};

struct HostState {
  std::string host;
  std::string store;  // its kind and namespace
  std::string token;
  std::uint64_t generation = 0;
  std::uint64_t commits = 0;
  UnixTime ceiling;           // its mark: the host has issued nothing later
  std::int64_t lease_ms = 0;  // under which that ceiling was set
  // Where each counter stream was last served from: the store, a space, and this host's id in it.
  std::map<std::string, std::string> counters;

  // A stored state may lack all the rest.
  ClusterId cluster{};
  StoreAddress address;
  UnixTime committed_at;
  // As in the store's Cluster, so that a backup from before a move is noticed.
  ClusterId arriving{};
  ClusterId successor{};
  ClockMark clock;
  // By the names in its file. While a new stream waits, those that left with it stay here.
  std::map<std::string, ServedStream> streams;
  // The keys of those that have left, and every alias, until they are retired. A higher number left
  // in a later edit of the file, and 0 at a time that is not known.
  std::map<std::string, std::uint64_t> dropped_streams;
  std::map<std::string, Reserved> reserved;  // by key
  // It was copied from `host`, which may be running. The next tenure is under another id.
  bool is_copy = false;
  std::string line;                          // of its last tenure
  std::int64_t cover_ms = 0;                 // the longest that any host of its store may take
  std::map<std::string, std::string> peers;  // the other hosts that it knows of: names, by id
  UnknownFields unknown;

  void become_copy() noexcept {
    is_copy = true;
    token.clear();
    line.clear();
  }
  [[nodiscard]] bool has_served() const noexcept { return commits > 0; }
  bool operator==(const HostState&) const = default;
};

template <>
std::string encode(const HostState& record);
template <>
HostState decode(std::string_view text, std::string_view where);

}  // namespace snowgun
