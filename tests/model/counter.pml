// One counter (core/host/counter_holder.h and core/admin/counters.cpp): hosts reserve blocks,
// keep or give back what they have not used, and follow an advance by way of the change log.
// Properties: no position is issued twice, and none below an advance once that has returned.
// Each NO_ switch removes one safeguard. README.md gives the reason for each abstraction.

#define HOSTS 2
#define POSITIONS 3
#define LEVEL 2  // that the advance raises the counter to

// The counter's record. The counts in the stream's record and in the change log only rise, so all
// that matters of them is who has yet to read the latest.
byte next;

typedef Host {
  byte seen_next;  // of any age
  bool misses_advance, misses_return, misses_log;
  bool owes_read;  // of the stream's record
  byte first, end;  // the block that it holds, which is its reserve too
#ifdef NO_CUT_BEFORE_USE
  byte first_in_right;
#endif
  bool stopped, has_tried;  // to give that block back
  byte commits  // since the advance, as far as 2
}
Host hosts[HOSTS];

// A return that has been sent, and whose sender has given up on the answer.
typedef Return { bool is_sent, is_outdated; byte old_next, new_next }
Return late;

bool issued[POSITIONS];
bool duplicate;

#define RAISING 1
#define MARKING 2
#define WAITING 3
#define RETURNED 4
byte phase;
bool advance_misses_return;

// With either switch, an assertion fails once a position is issued after that event.
#if defined(WITNESS_RETURN)
bool was_returned[POSITIONS], witnessed;
#define note_return(position) was_returned[position] = true
#define witness(position) witnessed = was_returned[position]; assert(!witnessed)
#elif defined(WITNESS_ADVANCE)
bool witnessed;
#define note_return(position) skip
#define witness(position) witnessed = phase == RETURNED; assert(!witnessed)
#else
#define note_return(position) skip
#define witness(position) skip
#endif

#define me hosts[host]
#define has_block (me.first < me.end)

#ifdef NO_SINGLE_LANDING
#define may_have_landed false
#else
#define may_have_landed (me.has_tried && me.misses_return)
#endif

inline drop_block() {
  me.first = 0; me.end = 0; me.has_tried = false
}

inline read_stream() {
  if :: me.misses_advance || may_have_landed -> drop_block() :: else fi;
  me.misses_advance = false;
  me.misses_return = false;
  me.owes_read = false
}

// Its reply has the change log, and not the stream's record.
inline commit() {
  if :: phase == WAITING && me.commits < 2 -> me.commits++ :: else fi;
  me.owes_read = me.misses_log;
  me.misses_log = false
}
#ifdef NO_READ_BEFORE_COMMIT
#define may_commit (!me.stopped)
#else
#define may_commit (!me.stopped && !me.owes_read)
#endif

inline reserve(size) {
  printf("host %d reserves %d from %d\n", host, size, me.seen_next);
  commit();
  read_stream();
  me.first = me.seen_next;
#ifdef NO_CUT_BEFORE_USE
  me.first_in_right = me.first;
#endif
  me.end = me.first + size;
  next = me.end;
  me.seen_next = next
}
#ifdef NO_CONDITIONAL_RESERVATION
#define can_reserve(size) (may_commit && me.seen_next + size <= POSITIONS)
#else
#define can_reserve(size) (may_commit && me.seen_next == next && next + size <= POSITIONS)
#endif

#ifdef NO_CONDITIONAL_RETURN
#define counter_holds(old_next) true
#else
#define counter_holds(old_next) (old_next == next)
#endif
#ifdef NO_STREAM_CONDITION
#define stream_holds(is_outdated) true
#else
#define stream_holds(is_outdated) (!(is_outdated))
#endif
#define has_old_record (me.misses_advance || me.misses_return)
#ifdef NO_TOP_BLOCK_ONLY
#define can_return (me.stopped && has_block)
#else
#define can_return (me.stopped && has_block && me.end == me.seen_next)
#endif

inline land(was_next, outdated, to) {
  if
  :: counter_holds(was_next) && stream_holds(outdated) ->
    printf("  the counter goes back to %d\n", to);
    next = to;
    note_return(to);
    hosts[0].misses_return = true; hosts[1].misses_return = true;
    late.is_outdated = late.is_sent;
    advance_misses_return = phase == RAISING || phase == MARKING
  :: else -> printf("  the store refuses it\n")
  fi
}

inline change_stream() {
  hosts[0].misses_advance = true; hosts[1].misses_advance = true;
  late.is_outdated = late.is_sent;
#ifndef NO_CHANGE_LOG
  hosts[0].misses_log = true; hosts[1].misses_log = true
#endif
}

inline step_of_host() {
  if
  :: d_step {
      !me.stopped && has_block ->
      printf("host %d issues %d\n", host, me.first);
      duplicate = issued[me.first] || (phase == RETURNED && me.first < LEVEL);
      assert(!duplicate);
      witness(me.first);
      issued[me.first] = true;
      me.first++;
      if :: !has_block -> drop_block() :: else fi
    }
  :: d_step { can_reserve(1) -> reserve(1) }
  :: d_step { can_reserve(2) -> reserve(2) }
  :: d_step { may_commit -> printf("host %d renews\n", host); commit() }
  :: d_step { printf("host %d reads the stream\n", host); read_stream() }
  :: d_step { printf("host %d reads the counter\n", host); read_stream(); me.seen_next = next }
  :: d_step { !me.stopped -> printf("host %d stops its cores\n", host); me.stopped = true }
  // No answer tells it whether this landed, since the request may have come twice.
  :: d_step {
      can_return ->
      printf("host %d gives back from %d\n", host, me.first);
      land(me.seen_next, has_old_record, me.first);
      me.has_tried = true
    }
  :: d_step {
      can_return && !late.is_sent ->
      printf("host %d gives back from %d, and that is delayed\n", host, me.first);
      late.is_sent = true; late.new_next = me.first; late.old_next = me.seen_next;
      late.is_outdated = has_old_record;
      me.has_tried = true
    }
  :: d_step {
      printf("host %d starts again, with no right to resume\n", host);
      drop_block(); me.stopped = false; me.misses_log = false;
      read_stream()
    }
  // After a crash it goes on as it was, with or without the store, so that takes no step.
#ifdef NO_CUT_BEFORE_USE
  :: d_step { has_block -> printf("host %d crashes\n", host); me.first = me.first_in_right }
#endif
  :: d_step {
      me.stopped ->
      printf("host %d starts again after a stop, with the reserve that it kept\n", host);
#ifndef NO_DROP_BEFORE_RETURN
      if :: me.has_tried -> drop_block() :: else fi;
#endif
      me.stopped = false; me.has_tried = false; me.misses_log = false;
#ifndef NO_READ_BEFORE_KEPT_RESERVE
      read_stream()
#endif
    }
  fi
}

#define has_followed(host) (hosts[host].commits == 2 || hosts[host].stopped)
#ifdef NO_RAISE_AFTER_RETURN
#define has_held true
#else
#define has_held (!advance_misses_return)
#endif

inline step_of_advance() {
  if
  :: d_step { phase == 0 -> phase = RAISING }
  :: d_step {
      phase == RAISING ->
      printf("the advance finds the counter at %d\n", next);
      if :: next < LEVEL -> next = LEVEL; change_stream() :: else fi;
      phase = MARKING
    }
  :: d_step {
      phase == MARKING ->
      printf("the advance makes hosts drop their blocks\n");
      change_stream();
      phase = (has_held -> WAITING : 0);
      advance_misses_return = false
    }
  :: d_step { phase == WAITING && has_followed(0) && has_followed(1) -> phase = RETURNED }
  :: else
  fi
}

active proctype cluster() {
  byte host;
  do
  :: atomic {
      if
      :: host = 0; step_of_host()
      :: host = 1; step_of_host()
      :: step_of_advance()
      :: d_step {
          late.is_sent ->
          printf("the delayed return arrives\n");
          land(late.old_next, late.is_outdated, late.new_next);
          late.is_sent = false; late.new_next = 0; late.old_next = 0; late.is_outdated = false
        }
      fi;
      host = 0
    }
  od
}
