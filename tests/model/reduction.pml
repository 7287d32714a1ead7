// Makes one state of many that have the same future, after each step of lease.pml.

byte spare, low, high;  // scratch, zero between steps

// ---- Values and delayed writes that can no longer matter

#define may_open(place, of) \
  (is_for(place, of) && \
   (delayed[place].old_tenure.state == ABSENT || !delayed[place].checks_tenure))
#define may_come_back(token) (keeper[token].state == OPENING || any_delayed(may_open, token))

// The count that a write expects is gone for good, unless another delayed write brings it back.
#define expected(place) delayed[place].old_tenure
#define present(place) tenures[delayed[place].token]
#define brings_back(place, to) \
  (is_for(place, delayed[to].token) && delayed[place].new_tenure.state == OPEN && \
   delayed[place].new_tenure.commits == expected(to).commits)
#define is_doomed(place) \
  (delayed[place].checks_tenure && expected(place).state != ABSENT && \
   (present(place).commits != expected(place).commits || \
    present(place).state == CLOSED && expected(place).state == OPEN) && \
   !any_delayed(brings_back, place))

inline drop_dead_values() {
#ifndef NO_COMMIT_COUNT
  forget_delayed_if(is_doomed(i));
#endif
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

// ---- The labels of each tenure's counts, which are given out afresh in the order of their use

#define MOST_LABELS (2 * DELAYED + 1)
byte new_label[MOST_LABELS + 1];  // scratch, zero between steps

#define relabel_count(count) \
  if \
  :: count != 0 && count != NEXT_COUNT -> \
    if :: new_label[count] == 0 -> new_label[count] = label; label++ :: else fi; \
    count = new_label[count] \
  :: else \
  fi

inline relabel() {
  for (low : 0 .. HOSTS - 1) {
    if
    :: any_delayed(is_for, low) ->
      label = FIRST_LABEL;
      relabel_count(tenures[low].commits);
      for (i : 0 .. DELAYED - 1) {
        if
        :: is_for(i, low) ->
          relabel_count(delayed[i].old_tenure.commits);
          relabel_count(delayed[i].new_tenure.commits)
        :: else
        fi
      }
      for (i : FIRST_LABEL .. MOST_LABELS) { new_label[i] = 0 }
    :: else -> tenures[low].commits = (tenures[low].state == ABSENT -> 0 : FIRST_LABEL)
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
#define rank_of_count(it) \
  (it.token == NOBODY || it.new_tenure.commits == NEXT_COUNT -> 2 : \
   it.new_tenure.commits == tenures[it.token].commits)
#define rank_of_records(it) \
  ((((it.token * TENURE_RANKS + rank_of_tenure(it.new_tenure)) * TENURE_RANKS + \
     rank_of_tenure(it.old_tenure)) * 2 + it.writes_stream) * (HOSTS + 1) + it.new_holding.owner)
#define rank_of_write(it) (rank_of_records(it) * 3 + rank_of_count(it))

#define swap(a, b) spare = a; a = b; b = spare
#define rename(token) token = (token == low -> high : (token == high -> low : token))

inline swap_hosts() {
  swap(keeper[low].state, keeper[high].state);
  swap(keeper[low].floor, keeper[high].floor);
  swap(keeper[low].ceiling, keeper[high].ceiling);
  swap(keeper[low].last_tick, keeper[high].last_tick);
  swap(tenures[low].state, tenures[high].state);
  swap(tenures[low].ceiling, tenures[high].ceiling);
  swap(tenures[low].commits, tenures[high].commits);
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
