// The doctor's checks of etcd, and of what it holds. They only read.
#include "control/commands/changes.h"
#include "control/store/etcd_store.h"
#include "core/base/match.h"
#include "core/ledger/claims.h"
#include "tools/cli/doctor/examination.h"

namespace snowgun {
namespace {

double sample_in(const std::string& metrics, const std::string& name) {
  const std::size_t at = metrics.find('\n' + name + ' ');
  return at == std::string::npos ? 0 : std::strtod(&metrics[at + name.size() + 2], nullptr);
}

// Returns the ledger, if this endpoint gives it.
std::optional<Records> check_endpoint(Examination& exam, EtcdSettings one, const std::string& url) {
  one.endpoints = {url};
  const std::string name = public_url(url);
  StoreReply reply = EtcdStore(one).execute({.transaction = {.reads = {Ledger::prefix}}});
  exam.want(reply.answered(), "etcd", reply.answered() ? name + " answers" : reply.error,
            "systemctl restart etcd  # there, if it is down");
  if (!reply.answered()) return std::nullopt;

  const std::string metrics = HttpClient(one.tls).fetch({url + "/metrics"}).body;
  const double used = sample_in(metrics, "etcd_mvcc_db_total_size_in_bytes");
  if (const double quota = sample_in(metrics, "etcd_server_quota_backend_bytes"); quota > 0) {
    exam.want(
        used < 0.8 * quota, "etcd quota",
        fmt::format("{} uses {:.0f}% of {:.0f} MiB", name, 100 * used / quota, quota / (1 << 20)),
        fmt::format(
            "etcdctl --endpoints={} defrag  # and run etcd with --auto-compaction-retention=1h",
            name));
  }
  return std::move(reply.records);
}

void check_pool(Examination& exam, const Ledger& ledger, const StreamSpec& spec,
                const std::string& topic) {
  // This host may be running already.
  std::size_t own = 0;
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.open && tenure.name == exam.config.name)
      own += holdings_of(ledger, spec.name, token).size();
  }
  const std::size_t cores = exam.config.dataplane.core_count();
  const UnixTime latest = wall_now() + exam.config.lease + exam.config.clock.max_offset;
  const std::size_t ranges = own + plan_claim(ledger, spec, "trial", cores, latest, latest).claimed;
  exam.need(ranges >= cores, topic,
            ranges >= cores ? "the pool has room"
                            : fmt::format("the pool has room for {} of {} cores", ranges, cores),
            "snowgun leases --config FILE  # then widen workers, or lower workers_per_core");
}

void check_stream_record(Examination& exam, const Ledger& ledger, const StreamSpec& spec) {
  const std::string topic = "stream " + spec.name;
  const StreamRecord* record = ledger.stream(spec.name);
  if (const std::string conflict =
          record != nullptr ? compare_identities(record->identity, spec.identity()) : "";
      !conflict.empty()) {
    return exam.need(false, topic, conflict,
                     "$EDITOR the configuration  # and restore the setting");
  }
  spec.match_source([&](const SnowflakeSpec&) { check_pool(exam, ledger, spec, topic); },
                    [](const CounterSpec&) {});
}

void check_etcd(Examination& exam, const EtcdSettings& etcd) {
  std::optional<Records> records;
  for (const std::string& url : etcd.endpoints) {
    if (auto read = check_endpoint(exam, etcd, url)) records = std::move(read);
  }
  if (!records)
    return exam.need(false, "etcd", "no endpoint answers", "etcdctl endpoint health --cluster");
  Ledger ledger;
  ledger.load(std::move(*records));
  if (ledger.meta().rolled_back)
    exam.need(false, "etcd", "it is marked as rolled back",
              "snowgun store recover --config FILE --dry-run");
  for (const StreamSpec& spec : exam.config.streams) check_stream_record(exam, ledger, spec);
}

}  // namespace

void check_the_store(Examination& exam) {
  match(
      exam.config.store,
      // Reading the configuration has already shown that its pool has room.
      [](const FileStoreSettings&) {}, [&](const EtcdSettings& etcd) { check_etcd(exam, etcd); });
}

}  // namespace snowgun
