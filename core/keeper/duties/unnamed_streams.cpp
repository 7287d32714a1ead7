// Finds the stored streams that no host serves, for an alert. While this host's file leaves some
// stream out, it reads a few other hosts' records once in each lease. It reads them all before it
// first reports a stream.
#include <set>
#include <utility>

#include "core/keeper/duty.h"

namespace snowgun::duties {

class UnnamedStreams : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    note_streams();
    if (reads_all_) return StoreCall::of({}, Peers::hosts);
    if (not_ours_.empty() || step.moment.boot < next_read_) return std::nullopt;
    return StoreCall::of({.pages = {next_hosts()}});
  }

  void on_reply(const CallReply& reply) override {
    const bool has_read_all = std::exchange(reads_all_, false);
    std::set<std::string>& reported = host_.stats.unnamed_streams;
    for (const std::string& key : not_ours_) {
      if (!hosts_serving(ledger(), key).empty()) {
        reported.erase(key);
      } else if (has_read_all) {
        reported.insert(key);
      } else {
        reads_all_ |= !reported.contains(key);
      }
    }
    next_read_ = reply.received_at + host_.settings.lease;
  }

 private:
  void note_streams() {
    const std::set<std::string> ours = host_.streams.keys();
    std::set<std::string> keys;
    for (const auto& [key, record] : ledger().streams()) {
      // One that an operator has just created is waiting for its first host.
      if (record.state == StreamState::active && !record.vouched && !ours.contains(key))
        keys.insert(key);
    }
    if (keys != not_ours_) next_read_ = {};
    not_ours_ = std::move(keys);
    std::erase_if(host_.stats.unnamed_streams,
                  [&](const std::string& key) { return !not_ours_.contains(key); });
  }

  Page next_hosts() {
    constexpr std::size_t hosts_at_once = 5;
    Page page{Ledger::hosts_prefix, std::exchange(last_host_, ""), hosts_at_once};
    auto host = ledger().hosts().upper_bound(page.after);
    for (std::size_t count = 1; host != ledger().hosts().end() && count <= page.most;
         ++host, ++count) {
      if (count == page.most) last_host_ = host->first;
    }
    return page;
  }

  std::set<std::string> not_ours_;  // the keys of stored streams that the file does not name
  BootTime next_read_;
  std::string last_host_;  // whose record was read in rotation
  bool reads_all_ = false;
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::UnnamedStreams>;
