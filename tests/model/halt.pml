// The halt handshake between control and one core (core/serve/tick_gate.cpp). Each access to a
// shared atomic is a step of its own, so either thread may be frozen between any two of them.
// Property: the next owner, who starts above what the halt returned, repeats no tick of the core's.
// Each NO_ switch removes one safeguard. See README.md.

#define LANES 2  // streams, which share the core's gate
#define TICKS 2  // enough, since ticks are only compared
#define TERMS 3

#define NONE 0  // as a tick or a term; the real ones count from 1

// Shared by the two threads.
byte term = 1;
byte last_admitted;
byte published[LANES];  // the term of each lane's permit

// The checker's own notes. Each run watches one term, and every term is watched in some run.
byte watched;
bool halted;
byte halt_returned;
bool issued_by_core[TICKS + 1];  // in the watched term
byte issued_by_next_owner;
bool duplicate, witnessed;

// Either of the two may be the second to issue a tick, so both check.
inline check() {
  duplicate = issued_by_core[issued_by_next_owner];
  assert(!duplicate)
}

// One step, since only this thread writes the term.
inline publish() {
  atomic {
    select(lane : 0 .. LANES - 1);
    published[lane] = term;
    printf("control publishes a permit of term %d to lane %d\n", term, lane);
    lane = 0
  }
}

inline end_term() {
  atomic { term++; printf("control stores term %d\n", term) }
}

inline load_last_admitted() {
  atomic { loaded = last_admitted; printf("control loads last_admitted %d\n", loaded) }
}

inline halt() {
#ifdef NO_STORE_BEFORE_LOAD_IN_HALT
  load_last_admitted();
  end_term();
#else
  end_term();
  load_last_admitted();
#endif
  atomic {
    printf("the halt of term %d returns %d\n", term - 1, loaded);
    if
    :: term - 1 == watched -> halt_returned = loaded; halted = true
    :: else
    fi;
    loaded = NONE
  }
}

active proctype control() {
  byte lane, loaded;
  atomic { select(watched : 1 .. TERMS) }
  do
  :: publish()
  :: halt(); if :: term > TERMS -> break :: else fi
  od
}

// A clean stop lowers the ceiling to what the halt returned, and a claim starts above that.
active proctype next_owner() {
end:
  atomic {
    halted && halt_returned < TICKS ->
    select(issued_by_next_owner : halt_returned + 1 .. TICKS);
    printf("the next owner issues tick %d\n", issued_by_next_owner);
    check()
  }
}

// The core's own.
byte permit_term[LANES];
byte open_tick[LANES];
byte last_admitted_term;

inline set_permit() {
  open_tick[lane] = NONE;
  permit_term[lane] = published[lane];
  printf("lane %d takes up its permit of term %d\n", lane, permit_term[lane])
}

inline load_term() {
  atomic {
    printf("lane %d loads term %d\n", lane, term);
    refused = refused || permit_term[lane] != term
  }
}

// Only this thread writes last_admitted, so its own load of it needs no step.
inline store_last_admitted() {
  atomic {
    if
#ifndef NO_HIGHEST_TICK_KEPT
    :: tick <= last_admitted && permit_term[lane] == last_admitted_term
#else
    :: tick == last_admitted && permit_term[lane] == last_admitted_term
#endif
    :: else ->
      last_admitted_term = permit_term[lane];
      last_admitted = tick;
      printf("lane %d stores last_admitted %d\n", lane, tick)
    fi
  }
}

inline admit() {
#ifndef NO_FIRST_TERM_READ
  load_term();
#endif
  if
  :: refused
  :: else ->
#if defined(NO_SECOND_TERM_READ)
    store_last_admitted()
#elif defined(NO_STORE_BEFORE_LOAD_IN_ADMIT)
    // What a processor may make of a store that is not sequentially consistent.
    load_term();
    store_last_admitted()
#else
    store_last_admitted();
    load_term()
#endif
  fi
}

// It touches nothing shared, so it goes on after a halt until the lane takes up another permit.
inline cut() {
  printf("lane %d issues tick %d in term %d\n", lane, open_tick[lane], permit_term[lane]);
  if
  :: permit_term[lane] == watched -> issued_by_core[open_tick[lane]] = true; check()
  :: else
  fi
#ifdef WITNESS
  witnessed = permit_term[lane] == watched && issued_by_next_owner != NONE;
  assert(!witnessed)
#endif
}

// Any tick at all: streams differ in the length of their ticks, and a clock can be set back.
inline grant_from() {
  atomic { select(tick : 1 .. TICKS) }
  admit();
  atomic {
#ifdef NO_ADMISSION_BEFORE_USE
    open_tick[lane] = tick;
#else
    open_tick[lane] = (refused -> NONE : tick);
#endif
    tick = NONE;
    refused = false
  }
}

// A lane may put off a new permit for any time: it may be idle, or find the permit half written.
active proctype core() {
  byte lane, tick;
  bool refused;
  do
  :: lane = (lane + 1) % LANES
  :: atomic { permit_term[lane] != published[lane] -> set_permit() }
  :: permit_term[lane] != NONE -> grant_from()
  :: atomic { open_tick[lane] != NONE -> cut() }
  od
}
