// An operator who moves, wipes and restores stores, and gives hosts the wrong one, in any order.
// The only rules kept are those of "Where the guarantees end" in docs/concepts.md.
#pragma once

#include "core/admin/move/move.h"
#include "tests/simulation/fleet.h"

namespace snowgun::simulation {

class StoreOperator {
 public:
  // `clearance` is how far ahead recovery must put the ceilings.
  StoreOperator(Fleet& fleet, Nanos clearance) : fleet_(fleet), clearance_(clearance) {}

  void back_up_or_restore();
  void meddle();
  // Puts every file right and finishes any move, as the messages say. True once that is done.
  bool settle();
  [[nodiscard]] bool has_never_moved() const { return !has_had_target_; }

 private:
  void restore(SimulatedStore& store, const Records& records, Fault fault);
  void recover(StoreEditor& editor, const CommandContext& context);
  ClusterId init(SimulatedStore& store);
  void misdirect(Host& host);
  void replace_directory(Host& host);
  void choose_target();
  void move(Host& host);
  bool adopt(Host& host, SimulatedStore& source, bool last, bool force);
  [[nodiscard]] MoveRequest request_for(Host& host, SimulatedStore& source, bool last, bool force);
  [[nodiscard]] bool is_last_file_host(const Host& host);
  bool finish_move();
  void clear_the_way();
  void replace_sleepers();
  void restart(Host& host, SimulatedStore& store, ClusterId pinned);

  Fleet& fleet_;
  Nanos clearance_;
  SimulatedStore* target_ = nullptr;  // while a move is meant
  SimulatedStore* former_ = nullptr;  // the shared store that the fleet last left
  bool has_had_target_ = false;
  int rounds_ = 0;  // of settle()
};

}  // namespace snowgun::simulation
