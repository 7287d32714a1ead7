// Serving without the store (core/host/range_holder.h, core/store/recovery.h), for one worker id.
// Property: no tick of that worker is issued twice.
// Each NO_ switch removes one safeguard. README.md gives the reason for each abstraction.
//
// It extends lease.pml, and takes from it that a write fails for good once another has landed. As
// there, a host may choose any time for a ceiling, and may close any tenure at any moment.

#ifndef MACHINES
#define MACHINES 2
#endif
#ifndef TICKS
#define TICKS 2
#endif
#define NOBODY MACHINES

#define max(a, b) ((a) > (b) -> (a) : (b))
#define min(a, b) ((a) < (b) -> (a) : (b))
#define choose(variable, least, most) \
  variable = least; do :: variable < most -> variable++ :: break od; skip

// The worker's holding, with its owner's tenure.
typedef Record {
  byte line = NOBODY;  // the machine whose right to resume the tenure names, while that lasts
  bool is_open;
  bool is_current;  // the tenure is of the process that runs there now
  byte inherited, ceiling
}
Record stored;
byte meta_floor;
byte claims_until;          // as the last recovery recorded it
bool is_recorded = true;    // that recovery has said what it did about cover
byte highest_claim;         // the highest ceiling that any claim has inherited

typedef Machine {
  // The right to resume. The running process has the same.
  bool holds, is_unshown, is_of_old_generation;
  byte floor, ceiling;
  byte last_tick;
  // The process.
  byte mark;  // its permit's ceiling
  bool is_lowering;
  // A write that is on its way. It outlasts the process.
  bool has_sent;
  Record sent
}
Machine machines[MACHINES];

bool issued[TICKS + 1];
bool duplicate;
Record request;  // scratch, as are these, and zero between steps
byte i, host, time;

#define me machines[host]
#define ceiling_of_worker max(stored.inherited, stored.ceiling)
#define is_mine (stored.line == host && stored.is_open && stored.is_current)
#define may_write (is_recorded && !me.is_of_old_generation)
#define set_record(it, to_line, open, current, to_inherited, to_ceiling) \
  it.inherited = to_inherited; it.ceiling = to_ceiling; \
  it.line = to_line; it.is_open = open; it.is_current = current
#define copy_record(to, from) \
  set_record(to, from.line, from.is_open, from.is_current, from.inherited, from.ceiling)
#define clear_record(it) set_record(it, NOBODY, false, false, 0, 0)

// With WITNESS set to one of these, an assertion fails once a tick is issued after that event.
#define CLOSED 1     // by a host whose tenure another has closed
#define RESUMED 2    // by a new process that has not read the store
#define RECLAIMED 3  // under a new tenure, below the ceiling of the old one
#define SHOWN 4      // below a recovery's floor, under a tenure of the new generation
#define UNHEARD 5    // by a host that has not heard of a recovery
#ifdef WITNESS
bool witnessed;
byte resumed = NOBODY, reclaimed_below;
#define note(statement) statement
#define witness() \
  witnessed = (WITNESS == CLOSED && stored.line == host && !stored.is_open && meta_floor == 0) || \
              (WITNESS == RESUMED && resumed == host && me.last_tick > 0) || \
              (WITNESS == RECLAIMED && is_mine && me.last_tick > 0 && time <= reclaimed_below) || \
              (WITNESS == SHOWN && is_mine && time <= meta_floor) || \
              (WITNESS == UNHEARD && me.is_of_old_generation); \
  assert(!witnessed)
#else
#define note(statement) skip
#define witness() skip
#endif

// ---- The store

inline doom_writes() {
  for (i : 0 .. MACHINES - 1) {
    machines[i].has_sent = false;
    machines[i].is_lowering = false;
    clear_record(machines[i].sent)
  }
  skip  // or the loop could end in a jump out of a d_step
}

inline land() {
  copy_record(stored, request);
  doom_writes()
}

// No reply is modelled, so any write may be one whose reply was lost.
inline send() {
  if
  :: d_step { land() }
  :: d_step { printf("  it is delayed\n"); me.has_sent = true; copy_record(me.sent, request) }
  :: printf("  it is lost\n")
  fi
}

// ---- A host

inline drop_range() {
  me.holds = false; me.is_unshown = false; me.floor = 0; me.ceiling = 0; me.mark = 0
}

inline end_process() {
  me.mark = 0;
  me.is_lowering = false;
  if :: stored.line == host -> stored.is_current = false :: else fi;
  me.sent.is_current = false
}

inline erase_right() {
  end_process();
  drop_range();
  me.last_tick = 0; me.is_of_old_generation = false;
  if :: stored.line == host -> stored.line = NOBODY :: else fi;
  me.sent.line = NOBODY
}

#ifdef NO_PROOF_OF_HOLDING
#define can_show true
#else
#define can_show (me.ceiling > claims_until)
#endif
#ifdef NO_WAIT_FOR_LOWERING
#define may_rise true
#else
#define may_rise (!me.is_lowering)
#endif

inline read_store() {
  printf("host %d reads the store\n", host);
  note(resumed = NOBODY);
  if
  :: me.is_of_old_generation && me.holds && can_show -> me.is_unshown = true
  :: me.is_of_old_generation && me.holds && !can_show -> drop_range()
  :: else
  fi;
  me.is_of_old_generation = false;
  if
  :: is_mine && may_rise ->
    if :: stored.inherited != me.floor -> me.mark = 0 :: else fi;
    me.holds = true; me.is_unshown = false;
    me.floor = stored.inherited; me.ceiling = stored.ceiling
  :: else
  fi
}

#ifdef NO_MARK_KEPT
#define least_ceiling me.last_tick
#else
#define least_ceiling max(me.mark, me.last_tick)
#endif

// Every commit states the ceiling afresh, and may take cover back.
inline commit() {
  set_record(request, host, true, true, request.inherited, time);
  me.is_lowering = me.is_lowering || (is_mine && time < stored.ceiling);
#ifndef NO_LOWERING_BEFORE_SENDING
  me.ceiling = min(me.ceiling, time)
#endif
}

#ifdef NO_RECLAIM_OF_OWN_ONLY
#define is_own_tenure true
#else
#define is_own_tenure (stored.line == host)
#endif
#ifdef NO_SHOWING_BELOW_FLOOR
#define is_untouched true
#else
#define is_untouched (ceiling_of_worker <= meta_floor)
#endif
#define can_reclaim (me.holds && (me.is_unshown -> is_untouched : is_own_tenure))

inline step_of_host() {
  if
  :: max(me.floor, me.last_tick) < me.mark ->
    choose(time, max(me.floor, me.last_tick) + 1, me.mark);
    d_step {
      printf("host %d issues tick %d\n", host, time);
      duplicate = issued[time];
      assert(!duplicate);
      witness();
      issued[time] = true;
      me.last_tick = time
    }
  :: me.mark < me.ceiling ->
    choose(time, me.mark + 1, me.ceiling);
    d_step { printf("host %d moves its mark to %d\n", host, time); me.mark = time }
  :: d_step { is_recorded -> read_store() }
  :: may_write && is_mine ->
    choose(time, least_ceiling, TICKS);
    d_step {
      printf("host %d renews up to %d\n", host, time);
      request.inherited = stored.inherited;
      commit()
    };
    send()
  :: may_write && !stored.is_open ->
    choose(time, least_ceiling, TICKS);
    if
    :: d_step {
        printf("host %d claims up to %d\n", host, time);
        request.inherited = max(ceiling_of_worker, meta_floor);
        commit();
        highest_claim = max(highest_claim, request.inherited)
      }
    :: d_step {
        can_reclaim ->
        printf("host %d reclaims up to %d\n", host, time);
        note(reclaimed_below = (me.is_unshown -> 0 : stored.ceiling));
#ifdef NO_INHERITED_KEPT_AT_RECLAIM
        request.inherited = me.floor;
#else
        request.inherited = (me.is_unshown -> me.floor : stored.inherited);
#endif
        commit()
      }
    fi;
    send()
  :: d_step {
      may_write && stored.is_open && stored.line == host ->
      printf("host %d stops, and releases down to %d\n", host, me.last_tick);
      set_record(request, NOBODY, false, false, stored.inherited, min(stored.ceiling, me.last_tick));
#ifdef NO_ERASING_BEFORE_RELEASE
      end_process()  // it would have erased the right on the reply
#else
      erase_right()
#endif
    };
    send()
  :: d_step {
      printf("host %d crashes, or stops with no release, and resumes\n", host);
      note(resumed = host);
      end_process();
#ifdef NO_TICKS_IN_MEMORY
      me.last_tick = 0
#endif
    }
  // The disk holds only a mark, which delays a start and has no part in uniqueness.
  :: d_step {
      printf("host %d boots, from its own disk or a snapshot of another's\n", host);
      erase_right();
#ifdef NO_RIGHT_IN_MEMORY
      i = (host + 1) % MACHINES;
      me.holds = machines[i].holds; me.floor = machines[i].floor; me.ceiling = machines[i].ceiling;
      me.last_tick = machines[i].last_tick
#endif
#ifdef NO_RELEASE_OF_OWN_ONLY
      // It takes the tenure that the disk names for its own, and lowers it to the disk's mark.
      stored.ceiling = min(stored.ceiling, machines[(host + 1) % MACHINES].mark);
      stored.is_open = false; stored.is_current = false;
      doom_writes()
#endif
    }
  :: d_step {
      me.has_sent ->
      printf("the delayed write of host %d arrives\n", host);
      copy_record(request, me.sent);
      land()
    }
  fi
}

// ---- Other hosts, and the operator

// What has been issued, and what permits allow: no sound clock has come further.
inline find_present() {
  time = claims_until;
  for (i : 1 .. TICKS) { time = (issued[i] -> max(time, i) : time) }
  for (i : 0 .. MACHINES - 1) { time = max(time, machines[i].mark) }
}

// The backup may hold anything. It need not know of any host, and none is told.
inline restore_and_recover() {
  choose(host, 0, NOBODY);
  choose(time, 0, TICKS);
  d_step {
    printf("the store is restored, with line %d and ceiling %d\n", host, time);
    set_record(stored, host, false, false, 0, time);
    doom_writes();
    for (i : 0 .. MACHINES - 1) { machines[i].is_of_old_generation = machines[i].holds }
    claims_until = highest_claim;
    find_present();
    meta_floor = time
  }
  if
  :: d_step {
#ifndef NO_REST
      for (i : 0 .. MACHINES - 1) { meta_floor = max(meta_floor, machines[i].ceiling) }
#endif
      printf("  and recovered, with floor %d\n", meta_floor);
      is_recorded = true
    }
  :: d_step {
      printf("  and recovered by a release that knows nothing of cover\n");
#ifndef NO_RECORD_OF_RECOVERY
      is_recorded = false
#endif
    }
  fi
}

// It has shown what it holds, or its right to resume is erased.
#ifdef NO_ERASING_ON_ROLLBACK
#define is_accounted_for(it) (it.mark == 0 || !(it.is_of_old_generation || it.is_unshown))
#else
#define is_accounted_for(it) (!(it.is_of_old_generation || it.is_unshown))
#endif
#if MACHINES == 2
#define all_accounted_for (is_accounted_for(machines[0]) && is_accounted_for(machines[1]))
#else
#define all_accounted_for \
  (is_accounted_for(machines[0]) && is_accounted_for(machines[1]) && is_accounted_for(machines[2]))
#endif

active proctype cluster() {
  do
  :: atomic {
      if
      :: choose(host, 0, MACHINES - 1); step_of_host()
      :: d_step {
          stored.is_open ->
          printf("the tenure is closed\n");
          stored.is_open = false; stored.is_current = false;
          doom_writes()
        }
      :: d_step {
          !stored.is_open ->
          printf("a claim of other workers frees this one\n");
          set_record(stored, NOBODY, false, false, ceiling_of_worker, 0);
          doom_writes()
        }
      :: restore_and_recover()
      :: d_step {
          is_recorded && all_accounted_for ->
          find_present();
          meta_floor = min(meta_floor, time);
          printf("the operator accounts for all hosts, and the floor is %d\n", meta_floor);
          doom_writes()
        }
      fi;
      d_step { clear_record(request); i = 0; host = 0; time = 0 }
    }
  od
}
