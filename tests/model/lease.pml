// The lease protocol (core/keeper and core/store), as it bears on one worker id.
// Property: no tick of that worker is issued twice.
// Each NO_ switch removes one safeguard. README.md gives the reason for each abstraction.
//
// There are no clocks and no leases here. A host may choose any time wherever the code reads its
// clock, and may find any lease alive or ended wherever the code asks the store.

#ifndef HOSTS
#define HOSTS 3
#endif
// Times are only compared, so 1 is enough: time 0 is "before the watched tick", 1 is "not before".
#ifndef TICKS
#define TICKS 1
#endif
// How many writes can be on their way while other things happen.
#ifndef DELAYED
#define DELAYED 2
#endif
// What may be restored.
#define NEVER 0
#define EMPTY 1
#define ANY 2
#ifndef BACKUPS
#define BACKUPS ANY
#endif
// ONLY_DELAYS leaves out stops, crashes, lost writes and claims of other workers.

#define OPENING 0
#define SERVING 1
#define CLOSING 2  // also Stopping, which writes the same, and Unleased, with nothing left to close

typedef Keeper {
  byte state = CLOSING;
  byte floor;  // of its core's permit
  byte ceiling;
  byte last_tick  // the last that its core issued; in CLOSING, how far the close may lower
}

Keeper keeper[HOSTS];
bool issued[TICKS + 1];
bool duplicate;
bool restoring;  // hosts are kept from the store until it is recovered

#ifdef NO_RISING_TICKS
#define first_tick(it) (it.floor + 1)
#else
#define first_tick(it) (max(it.floor, it.last_tick) + 1)
#endif
#define can_issue(it) (first_tick(it) <= it.ceiling)

#include "ledger.pml"
#include "reduction.pml"
#include "witness.pml"

#define me keeper[host]
#define owns (holding.owner == host)
// What follow_tenure would find, if the host read the ledger now.
#define is_serving (me.state == SERVING && is_open(host))
// A real token is never used again. This one can be, once nothing could tell the difference.
#define mentions(place, of) (is_for(place, of) || delayed[place].old_holding.owner == of)
#define token_is_unused \
  (tenures[host].state == ABSENT && !owns && !any_delayed(mentions, host) && !can_issue(me))

// The skip keeps select's loop from ending in a jump into a d_step, which spin forbids.
#define choose(variable, least, most) select(variable : least .. most); skip

// ---- The core: issuer.cpp

inline issue() {
  printf("host %d issues tick %d\n", host, time);
  duplicate = issued[time];
  assert(!duplicate);
  witness();
  issued[time] = true;
  me.last_tick = time
}

// ---- Changing state: lease_keeper.cpp and lease_keeper_commands.cpp

#ifdef NO_START_ABOVE_INHERITED
#define floor_to_permit (owns -> meta_floor : 0)
#else
#define floor_to_permit (owns -> max(meta_floor, holding.ceiling) : 0)
#endif
#define ceiling_to_permit (owns -> tenures[host].ceiling : 0)

inline apply() {
  me.state = SERVING;
  me.floor = floor_to_permit;
  me.ceiling = ceiling_to_permit;
  printf("host %d reads its tenure, and permits ticks above %d up to %d\n", host, me.floor,
         me.ceiling)
}

// halt.pml shows that no id of the tenure is later than the last tick that this leaves.
inline halt() {
  printf("host %d halts its core\n", host);
#ifndef NO_HALT_BEFORE_CLOSE
  me.ceiling = 0;
#endif
#ifdef NO_LAST_TICK_AT_STOP
  me.last_tick = 0;  // the time by a clock that has gone back
#endif
  me.state = CLOSING
}

// The next process finds the token in the state directory, but not how far the cores had come.
inline crash_and_restart() {
  printf("host %d crashes and restarts\n", host);
  note(CRASH, owns && me.state == SERVING);
  me.ceiling = 0;
#ifdef NO_CEILING_KEPT_AFTER_CRASH
  me.last_tick = 0;
#else
  me.last_tick = TICKS;
#endif
  me.state = CLOSING
}

inline grant_lease() {
  printf("host %d is granted a lease\n", host);
  me.last_tick = 0;
  me.state = OPENING
}

// ---- Planning a write from a reading: lease_keeper_plan.cpp, tenures.cpp and claims.cpp

#define plan_tenure(of, to_state, to_ceiling, to_commits) \
  request.token = of; \
  request.checks_tenure = true; \
  copy_tenure(request.old_tenure, tenures[of]); \
  set_tenure(request.new_tenure, to_state, to_ceiling, to_commits)

#define plan_stream(to_owner, to_ceiling) \
  request.writes_stream = true; \
  copy_holding(request.old_holding, holding); \
  set_holding(request.new_holding, to_owner, to_ceiling)

#define commit(deadline) plan_tenure(host, OPEN, max(tenures[host].ceiling, deadline), NEXT_COUNT)
#define close(of, to_ceiling) plan_tenure(of, CLOSED, to_ceiling, tenures[of].commits)

inline plan_opening() {
  printf("host %d sends the opening of its tenure\n", host);
  commit(0);
  request.writes_meta = !has_meta
}

// It need not hold the watched worker: any other lets it raise its ceiling.
inline plan_renewal() {
  printf("host %d sends a renewal up to %d\n", host, time);
  commit(time);
#ifdef NO_CONDITIONAL_RENEWAL
  request.checks_tenure = false;
#endif
#ifdef NO_COMMIT_BEFORE_USE
  me.floor = floor_to_permit;
  me.ceiling = (owns -> time : 0)
#endif
}

inline plan_claim() {
  printf("host %d sends a claim up to %d, inheriting %d\n", host, time, ceiling_of_holding);
  commit(time);
  plan_stream(host, ceiling_of_holding)
}

// A claim of other workers in the stream frees this one too, if its owner is closed.
inline without_closed_owners() {
  printf("host %d sends a claim of other workers up to %d, which frees this one\n", host, time);
  commit(time);
#ifdef NO_CEILING_KEPT_WHEN_FREED
  plan_stream(NOBODY, holding.ceiling)
#else
  plan_stream(NOBODY, ceiling_of_holding)
#endif
}

inline plan_closing() {
  printf("host %d sends its own close, lowering its ceiling to %d\n", host,
         min(tenures[host].ceiling, me.last_tick));
  note(CLEAN_STOP, owns && me.last_tick < tenures[host].ceiling);
  close(host, min(tenures[host].ceiling, me.last_tick));
#ifdef NO_INHERITED_KEPT_AT_STOP
  if :: owns -> plan_stream(host, min(holding.ceiling, me.last_tick)) :: else fi
#endif
}

#ifdef NO_OWNER_KEPT
#define is_needed(token) false
#else
#define is_needed(token) (holding.owner == token)
#endif
#define is_untidy(token) (is_open(token) || (tenures[token].state == CLOSED && !is_needed(token)))

inline plan_tidying() {
  if
  :: is_open(other) ->
    printf("host %d hears that the lease of %d has ended, and sends its close\n", host, other);
    note(TAKEOVER, holding.owner == other && keeper[other].state == SERVING);
    close(other, tenures[other].ceiling);
#ifdef NO_CONDITIONAL_CLOSE
    request.checks_tenure = false
#endif
  :: else ->
    printf("host %d sends the deletion of tenure %d\n", host, other);
    plan_tenure(other, ABSENT, 0, 0);
#ifdef NO_CONDITIONAL_DELETION
    request.checks_tenure = false
#endif
  fi
}

// ---- The network. No reply is modelled, since a host acts only on what it next reads. So any
// write may be one that was applied and reported as failed.

inline send() {
  if
  :: d_step { write_all() }  // nothing has changed since the reading, so its conditions hold
#if WRITES_MAY_BE_DELAYED
  :: d_step {
      any_delayed(is_for, NOBODY) ->
      printf("  it is delayed\n");
      i = 0;
      do :: is_for(i, NOBODY) -> break :: else -> i++ od;
      copy_transaction(delayed[i], request);
      forget(request)
    }
#endif
  fi
}

inline arrive_late() {
  printf("a delayed write of tenure %d arrives\n", delayed[other].token);
  copy_transaction(request, delayed[other]);
  forget(delayed[other]);
  note(LATE_CLAIM, request.new_holding.owner != NOBODY && tenure_unchanged && stream_unchanged);
  transact()
}

inline lose_write() {
  printf("a delayed write of tenure %d is lost\n", delayed[other].token);
  forget(delayed[other])
}

// ---- The operator: store_life.cpp

inline wipe() {
  printf("the store loses its records\n");
  for (i : 0 .. HOSTS - 1) { clear_tenure(tenures[i]) }
  set_holding(holding, NOBODY, 0);
  write_meta(0);  // nothing arrives before recovery, whose generation is new
  restoring = true
}

// Any records that could have been written, which covers a backup of any age. A tenure that has yet
// to serve has never had a ceiling or a worker.
inline restore() {
  for (host : 0 .. HOSTS - 1) {
    if
    :: skip
    :: choose(other, OPEN, CLOSED);
      choose(time, 0, (me.state == OPENING -> 0 : TICKS));
      set_tenure(tenures[host], other, time, FIRST_LABEL);
      printf("  the backup has tenure %d in state %d, with ceiling %d\n", host, other, time)
    fi
  }
  choose(host, 0, HOSTS - 1);
  choose(time, 0, TICKS);
  if
  :: me.state != OPENING -> set_holding(holding, host, time)
  :: set_holding(holding, NOBODY, time)
  fi;
  printf("  the backup has owner %d, who inherited %d\n", holding.owner, time)
}

inline plan_recovery() {
#ifndef NO_RECOVERY_FLOOR
  // The least that the operator must cover: what was issued, and what hosts may still issue.
  for (i : 1 .. TICKS) { meta_floor = (issued[i] -> i : meta_floor) }
  for (i : 0 .. HOSTS - 1) { meta_floor = max(meta_floor, keeper[i].ceiling) }
#endif
  if
  :: has_owner && tenures[holding.owner].state == ABSENT ->
    set_tenure(tenures[holding.owner], CLOSED, meta_floor, FIRST_LABEL)
  :: else
  fi;
  printf("the store is recovered, with floor %d\n", meta_floor);
  note(RECOVERY, true);
  restoring = false
}

// ---- Every step that can be taken. One that reads the store does so at one instant.

// A renewal that raises nothing only makes delayed writes fail, unless the tenure can come back.
#define least_renewal (tenures[host].ceiling + (may_come_back(host) -> 0 : 1))

inline step_of_host() {
  if
  :: can_issue(me) ->
    choose(time, first_tick(me), me.ceiling);
    d_step { issue() }
#ifndef ONLY_DELAYS
  // A clean stop; or it is told, truly or not, that its lease or generation has ended.
  :: d_step { me.state != CLOSING -> halt() }
  :: d_step { me.state == SERVING || me.state == CLOSING && is_open(host) -> crash_and_restart() }
#endif
  :: d_step { me.state == CLOSING && token_is_unused -> grant_lease() }
  :: d_step { me.state == OPENING && tenures[host].state == ABSENT -> plan_opening() }
  :: d_step { me.state != CLOSING && is_open(host) -> apply() }
  :: d_step { me.state == CLOSING && is_open(host) -> plan_closing() }
  :: is_serving && least_renewal <= TICKS ->
    choose(time, least_renewal, TICKS);
    d_step { plan_renewal() }
  :: is_serving && !owns && !is_held ->
    choose(time, tenures[host].ceiling, TICKS);
    if
    :: d_step { plan_claim() }
#ifndef ONLY_DELAYS
    :: d_step { has_owner -> without_closed_owners() }
#endif
    fi
  :: is_serving ->
    choose(other, 0, HOSTS - 1);
    if
    :: other != host && is_untidy(other) -> d_step { plan_tidying() }
    :: else
    fi
  :: else  // it waits
  fi
}

inline step_of_network() {
  choose(other, 0, DELAYED - 1);
  if
  :: !is_for(other, NOBODY) -> d_step { arrive_late() }
#ifndef ONLY_DELAYS
  :: !is_for(other, NOBODY) -> d_step { lose_write() }
#endif
  :: else
  fi
}

// One process takes everybody's steps, in any order, so that hosts can be renumbered between them.
active proctype cluster() {
  byte host, other, time;
  do
  :: atomic {
      if
      :: !restoring -> choose(host, 0, HOSTS - 1); step_of_host()
      :: !restoring -> step_of_network()
#if BACKUPS != NEVER
      :: d_step { !restoring -> wipe() }
      :: restoring ->
#if BACKUPS == ANY
        restore();
#endif
        d_step { plan_recovery() }
#endif
      fi;
      if :: request.token != NOBODY -> send() :: else fi;
      d_step {
#ifndef KEEP_VALUES
        drop_dead_values();
#endif
#ifndef KEEP_NUMBERS
        renumber();
#endif
        relabel();
        host = 0; other = 0; time = 0; i = 0; label = 0; spare = 0; low = 0; high = 0
      }
    }
  od
}
