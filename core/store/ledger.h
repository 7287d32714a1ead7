// Who holds which workers, up to what time. A command loads it from one reading. A host keeps one
// up to date a few records at a time: see LedgerView.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/kv/store_protocol.h"
#include "core/records/records.h"

namespace snowgun {

class Ledger {
 public:
  static constexpr const char* prefix = "ledger/";
  static constexpr const char* meta_key = "ledger/meta";
  static constexpr const char* cluster_key = "cluster";
  static constexpr const char* changes_key = "changes";
  static constexpr const char* turn_key = "turn";
  // Nobody writes it. A store that knows its present LogLead answers a read with that.
  static constexpr const char* lead_key = "lead";
  // No tenure, though it lies among them: see add_fence().
  static constexpr const char* fence_key = "ledger/tenures/fence";
  static std::string tenure_key(const std::string& token) { return "ledger/tenures/" + token; }
  static std::string live_key(const std::string& token) { return "ledger/live/" + token; }
  static std::string stream_key(const std::string& name) { return "ledger/streams/" + name; }

  // Where a host's last tenure goes once nothing else needs it. Only that host reads it.
  static constexpr const char* retired_prefix = "retired/";
  static std::string retired_under(const std::string& host) { return retired_prefix + host + '/'; }
  static constexpr const char* hosts_prefix = "hosts/";
  static std::string host_key(const std::string& host) { return hosts_prefix + host; }
  // See core/store/earlier_runs.h. Of hosts, only its own reads it.
  static constexpr const char* earlier_prefix = "earlier/";
  static std::string earlier_under(const std::string& host) { return earlier_prefix + host + '/'; }
  // Outside the prefix, since there may be very many. Tenant 0 is the stream's own counter.
  static constexpr const char* all_counters_prefix = "counters/";
  static std::string counters_prefix(const std::string& name) {
    return all_counters_prefix + name + '/';
  }
  static std::string counter_key(const std::string& name, std::uint64_t tenant) {
    return counters_prefix(name) + std::to_string(tenant);
  }

  static constexpr const char* all_allowances_prefix = "allowances/";
  static std::string allowances_prefix(const std::string& name) {
    return all_allowances_prefix + name + '/';
  }

  // Hosts write it and never read it.
  static constexpr const char* all_history_prefix = "history/";
  static std::string history_prefix(const std::string& name) {
    return all_history_prefix + name + '/';
  }

  // Takes the records of one read. Throws Error, and is then empty, if the Meta or the Cluster is
  // damaged or too new. Any other such record is set aside, and stops only what needs it.
  void load(Records records);
  // Replaces one record, or removes it. False if it was so already. It throws as load() does, and
  // then changes nothing.
  bool set(const std::string& key, std::optional<std::string> text);

  [[nodiscard]] const Records& records() const noexcept { return records_; }

  // The condition that `key` still reads as it does here.
  [[nodiscard]] Condition unchanged(const std::string& key) const;

  // Nothing if it was not read, is absent, or cannot be decoded.
  [[nodiscard]] std::optional<CounterRecord> counter(const std::string& name,
                                                     std::uint64_t tenant) const {
    return decode_if_readable<CounterRecord>(
        unchanged(counter_key(name, tenant)).value.value_or(""));
  }

  [[nodiscard]] bool has_meta() const { return records_.contains(meta_key); }
  [[nodiscard]] const Meta& meta() const noexcept { return meta_; }
  [[nodiscard]] const Cluster& cluster() const noexcept { return cluster_; }
  // Empty unless the read included them.
  [[nodiscard]] LogLead lead() const;
  [[nodiscard]] const std::map<std::string, HostRecord>& hosts() const noexcept { return hosts_; }
  [[nodiscard]] const std::map<std::string, Tenure>& tenures() const noexcept { return tenures_; }
  [[nodiscard]] const std::map<std::string, StreamRecord>& streams() const noexcept {
    return streams_;
  }
  // By "HOST/COMMITS".
  [[nodiscard]] const std::map<std::string, Tenure>& retired() const noexcept { return retired_; }
  // By "HOST/SUM".
  [[nodiscard]] const std::map<std::string, HostRecord>& earlier() const noexcept {
    return earlier_;
  }
  [[nodiscard]] const Tenure* tenure(const std::string& token) const;
  [[nodiscard]] const StreamRecord* stream(const std::string& name) const;

  // By key, why each record that was set aside cannot be read.
  [[nodiscard]] const std::map<std::string, std::string>& unreadable() const noexcept {
    return unreadable_;
  }
  [[nodiscard]] bool has_unreadable_under(const std::string& key_prefix) const;

  // Whether the tenure's lease is still running.
  [[nodiscard]] bool is_live(const std::string& token) const;

  // That, and nobody has closed it.
  [[nodiscard]] bool is_running(const std::string& token) const;

  // The highest count that any of the host's tenures has reached.
  [[nodiscard]] std::uint64_t commits_of(const std::string& host) const;

  // Whether the holding's owner could still raise its ceiling.
  [[nodiscard]] bool is_held(const Holding& holding) const;

  // The latest timestamp that anyone may have issued with these workers.
  [[nodiscard]] UnixTime ceiling_of(const Holding& holding) const;

 private:
  template <class Record>
  void set_in(std::map<std::string, Record>& group, const std::string& key_prefix,
              const std::string& key, const std::optional<std::string>& text);

  Records records_;
  Meta meta_;
  Cluster cluster_;
  std::map<std::string, HostRecord> hosts_;
  std::map<std::string, std::string> unreadable_;
  std::map<std::string, Tenure> tenures_;
  std::map<std::string, Tenure> retired_;
  std::map<std::string, HostRecord> earlier_;
  std::map<std::string, StreamRecord> streams_;
};

// Adds the fence to a transaction with writes, unless the ledger has it. The fence has a format
// that nobody reads. A program that cannot set such a record aside would also miss seals, aliases
// and retirements, and so it must stop. It comes no sooner than the Meta, since a store with an
// unreadable record does not count as new.
void add_fence(Transaction& transaction, const Ledger& ledger);

// Adds the streams that it writes to the change log. Hosts do not read one again until then.
void log_changes(Transaction& transaction, const Ledger& ledger);

}  // namespace snowgun
