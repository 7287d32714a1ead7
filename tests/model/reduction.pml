// Makes one state of many that have the same future, after each step of lease.pml.

byte spare, low, high;  // scratch, zero between steps

// ---- Values that can no longer matter

inline drop_dead_values() {
  for (low : 0 .. HOSTS - 1) {
    if
    :: can_issue(keeper[low])
    :: else ->
      keeper[low].floor = 0;
      keeper[low].ceiling = 0;
      // All that is left to this host is to find that its tenure is over, so it finds that now.
      if
      :: !is_open(low) && !may_come_back(low) ->
        keeper[low].last_tick = 0;
        keeper[low].state = CLOSING
      :: else
      fi
    fi
  }
}

// ---- Symmetry. Hosts are alike, and so are the places for delayed writes, so both are sorted.
// Any ranking is sound; a finer one saves more states.

#define TIMES (TICKS + 1)
#define TENURE_RANKS (3 * TIMES)
#define rank_of_tenure(it) (it.state * TIMES + it.ceiling)
#define rank_of_keeper(it) \
  (((it.state * TIMES + it.floor) * TIMES + it.ceiling) * TIMES + it.last_tick)
#define rank_of_host(h) \
  (((rank_of_keeper(keeper[h]) * TENURE_RANKS + rank_of_tenure(tenures[h])) * 2 + \
    (holding.owner == h)) * 2 + any_delayed(is_for, h))
#define rank_of_write(it) \
  ((((it.token * TENURE_RANKS + rank_of_tenure(it.new_tenure)) * TENURE_RANKS + \
     rank_of_tenure(it.old_tenure)) * 2 + it.writes_stream) * (HOSTS + 1) + it.new_holding.owner)

#define swap(a, b) spare = a; a = b; b = spare
#define rename(token) token = (token == low -> high : (token == high -> low : token))

inline swap_hosts() {
  swap(keeper[low].state, keeper[high].state);
  swap(keeper[low].floor, keeper[high].floor);
  swap(keeper[low].ceiling, keeper[high].ceiling);
  swap(keeper[low].last_tick, keeper[high].last_tick);
  swap(tenures[low].state, tenures[high].state);
  swap(tenures[low].ceiling, tenures[high].ceiling);
  rename(holding.owner);
  for (i : 0 .. DELAYED - 1) {
    rename(delayed[i].token);
    rename(delayed[i].old_holding.owner);
    rename(delayed[i].new_holding.owner)
  }
}

inline swap_writes() {
  copy_transaction(request, delayed[low]);
  copy_transaction(delayed[low], delayed[high]);
  copy_transaction(delayed[high], request);
  forget(request)
}

#define sort(count, out_of_order, swap_them) \
  high = 1; \
  do \
  :: high >= count -> break \
  :: else -> \
    low = high - 1; \
    if :: out_of_order -> swap_them; high = max(low, 1) :: else -> high++ fi \
  od

inline renumber() {
  sort(HOSTS, rank_of_host(low) < rank_of_host(high), swap_hosts());
#if DELAYED > 1
  sort(DELAYED, rank_of_write(delayed[low]) > rank_of_write(delayed[high]), swap_writes())
#endif
}
