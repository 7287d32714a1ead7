// One contract for every store. The etcd cases need SNOWGUN_TEST_ETCD, a server's URL, and the
// ZooKeeper cases SNOWGUN_TEST_ZOOKEEPER, its "host:port".
#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "control/os/system_clock.h"
#include "control/store/etcd_store.h"
#include "control/store/file_store.h"
#include "control/store/open_store.h"
#include "core/base/random.h"

namespace snowgun {

using enum StoreReply::Outcome;

class InTemporaryDirectory : public testing::Test {
 protected:
  ~InTemporaryDirectory() override { std::filesystem::remove_all(directory.path()); }

  static Path make_path() {
    std::string pattern = testing::TempDir() + "snowgun-XXXXXX";
    return mkdtemp(pattern.data());
  }

  StateDir directory{make_path()};
};

class StoreContract : public InTemporaryDirectory, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "file") store = std::make_unique<FileStore>(directory);
    if (GetParam() == "zookeeper") return open_zookeeper();
    if (GetParam() != "etcd") return;
    const char* url = secure_getenv("SNOWGUN_TEST_ETCD");
    if (url == nullptr) GTEST_SKIP() << "SNOWGUN_TEST_ETCD is not set";
    store = std::make_unique<EtcdStore>(EtcdSettings{{url}, directory.path().filename()});
  }

  void open_zookeeper() {
    const char* server = secure_getenv("SNOWGUN_TEST_ZOOKEEPER");
    if (server == nullptr) GTEST_SKIP() << "SNOWGUN_TEST_ZOOKEEPER is not set";
    store = open_store(ZooKeeperSettings{.servers = {server},
                                         .chroot = "/a/chroot",
                                         .name_space = directory.path().filename(),
                                         .user = "ids",
                                         .password = "s3:cret"},
                       {});
  }

  LeaseId grant(Nanos ttl) {
    return execute({.kind = StoreRequest::Kind::grant_lease, .ttl = ttl}).lease;
  }
  StoreReply execute(const StoreRequest& request) {
    return store ? store->execute(request) : memory.execute(request, boot_now());
  }
  StoreReply transact(Transaction transaction) {
    return execute({.transaction = std::move(transaction)});
  }
  Records read(const std::string& key) { return transact({.reads = {key}}).records; }

  std::unique_ptr<Store> store;
  MemoryStore memory;
};

TEST_P(StoreContract, WritesOnlyIfEveryConditionHolds) {
  EXPECT_EQ(transact({{{"a", {}}}, {{"a", "1"}}}).outcome, done);
  EXPECT_EQ(transact({{{"a", {}}}, {{"a", "2"}}}).outcome, refused);
  EXPECT_EQ(transact({{{"a", "1"}, {"b", "1"}}, {{"a", "3"}, {"c", "3"}}}).outcome, refused);
  EXPECT_EQ(read("c"), Records{});
  EXPECT_EQ(transact({{{"a", "1"}, {"b", {}}}, {{"a", {}}}}).outcome, done);
  EXPECT_EQ(read("a"), Records{});
}

TEST_P(StoreContract, ReadsFollowTheWritesAndARefusalToo) {
  EXPECT_EQ(transact({{}, {{"a", "\"é\"\n"}}, {"a"}}).records, (Records{{"a", "\"é\"\n"}}));
  EXPECT_EQ(transact({{{"a", {}}}, {{"a", "2"}}, {"a"}}).records, (Records{{"a", "\"é\"\n"}}));
}

TEST_P(StoreContract, OnlyAKeyEndingInASlashIsAPrefix) {
  transact({.writes = {{"p", "0"}, {"p/1", "1"}, {"p/2", "2"}, {"p0", "3"}}});
  EXPECT_EQ(read("p/"), (Records{{"p/1", "1"}, {"p/2", "2"}}));
  EXPECT_EQ(read("p"), (Records{{"p", "0"}}));
}

TEST_P(StoreContract, APageHasTheNextKeysOfItsPrefixAndNoOthers) {
  transact({.writes = {{"p/1", "1"}, {"p/10", "2"}, {"p/2", "3"}, {"p0", "4"}}});
  const auto page = [&](const char* after) {
    return transact({.pages = {{"p/", after, 2}}}).records;
  };
  EXPECT_EQ(page(""), (Records{{"p/1", "1"}, {"p/10", "2"}}));
  EXPECT_EQ(page("1"), (Records{{"p/10", "2"}, {"p/2", "3"}}));
  EXPECT_EQ(page("2"), Records{});
}

TEST_P(StoreContract, PagesAndWholePrefixesCanShareATransaction) {
  transact(
      {.writes = {
           {"a/1", "1"}, {"a/2", "2"}, {"b/1", "3"}, {"b/2", "4"}, {"c/1", "5"}, {"c/2", "6"}}});
  EXPECT_EQ(transact({.reads = {"a/"}, .pages = {{"b/", "", 1}, {"c/", "1", 5}}}).records,
            (Records{{"a/1", "1"}, {"a/2", "2"}, {"b/1", "3"}, {"c/2", "6"}}));
}

TEST_P(StoreContract, TakesATransactionUpToItsLimitsInBytes) {
  const std::string largest(max_written_bytes - 1, 'x');
  ASSERT_EQ(transact({.writes = {{"a", largest}}}).outcome, done);
  EXPECT_EQ(transact({.writes = {{"a", largest + 'x'}}}).outcome, failed);
  const std::string rest(max_transaction_bytes - max_written_bytes - 1, 'y');
  EXPECT_EQ(transact({{{"a", largest}}, {{"a", rest + 'y'}}}).outcome, failed);
  EXPECT_EQ(transact({{{"a", largest}}, {{"a", rest}}}).outcome, done);
  EXPECT_TRUE(read("a") == (Records{{"a", rest}}));
}

TEST_P(StoreContract, TakesUpTo128Operations) {
  Transaction large;
  for (std::size_t i = 0; i < max_transaction_size; ++i)
    large.writes.push_back({std::to_string(i), "x"});
  EXPECT_EQ(transact(large).outcome, done);
  large.reads = {"0"};
  EXPECT_EQ(transact(large).outcome, failed);
}

TEST_P(StoreContract, ALeaseTakesItsKeysWithItAndCannotBeRevived) {
  const LeaseId lease = grant(2s);
  const StoreRequest keep_alive{.kind = StoreRequest::Kind::keep_alive, .lease = lease};
  transact({.writes = {{"k/leased", "1", lease}, {"k/kept", "1"}}});
  EXPECT_EQ(execute(keep_alive).outcome, done);
  EXPECT_EQ(read("k/").size(), 2U);
  for (int i = 0; i < 200 && read("k/").size() == 2; ++i) std::this_thread::sleep_for(50ms);
  EXPECT_EQ(read("k/"), (Records{{"k/kept", "1"}}));
  EXPECT_EQ(execute(keep_alive).outcome, refused);
  // Uniqueness needs the whole of such a transaction to fail (tests/model/README.md).
  EXPECT_EQ(transact({.writes = {{"k/kept", "2"}, {"k/leased", "1", lease}}}).outcome, failed);
  EXPECT_EQ(read("k/"), (Records{{"k/kept", "1"}}));
}

TEST_P(StoreContract, AKeyBelongsToTheLeaseOfItsLastWrite) {
  const LeaseId brief = grant(2s);
  const LeaseId lasting = grant(30s);
  transact({.writes = {{"k/freed", "1", brief}, {"k/taken", "1", brief}, {"k/given", "1"}}});
  transact({.writes = {{"k/deleted", "1", brief}}});
  EXPECT_EQ(transact({{{"k/taken", "1"}}, {{"k/taken", "2", lasting}, {"k/freed", "2"}}}).outcome,
            done);
  EXPECT_EQ(transact({.writes = {{"k/given", "2", brief}, {"k/deleted", {}}}}).outcome, done);
  EXPECT_EQ(read("k/").size(), 3U);
  for (int i = 0; i < 200 && read("k/").size() == 3; ++i) std::this_thread::sleep_for(50ms);
  EXPECT_EQ(read("k/"), (Records{{"k/freed", "2"}, {"k/taken", "2"}}));
}

// Names that a store may have to escape or split, and that sort on both sides of '/'.
TEST_P(StoreContract, AnswersRandomTransactionsAsTheMemoryStoreDoes) {
  const std::vector<std::string> prefixes{"counters/./", "counters/../", "counters/a/", "p/",
                                          "p/1/",        "p//",          "counters/"};
  const std::vector<std::string> names{"1",         "1234",     "12340",
                                       "123456789", "12345678", "1235",
                                       ".",         "..",       "1.",
                                       "1=",        "1234+",    "%31 é",
                                       "a",         "1234/5",   "18446744073709551615"};
  const int seed = testing::UnitTest::GetInstance()->random_seed();
  SCOPED_TRACE(fmt::format("--gtest_random_seed={}", seed));
  Random random(seed);
  const auto one_of = [&](const auto& some) { return some[random.below(some.size())]; };
  const auto key = [&] { return one_of(prefixes) + one_of(names); };
  const std::vector<std::optional<std::string>> values{{}, {}, "", "x"};

  MemoryStore model;
  for (int i = 0; i < 300; ++i) {
    Transaction each{.reads = {key(), one_of(prefixes)},
                     .pages = {{one_of(prefixes), one_of(names), 1 + random.below(5)}}};
    const std::set<std::string> written{key(), key(), key()};
    if (!random.one_in(5)) {
      for (const std::string& name : written) each.writes.push_back({name, one_of(values)});
    }
    if (random.one_in(2)) each.conditions.push_back({*written.begin(), one_of(values)});
    if (random.one_in(3)) each.conditions.push_back({key(), one_of(values)});
    const StoreReply expected = model.execute({.transaction = each}, boot_now());
    const StoreReply reply = transact(each);
    ASSERT_EQ(reply.outcome, expected.outcome) << reply.error;
    ASSERT_EQ(reply.records, expected.records);
  }
}

INSTANTIATE_TEST_SUITE_P(Stores, StoreContract,
                         testing::Values("memory", "file", "etcd", "zookeeper"),
                         [](const auto& test) { return test.param; });

using FileStoreTest = InTemporaryDirectory;

TEST_F(FileStoreTest, ReopensWholeAfterCompactionAndRefusesAShortLog) {
  Records expected;
  {
    FileStore store(directory);
    for (int i = 0; i < 400; ++i) {
      const std::string key = "k/" + std::to_string(i % 30);
      expected[key] = std::string(6000, 'x') + std::to_string(i);
      ASSERT_EQ(store.execute({.transaction = {.writes = {{key, expected[key]}}}}).outcome, done);
    }
  }
  EXPECT_EQ(FileStore(directory).execute({.transaction = {.reads = {"k/"}}}).records, expected);
  EXPECT_FALSE(exists(directory.path() / "log.0"));
  for (const auto& file : std::filesystem::directory_iterator(directory.path())) {
    if (file.path().stem() == "log") resize_file(file.path(), file.file_size() - 1);
  }
  EXPECT_THROW(FileStore{directory}, Error);
}

}  // namespace snowgun
