// Builds a ledger record by record.
#pragma once

#include "core/store/ledger.h"
#include "tests/support/fixtures.h"

namespace snowgun {

struct LedgerBuilder {
  LedgerBuilder& meta(const Meta& meta) { return put(Ledger::meta_key, encode(meta)); }
  // One whose lease has ended.
  LedgerBuilder& tenure(const std::string& token, const Tenure& tenure) {
    return put(Ledger::tenure_key(token), encode(tenure));
  }
  LedgerBuilder& live_tenure(const std::string& token, const Tenure& record) {
    return tenure(token, record).put(Ledger::live_key(token), R"({"format":1})");
  }
  // Of the stream "default".
  LedgerBuilder& holdings(const std::vector<Holding>& holdings, UnixTime floor = {}) {
    return put(
        Ledger::stream_key("default"),
        encode(StreamRecord{
            .identity = snowflake_stream().identity(), .floor = floor, .holdings = holdings}));
  }
  LedgerBuilder& put(const std::string& key, const std::string& value) {
    records[key] = value;
    return *this;
  }

  [[nodiscard]] Ledger build() const {
    Ledger ledger;
    ledger.load(records);
    return ledger;
  }

  Records records;
};

}  // namespace snowgun
