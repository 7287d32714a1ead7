// The doctor's checks of the store, and of what it holds. They change no record.
#include "control/store/etcd_store.h"
#include "control/store/file_store.h"
#include "control/store/store_room.h"
#include "control/store/zookeeper_store.h"
#include "core/base/match.h"
#include "core/records/cluster_id.h"
#include "core/store/claims.h"
#include "core/store/recovery.h"
#include "core/store/stream_names.h"
#include "tools/cli/doctor/examination.h"

namespace snowgun {
namespace {

StoreRequest ledger_request(const HostState& host_state) {
  return {.transaction = {.reads = {Ledger::prefix, Ledger::cluster_key, Ledger::lead_key,
                                    Ledger::retired_under(host_state.host)}}};
}

constexpr const char* keeps_all = " keeps every old write, and will fill up: ";

// With a file, etcd ignores its environment, and 3.4 does not start unless the mode is given.
std::string turn_on_compaction(bool in_file) {
  return in_file ? R"(printf '\nauto-compaction-mode: periodic\nauto-compaction-retention: 1h\n' )"
                   ">> FILE && systemctl restart etcd  # on each; FILE is its --config-file"
                 : "echo ETCD_AUTO_COMPACTION_RETENTION=1h >> /etc/default/etcd && "
                   "systemctl restart etcd  # on each member in turn";
}

void check_compaction(Examination& exam, const std::string& url, const std::string& metrics) {
  constexpr double long_enough_s = 3 * 3600;
  const std::string name = public_url(url);
  // Once could be by hand.
  if (sample_in(metrics, "etcd_debugging_mvcc_db_compaction_total_duration_milliseconds_count") > 1)
    return exam.need(true, "etcd compaction", name + " is being compacted", "");
  if (auto settings = settings_of_local_etcd(url)) {
    const std::string& retention = (*settings)["auto-compaction-retention"];
    const bool is_on = retention.find_first_of("123456789") != std::string::npos;
    return exam.need(is_on, "etcd compaction",
                     is_on ? name + " compacts by itself" : name + keeps_all + "compaction is off",
                     turn_on_compaction(settings->contains("config-file")));
  }
  const double started = sample_in(metrics, "process_start_time_seconds");
  if (started > 0 && to_seconds(wall_now().time_since_epoch()) - started > long_enough_s)
    return exam.need(false, "etcd compaction", name + keeps_all + "it has not been compacted",
                     turn_on_compaction(false));
  // Where the members are on the hosts' machines, each has a doctor of its own.
  const bool is_beside_a_member = std::ranges::any_of(
      std::get<EtcdSettings>(exam.config.store).endpoints,
      [](const std::string& each) { return settings_of_local_etcd(each).has_value(); });
  exam.want(is_beside_a_member, "etcd compaction",
            name + " is not checked: only its own machine shows its settings",
            "snowgun doctor --config FILE  # there as root, or here in three hours");
}

void check_quota(Examination& exam, const std::string& url, const std::string& metrics) {
  const auto room = room_in_metrics(url, metrics);
  if (!room) return;
  exam.want(
      room->used < 0.8 * room->limit, "etcd quota",
      fmt::format("{} uses {:.0f}% of {:.0f} MiB", public_url(url), 100 * room->used / room->limit,
                  room->limit / (1 << 20)),
      fmt::format("etcdctl --endpoints={0} compact {1:.0f} && etcdctl --endpoints={0} defrag",
                  public_url(url), sample_in(metrics, "etcd_debugging_mvcc_current_revision")));
}

// Before 3.4.17, the gateway refuses to send more than 4 MiB, which a ledger can outgrow.
void check_version(Examination& exam, const std::string& name, const std::string& version) {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view part : split(version, ".-+"))
    numbers.push_back(to_unsigned(part).value_or(0));
  const bool is_recent = numbers >= std::vector<std::uint64_t>{3, 4, 17};
  exam.need(
      is_recent, "etcd",
      fmt::format("{} is version {}{}", name, version,
                  is_recent ? "" : ", and 3.4.17 or later is needed"),
      "apt-get install etcd-server && systemctl restart etcd  # there, with Debian 12 or later");
}

// Returns the ledger, if this endpoint gives it.
std::optional<Records> check_endpoint(Examination& exam, EtcdSettings one, const std::string& url,
                                      const HostState& host_state) {
  one.endpoints = {url};
  const std::string name = public_url(url);
  StoreReply reply = EtcdStore(one).execute(ledger_request(host_state));
  if (reply.error.ends_with(etcd_gateway_is_off)) {
    exam.need(false, "etcd", name + " has its JSON gateway off",
              "printf '\\nenable-grpc-gateway: true\\n' >> FILE && systemctl restart etcd  "
              "# there; FILE is its --config-file");
  } else {
    exam.want(reply.answered(), "etcd", reply.answered() ? name + " answers" : reply.error,
              "systemctl restart etcd  # there, if it is down");
  }
  HttpClient http(one.tls);
  if (const auto version = version_of_etcd(http, url)) check_version(exam, name, *version);
  if (!reply.answered()) return std::nullopt;
  if (!reply.records.contains(Ledger::lead_key)) {
    exam.want(
        false, "etcd",
        name + " keeps its status from this user, so a new host cannot tell if it is restored",
        "apt-get install etcd-server  # there; a later version tells every user");
  }

  const std::string metrics = http.fetch({url + "/metrics"}).body;
  check_compaction(exam, url, metrics);
  check_quota(exam, url, metrics);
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
  if (own < cores && is_resting(ledger.meta(), latest)) {
    return exam.need(false, topic, "its free ranges rest since the store's recovery",
                     "snowgun store accounted --config FILE  # once no host is missing");
  }
  const std::size_t ranges = own + plan_claim(ledger, spec, "trial", cores, latest, latest).claimed;
  exam.need(ranges >= cores, topic,
            ranges >= cores ? "the pool has room"
                            : fmt::format("the pool has room for {} of {} cores", ranges, cores),
            "snowgun leases --config FILE  # then widen workers, or lower workers_per_core");
  const StreamRecord* record = ledger.stream(spec.name);
  if (ranges < cores || exam.config.max_outage == 0ns || record == nullptr) return;
  if (std::ranges::any_of(record->holdings, [&](const Holding& each) {
        return !each.is_covered && ledger.is_held(each);
      })) {
    exam.want(false, topic, "some hosts have no cover in it, since less than half its pool is free",
              "snowgun leases --config FILE  # then widen workers, or lower workers_per_core");
  }
}

void check_stream_record(Examination& exam, const Ledger& ledger, StreamSpec spec) {
  const std::string topic = "stream " + spec.name;
  const Binding binding = bind_stream(ledger, spec.names(), spec.identity());
  if (!binding.conflict.empty())
    return exam.need(false, topic, binding.conflict,
                     "snowgun streams --config FILE  # and compare it with the file");
  spec.name = binding.key;
  spec.match_source([&](const SnowflakeSpec&) { check_pool(exam, ledger, spec, topic); },
                    [](const CounterSpec&) {});
}

// False if the host would refuse the store.
bool check_standing(Examination& exam, const Ledger& ledger, const HostState& host_state) {
  const StoreChoice store = exam.config.store_choice();
  const Standing standing = standing_in(ledger, host_state, store);
  if (standing == Standing::member) return true;
  exam.need(false, "store", explain_standing(standing, ledger, host_state, store),
            standing == Standing::rolled_back ? "snowgun store recover --config FILE --dry-run"
            : standing == Standing::no_store
                ? "snowgun store init --config FILE  # only if it has never served"
                : "$EDITOR the configuration  # and check [store]");
  return false;
}

void check_records(Examination& exam, Records records, const HostState& host_state) {
  Ledger ledger;
  ledger.load(std::move(records));
  if (!check_standing(exam, ledger, host_state)) return;
  const bool pinned = exam.config.cluster != ClusterId::none;
  exam.want(pinned, "store",
            pinned ? "it is the pinned cluster, " + format_cluster_id(exam.config.cluster)
                   : "store.cluster is not set, so a new host could join another cluster's store",
            "snowgun store init --config FILE  # and set store.cluster to what it prints");
  for (const StreamSpec& spec : exam.config.streams) check_stream_record(exam, ledger, spec);
}

// Reading the configuration has already shown that its pool has room.
void check_files(Examination& exam, const HostState& host_state) {
  const Path& directory = exam.config.state_dir;
  if (!exam.host.is_this_host() || is_closed(directory) || exam.config.is_demonstration) return;
  try {
    Ledger ledger;
    if (has_file_store(directory)) {
      const StateDir files(directory, StateDir::Unlocked{});
      ledger.load(FileStore(files).execute(ledger_request(host_state)).records);
    }
    check_standing(exam, ledger, host_state);
  } catch (const Error& error) {
    exam.need(false, "store", error.what(), "");
  }
}

void check_etcd(Examination& exam, const EtcdSettings& etcd, const HostState& host_state) {
  std::optional<Records> records;
  for (const std::string& url : etcd.endpoints) {
    if (auto read = check_endpoint(exam, etcd, url, host_state)) records = std::move(read);
  }
  if (!records)
    return exam.need(false, "etcd", "no endpoint answers", "etcdctl endpoint health --cluster");
  check_records(exam, std::move(*records), host_state);
}

#if SNOWGUN_HAS_ZOOKEEPER
void check_inspection(Examination& exam, const ZooKeeperSettings& one,
                      const ZooKeeperStore::Inspection& found) {
  const std::string& server = one.servers.front();
  const Nanos lease = exam.config.lease;
  exam.want(true, "zookeeper",
            server + " answers" + (found.version.empty() ? "" : ": " + found.version), "");
  const bool as_asked = abs(found.session_timeout - lease) < 1ms;
  exam.want(as_asked, "zookeeper sessions",
            fmt::format("at {}, {}", server,
                        as_asked ? "sessions last as long as store.lease"
                                 : explain_session_timeout(found.session_timeout, lease)),
            fmt::format("$EDITOR the configuration  # and set store.lease to {}; or there, set "
                        "{}SessionTimeout={} in zoo.cfg",
                        describe_duration(found.session_timeout),
                        found.session_timeout < lease ? "max" : "min", lease / 1ms));
}

void check_purging(Examination& exam, const ZooKeeperSettings& one) {
  const std::string& server = one.servers.front();
  const auto settings = settings_of_local_zookeeper(server);
  if (!settings) {
    return exam.want(true, "zookeeper purging",
                     server + " is not checked: run this on its own machine too", "");
  }
  const bool is_on = purges(*settings);
  exam.need(
      is_on, "zookeeper purging",
      is_on ? server + " purges its old logs" : server + keeps_all + "autopurge is off",
      "echo autopurge.purgeInterval=1 >> /etc/zookeeper/conf/zoo.cfg && systemctl restart zookeeper"
      "  # on each server in turn");
}

void check_zookeeper(Examination& exam, const ZooKeeperSettings& all, const HostState& host_state) {
  std::optional<Records> records;
  using enum ZooKeeperStore::Inspection::Namespace;
  auto name_space = absent;
  const std::string other_password =
      "$EDITOR the configuration  # and correct store.user and store.password_file";
  for (const std::string& server : all.servers) {
    ZooKeeperSettings one = all;
    one.servers = {server};
    ZooKeeperStore store(one);
    StoreReply reply = store.execute(ledger_request(host_state));
    const std::string remedy = "systemctl restart zookeeper  # there, if it is down";
    if (reply.error.find(" is denied") != std::string::npos)
      return exam.need(false, "zookeeper access", reply.error, other_password);
    if (!reply.answered()) {
      exam.want(false, "zookeeper", reply.error, remedy);
      continue;
    }
    try {
      records = std::move(reply.records);
      const ZooKeeperStore::Inspection found = store.inspect(exam.config.lease);
      check_inspection(exam, one, found);
      check_purging(exam, one);
      name_space = found.name_space;
    } catch (const Error& error) {
      exam.want(false, "zookeeper", fmt::format("ZooKeeper at {}: {}", server, error.what()),
                remedy);
    }
  }
  if (!records)
    return exam.need(false, "zookeeper", "no server can be used", "zkServer.sh status  # on each");
  if (name_space == cannot_be_made) {
    exam.need(false, "zookeeper access", all.root() + " does not exist, and making it is denied",
              other_password);
  } else if (!all.user.empty()) {
    const char* state = name_space == absent   ? " does not exist yet"
                        : name_space == closed ? " is closed to others"
                                               : " is open to everyone";
    exam.want(name_space != open_to_all, "zookeeper access", all.root() + state,
              fmt::format("zkCli.sh  # then: addauth digest {}:PASSWORD; setAcl -R {} auth::cdrwa",
                          printable(all.user), all.root()));
  }
  check_records(exam, std::move(*records), host_state);
}
#else
// The configuration cannot name it.
void check_zookeeper(Examination&, const ZooKeeperSettings&, const HostState&) {}
#endif

}  // namespace

void check_the_store(Examination& exam) {
  const HostState host_state = host_state_if_readable(exam.config.state_dir);
  match(
      exam.config.store, [&](const FileStoreSettings&) { check_files(exam, host_state); },
      [&](const EtcdSettings& etcd) { check_etcd(exam, etcd, host_state); },
      [&](const ZooKeeperSettings& zookeeper) { check_zookeeper(exam, zookeeper, host_state); });
}

}  // namespace snowgun
