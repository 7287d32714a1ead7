// The streams in a host's file, and what the latest reading says of each: which stored stream it
// is, whether it may be served, and what `identify` answers. The two holders work from this.
#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "core/records/resume_right.h"
#include "core/serve/core_link.h"
#include "core/store/stream_names.h"

namespace snowgun {

struct HostStream {
  StreamSpec spec;
  StreamIdentity identity;
  std::vector<Lane*> lanes;  // one a core
  std::size_t number = 0;    // that each of them has on its core

  Binding binding{.complete = false};
  bool may_be_renamed = false;  // no host serves it, and it may be a dropped one, renamed
  StreamSpec stored;            // `spec`, under its key
  WorkerPool workers;           // that it may claim
  Identification identification;
};

class StreamTable {
 public:
  StreamTable(const CoreLinks& links, Nanos max_offset, std::uint64_t seed)
      : links_(links), max_offset_(max_offset), seed_(seed) {}

  const HostStream& add(const StreamSpec& spec, const HostState& host_state);
  // Has the stream that was added last answer as it did in the last process, until a reading.
  void resume(const RightHead& head, const StreamRight& had);
  // Gives the stream that answers to `known_as` the names and limits that `spec` has.
  void change(const std::string& known_as, const StreamSpec& spec);
  // Throws ConfigError if that change would stop a stream that can be served now.
  void check_change(const Ledger& ledger, const std::string& known_as, StreamSpec spec) const;

  void review(const Ledger& ledger, const HostState& host_state);
  // For a reading of all hosts and tenures at once. Parts of two could show a host that is gone.
  void note_hosts(const Ledger& ledger);
  // Whether a stream has been added whose wait depends on what the other hosts serve now.
  [[nodiscard]] bool needs_hosts() const noexcept { return needs_hosts_; }
  [[nodiscard]] bool holds_any_back() const noexcept;
  // The store is not this host's, so it can say nothing of its cluster.
  void withdraw_identity();

  // Completes the next binding, or uses up an operator's word for it. No writes if none is left.
  [[nodiscard]] Transaction plan_bindings(const Ledger& ledger, const HostState& host_state) const;

  [[nodiscard]] const std::deque<HostStream>& streams() const noexcept { return streams_; }
  [[nodiscard]] const LinkedClusters& linked() const noexcept { return linked_; }
  [[nodiscard]] std::set<std::string> keys() const;
  // Without those that it holds back, since other hosts would take them for streams in use.
  [[nodiscard]] std::set<std::string> keys_to_announce() const;

 private:
  [[nodiscard]] std::size_t number_of(const std::string& name) const;
  [[nodiscard]] std::set<std::string> names_and_keys() const;
  void hold_back_new_streams(const Ledger& ledger, const HostState& host_state);
  // True if they have changed.
  bool note_links(const Cluster& cluster);
  void identify(HostStream& stream, const Ledger& ledger, bool cluster_changed);

  const CoreLinks& links_;
  Nanos max_offset_;
  std::uint64_t seed_;
  std::deque<HostStream> streams_;
  std::set<std::string> served_;  // by any host
  bool needs_hosts_ = false;
  ClusterId cluster_{};
  LinkedClusters linked_;
};

}  // namespace snowgun
