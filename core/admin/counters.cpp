#include "core/admin/counters.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr std::size_t counters_at_once = 100;

CounterRecord counter_in(const Ledger& ledger, const std::string& key) {
  const auto text = ledger.unchanged(key).value;
  return text ? decode<CounterRecord>(*text, "the record " + key) : CounterRecord{};
}

// Each calls `plan` with a reading of the stream's record and of a batch of the tenants' counters.
template <class Plan>
void add_batches(StoreEditor::Steps& steps, const std::string& key,
                 const std::vector<std::uint64_t>& tenants, Plan plan) {
  for (std::size_t at = 0; at < tenants.size(); at += counters_at_once) {
    const std::vector batch(tenants.data() + at,
                            tenants.data() + std::min(at + counters_at_once, tenants.size()));
    StoreEditor::Keys keys{Ledger::stream_key(key)};
    for (const std::uint64_t tenant : batch) keys.push_back(Ledger::counter_key(key, tenant));
    steps.push_back({std::move(keys), [key, batch, plan](const Ledger& ledger) {
                       StreamRecord record = stored_stream(ledger, key);
                       std::vector<Write> writes = plan(ledger, record, batch);
                       if (!writes.empty())
                         writes.push_back({Ledger::stream_key(key), encode(record)});
                       return writes;
                     }});
  }
}

// Leaves the stream's count of tenants exact. Hosts that are making tenants take new allowances.
void end_allowances(StoreEditor& store, const std::string& key) {
  for (const auto& entry : store.read_all(Ledger::allowances_prefix(key))) {
    const std::string& name = entry.first;
    store.change({Ledger::stream_key(key), name}, [&](const Ledger& ledger) -> Transaction {
      const auto text = ledger.unchanged(name).value;
      if (!text) return {};
      StreamRecord record = stored_stream(ledger, key);
      record.tenants -=
          std::min(record.tenants, decode<Allowance>(*text, "the record " + name).tenants);
      return {.writes = {{name, std::nullopt}, {Ledger::stream_key(key), encode(record)}}};
    });
  }
}

bool is_shut(const StreamRecord& record) {
  return record.state == StreamState::closing || record.state == StreamState::alias;
}

std::uint64_t tenant_in(const std::string& key, const std::string& prefix) {
  const auto tenant = to_unsigned(key.substr(prefix.size()));
  if (!tenant) throw Error("the record {} belongs to no tenant", printable(key));
  return *tenant;
}

void require_open(const StreamRecord& record, const std::string& key) {
  if (is_shut(record)) throw Error("stream {} is being retired or merged", quote(key));
}

std::vector<std::uint64_t> tenants_to_raise(const StoreEditor& store, const StreamLevels& stream) {
  // One reading of them all spares a transaction for each batch that needs nothing.
  CounterLevels stored;
  if (stream.levels.by_tenant.size() > counters_at_once) {
    const Ledger ledger = store.read({Ledger::stream_key(stream.key)});
    stored = read_levels(store, stream.key, stored_stream(ledger, stream.key), ledger.meta());
  }
  std::vector<std::uint64_t> tenants;
  for (const auto& [tenant, next] : stream.levels.by_tenant) {
    if (next > stored.by_tenant[tenant]) tenants.push_back(tenant);
  }
  return tenants;
}

std::vector<Write> plan_raised_tenants(const Ledger& ledger, StreamRecord& record,
                                       const StreamLevels& stream,
                                       const std::vector<std::uint64_t>& tenants,
                                       std::uint64_t max_tenants) {
  require_open(record, stream.key);
  record.note_advance(ledger.meta());
  std::vector<Write> writes;
  for (const std::uint64_t tenant : tenants) {
    const std::string name = Ledger::counter_key(stream.key, tenant);
    const CounterRecord old = counter_in(ledger, name);
    const std::uint64_t next = stream.levels.by_tenant.at(tenant);
    if (next <= record.next_of(old, ledger.meta())) continue;
    if (tenant != 0 && !ledger.unchanged(name).value && ++record.tenants > max_tenants) {
      throw ConfigError("tenant {} would be one more than the stream's max_tenants, {}", tenant,
                        max_tenants);
    }
    writes.push_back(
        {name, encode(CounterRecord{next, ledger.meta().skipped, old.unknown, {}, old.max})});
  }
  return writes;
}

}  // namespace

CounterLevels read_levels(const StoreEditor& store, const std::string& key,
                          const StreamRecord& record, const Meta& meta) {
  return levels_among(store.read_all(Ledger::counters_prefix(key)), key, record, meta);
}

CounterLevels levels_among(const Records& counters, const std::string& key,
                           const StreamRecord& record, const Meta& meta) {
  CounterLevels levels{.least = record.next_of({}, meta)};
  levels.by_tenant[0] = levels.least;
  const std::string prefix = Ledger::counters_prefix(key);
  for (auto at = counters.lower_bound(prefix);
       at != counters.end() && at->first.starts_with(prefix); ++at) {
    const auto& [name, text] = *at;
    levels.by_tenant[tenant_in(name, prefix)] =
        record.next_of(decode<CounterRecord>(text, "the record " + name), meta);
  }
  return levels;
}

CounterLevels translate_levels(CounterLevels levels, const CounterSpec& from,
                               const CounterSpec& to) {
  const CounterSpec endless = to.endless();
  // A level may stand for values between the steps: an earlier move's, or an advance's.
  const auto translate = [&](std::uint64_t& next) {
    if (next == 0) return;
    const std::uint64_t last = from.value_at(std::min(next, from.positions()) - 1);
    next = endless.position_after(last + std::min<std::uint64_t>(from.step - 1, UINT64_MAX - last));
  };
  translate(levels.least);
  for (auto& [tenant, next] : levels.by_tenant) translate(next);
  return levels;
}

std::set<std::string> raise_counters(StoreEditor& store, const std::vector<StreamLevels>& streams,
                                     std::uint64_t max_tenants) {
  std::set<std::string> raised;
  StoreEditor::Steps steps;
  for (const StreamLevels& stream : streams) {
    steps.push_back(
        StoreEditor::edit_stream(stream.key, [&](StreamRecord& record, const Ledger& ledger) {
          require_open(record, stream.key);
          if (stream.levels.least <= record.next_of({}, ledger.meta())) return;
          record.raise_least(stream.levels.least, ledger.meta());
          record.note_advance(ledger.meta());
          raised.insert(stream.key);
        }));
    const std::vector<std::uint64_t> tenants = tenants_to_raise(store, stream);
    if (max_tenants != UINT64_MAX && !tenants.empty() && tenants.back() != 0)
      end_allowances(store, stream.key);
    add_batches(steps, stream.key, tenants,
                [&](const Ledger& ledger, StreamRecord& record, const auto& batch) {
                  auto writes = plan_raised_tenants(ledger, record, stream, batch, max_tenants);
                  if (!writes.empty()) raised.insert(stream.key);
                  return writes;
                });
  }
  store.change_all(steps);
  return raised;
}

void raise_past_blocks(StoreEditor& store, const std::string& key, const CounterLevels& levels,
                       std::uint64_t max_tenants, const StoreEditor::StreamEdit& edit) {
  constexpr int most_rounds = 20;
  for (int round = 0; round < most_rounds; ++round) {
    const std::uint64_t returns = stored_stream(store.read({Ledger::stream_key(key)}), key).claims;
    raise_counters(store, {{key, levels}}, max_tenants);
    // A host that stopped meanwhile may have taken a counter back below its level.
    bool has_held = false;
    store.change_stream(key, [&](StreamRecord& record, const Ledger& ledger) {
      record.note_advance(ledger.meta());
      has_held = record.claims == returns;
      if (has_held && edit) edit(record, ledger);
    });
    if (has_held) return;
  }
  throw Error("hosts kept giving values of stream {} back meanwhile; try again", quote(key));
}

void delete_counters(StoreEditor& store, const std::string& key) {
  end_allowances(store, key);
  const std::string prefix = Ledger::counters_prefix(key);
  std::vector<std::uint64_t> tenants;
  for (const auto& [name, text] : store.read_all(prefix))
    tenants.push_back(tenant_in(name, prefix));
  StoreEditor::Steps steps;
  add_batches(
      steps, key, tenants, [&](const Ledger& ledger, StreamRecord& record, const auto& batch) {
        if (!is_shut(record)) throw Error("stream {} has come back into use meanwhile", quote(key));
        std::vector<Write> writes;
        for (const std::uint64_t tenant : batch) {
          const std::string name = Ledger::counter_key(key, tenant);
          if (!ledger.unchanged(name).value) continue;
          if (record.state == StreamState::closing)
            record.raise_least(counter_in(ledger, name).next_in(ledger.meta()), ledger.meta());
          if (tenant != 0 && record.tenants > 0) --record.tenants;
          writes.push_back({name, std::nullopt});
        }
        return writes;
      });
  store.change_all(steps);
}

}  // namespace snowgun
