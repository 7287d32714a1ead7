// Which dropped streams hold a new one back.
#include "core/host/dropped_streams.h"

#include "core/base/random.h"
#include "core/host/state_tracker.h"
#include "tests/support/ledgers.h"
#include "tests/support/property.h"

namespace snowgun {

TEST(DroppedStreamsTest, OneThatLeftBeforeTheStoreHadItsNewNameIsKnownByItsAlias) {
  const StreamSpec renamed{.name = "bills", .kind = CounterSpec{}, .aliases = {"invoices"}};
  const StreamRecord record{.identity = renamed.identity()};
  const Ledger ledger = LedgerBuilder().put(Ledger::stream_key("invoices"), encode(record)).build();
  Random random(1);
  StateTracker state({}, random);
  state.note_streams({HostStream{.spec = renamed}}, ledger);
  state.note_streams({}, ledger);

  const StreamSpec fresh{.name = "tabs", .kind = CounterSpec{}};
  EXPECT_THAT(DroppedStreams(ledger, state.host_state(), {"tabs"}, {}).objection_to(fresh, "tabs"),
              testing::HasSubstr(R"(aliases = ["invoices"])"));
  EXPECT_EQ(DroppedStreams(ledger, state.host_state(), {"tabs"}, {"invoices"})
                .objection_to(fresh, "tabs"),
            "");
}

TEST(DroppedStreamsTest, CountersInAStateWithNoListOfStreamsAreNotNew) {
  const StreamSpec kept{.name = "kept", .kind = CounterSpec{}};
  const std::string record = encode(StreamRecord{.identity = kept.identity()});
  LedgerBuilder builder;
  for (const char* name : {"kept", "old", "others"}) builder.put(Ledger::stream_key(name), record);
  const HostState host_state{.counters = {{"kept", "file a"}, {"old", "file a"}}};

  const DroppedStreams dropped(builder.build(), host_state, {"kept", "others"}, {});
  EXPECT_EQ(dropped.objection_to(kept, "kept"), "");
  EXPECT_THAT(dropped.objection_to({.name = "others", .kind = CounterSpec{}}, "others"),
              testing::HasSubstr("dropped: old."));
}

}  // namespace snowgun
