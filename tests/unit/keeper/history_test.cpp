// The history of ranges, as real keepers write it. The simulator checks it under faults.
#include "core/store/history.h"

#include "core/admin/stream_life.h"
#include "tests/support/property.h"
#include "tests/support/test_host.h"

namespace snowgun {

class HistoryTest : public testing::Test {
 protected:
  static StreamSpec one_range(const std::string& name = "default") {
    return {.name = name, .kind = SnowflakeSpec{.pool = {{0, 1}}}};
  }

  // A new host takes the stream's only range, issues an id, and stops.
  Id serve_once(const std::string& stream = "default") {
    TestHost host(store, ++hosts);
    host.moment = moment;
    host.keeper.add_stream(one_range(stream));
    host.run_for(10ms);
    const Grant grant = host.ask({.stream = crc32c(stream)});
    EXPECT_EQ(grant.status, Status::ok);
    host.keeper.stop();
    host.run_for(10ms);
    moment = host.moment;
    return grant.value;
  }

  Records records(const std::string& stream = "default") {
    return editor.read_all(Ledger::history_prefix(stream));
  }
  Provenance trace(Id id, const std::string& stream = "default") {
    return StreamHistory(ledger_in(store), records(stream), one_range(stream)).trace(id);
  }
  std::string whose(Id id, const std::string& stream = "default") {
    return trace(id, stream).span.value_or(Span{}).name;
  }

  MemoryStore store;
  Moment moment{test_time, BootTime(1h)};
  StoreEditor editor = editor_of(store, moment);
  std::uint64_t hosts = 0;
};

TEST_F(HistoryTest, KeepsTheLast256ClaimsAndSaysHowFarThatReaches) {
  std::vector<Id> ids(260);
  for (Id& id : ids) id = serve_once();
  EXPECT_EQ(records().size(), 256U);
  EXPECT_EQ(whose(ids[2]), "");
  EXPECT_EQ(whose(ids[3]), "host4");
  EXPECT_EQ(whose(ids.back()), "host260");
  const Layout layout = one_range().snowflake().layout;
  const UnixTime reach = trace(ids[2]).reaches_back.value_or(UnixTime{});
  EXPECT_GE(reach, layout.start_of(layout.decompose(ids[2]).tick));
  EXPECT_LT(reach, layout.start_of(layout.decompose(ids[3]).tick));
}

TEST_F(HistoryTest, ASpanEndsWithTheLastTickThatWasIssuedAndStartsWithItsClaim) {
  constexpr Id tick = Id{1} << 22;
  const Id first = serve_once();
  const Id second = serve_once();
  EXPECT_EQ(whose(first), "host1");
  EXPECT_EQ(whose(first + tick), "");
  EXPECT_EQ(whose(first - 1000 * tick), "");
  EXPECT_EQ(whose(second), "host2");
  EXPECT_EQ(whose(second + (Id{1} << 12)), "");
}

TEST_F(HistoryTest, AfterAMergeAnEarlierIdCouldBeOfEitherStream) {
  const Moment start = moment;
  const Id kept = serve_once();
  serve_once();
  moment = start;
  const Id merged = serve_once("other");
  serve_once("other");
  ASSERT_EQ(whose(merged), "host1");
  unite_names(editor, {"default", "other"}, one_range().identity(), {end_of_time, end_of_time});
  EXPECT_EQ(whose(merged), "");
  EXPECT_EQ(whose(kept), "");
  EXPECT_TRUE(records("other").empty());
  EXPECT_EQ(whose(serve_once()), "host5");
}

TEST_F(HistoryTest, ARetiredStreamLeavesNone) {
  const Id first = serve_once();
  for (int i = 0; i < 20; ++i) serve_once();
  ASSERT_EQ(whose(first), "host1");
  retire_stream(editor, "default", {end_of_time, end_of_time}, false);
  EXPECT_TRUE(records().empty());
}

TEST_F(HistoryTest, ADamagedRecordLosesOnlyItsOwnSpans) {
  const std::array ids{serve_once(), serve_once(), serve_once()};
  store.execute({.transaction = {.writes = {{records().begin()->first, "{"}}}}, moment.boot);
  EXPECT_EQ(whose(ids[0]), "");
  EXPECT_EQ(whose(ids[1]), "host2");
  EXPECT_EQ(whose(serve_once()), "host4");
}

}  // namespace snowgun
