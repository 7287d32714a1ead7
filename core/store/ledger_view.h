// A host's copy of the ledger, and what each of its calls reads to keep that copy good enough.
//
// Every call reads the Meta, the Cluster, the change log and the host's own tenure. The rest may be
// out of date, which is safe because a write is conditional on each record that it was planned
// from. It is read again in these cases:
//
//   a stream that the change log names     before the host's next commit
//   what a refused or failed write met     before the host's next commit
//   every stream, after a recovery         before the host's next commit
//   a few tenures and streams, in turn     with each renewal
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/store/ledger.h"

namespace snowgun {

// How much one call reads. The simulator makes them smaller, so that a few hosts act as many do.
struct ViewSizes {
  std::size_t tenures_in_sample = 5;
  std::int64_t rotation_bytes = 3000;   // of stream records, for each renewal
  std::size_t batch_bytes = 256 << 10;  // of stream records, when many are read or written
};

// What a call reads of other hosts, from least to most. With any, it also reads the next few
// streams.
enum class Peers : std::uint8_t {
  none,
  sample,   // a few tenures, in rotation
  tenures,  // all of them
  hosts,    // and every host's record too
};

class LedgerView {
 public:
  explicit LedgerView(ViewSizes sizes) noexcept : sizes_(sizes) {}

  [[nodiscard]] const Ledger& ledger() const noexcept { return ledger_; }
  // Takes one reading of the change log and the whole ledger, in place of reading every stream.
  void start_from(Ledger whole);

  // Until the next reading, nothing may be planned from it.
  [[nodiscard]] bool is_stale() const noexcept { return is_stale_; }
  void mark_stale() noexcept { is_stale_ = true; }
  // Whether reads are owed. Until catch_up() has made them, the host may not commit.
  [[nodiscard]] bool is_behind() const noexcept { return owes_every_stream_ || !owed_.empty(); }
  Transaction catch_up();
  void read_again(const std::string& key) { owed_.insert(key); }
  void read_every_stream();

  // Adds the reads. take() or on_failure() must follow. `token` is empty unless the host has a
  // lease.
  void prepare(Transaction& transaction, const std::string& host, const std::string& token,
               Peers peers);
  // Takes what was read out of `records`, apart from counters and allowances. Returns whether the
  // Meta, the Cluster or a stream has changed. Throws as Ledger::load does.
  bool take(bool committed, Records& records, BootTime now);
  void on_failure();

  [[nodiscard]] Peers last_peers() const noexcept { return call_.peers; }
  // By token, when each tenure was last read.
  [[nodiscard]] const std::map<std::string, BootTime>& read_at() const noexcept { return read_at_; }
  // Tenures that were closed before every stream was last read. They can have claimed nothing
  // since.
  [[nodiscard]] const std::set<std::string>& settled() const noexcept { return settled_; }

 private:
  struct Call {
    Transaction transaction;  // its conditions without their values
    std::string own_tenure;
    Peers peers = Peers::none;
    bool catches_up = false;
  };

  [[nodiscard]] Page next_streams(std::size_t bytes) const;
  void add_next_streams(Transaction& transaction);
  void owe_conditions();
  void set(const std::string& key, std::optional<std::string> text);
  void drop_absent(const std::string& prefix, const std::string& after, const std::string& last,
                   const Records& records);
  void take_pages(Records& records);
  void note_streams_read(const std::string& after, const std::string& last, const Records& records);
  void read_change_log();

  ViewSizes sizes_;
  Ledger ledger_;
  Call call_;
  bool is_stale_ = true;
  bool catching_up_ = false;
  std::set<std::string> changed_;  // keys, by the reply being taken

  std::set<std::string> owed_;
  std::optional<std::string> change_log_;  // as last acted on
  bool owes_every_stream_ = true;

  std::string stream_cursor_;
  std::int64_t rotation_credit_ = 0;                        // in bytes
  std::size_t stream_bytes_ = sizes_.batch_bytes / 16 + 1;  // of a typical record
  std::set<std::string> settling_;
  std::set<std::string> settled_;

  std::optional<std::string> tenure_cursor_;
  std::map<std::string, BootTime> read_at_;
};

}  // namespace snowgun
