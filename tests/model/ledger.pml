// The store's records and its conditional write, for lease.pml (core/store). Whatever takes a
// record as an argument is a macro, because an inline cannot reach the fields of such an argument.

#define NOBODY HOSTS  // a tenure's token is the number of its host

#define ABSENT 0
#define OPEN 1
#define CLOSED 2

#define max(a, b) ((a) > (b) -> (a) : (b))
#define min(a, b) ((a) < (b) -> (a) : (b))

// A count of commits is only tested for equality, so a label stands for it, and it has no bound.
#define FIRST_LABEL 1
#define NEXT_COUNT 15  // one more than any that the store has had, retired tenures included

typedef Tenure { byte state; byte ceiling; byte commits }
typedef Holding { byte owner = NOBODY; byte ceiling }  // the ceiling is the inherited one

bool has_meta;
byte meta_floor;
Tenure tenures[HOSTS];
Holding holding;  // of the one worker that is watched

// It writes one tenure, and perhaps the stream's record or a first Meta.
typedef Transaction {
  byte token = NOBODY;  // NOBODY if there is no transaction here
  bool checks_tenure;
  bool writes_stream;
  bool writes_meta;
  Tenure old_tenure;  // the conditions
  Holding old_holding;
  Tenure new_tenure;
  Holding new_holding
}

Transaction request;           // empty between steps
Transaction delayed[DELAYED];  // sent, and not yet at the store

byte i, label;  // scratch, zero between steps

#define is_open(token) (tenures[token].state == OPEN)
#define has_owner (holding.owner != NOBODY)
#define ceiling_of_holding \
  (has_owner -> max(holding.ceiling, tenures[holding.owner].ceiling) : holding.ceiling)

#ifdef NO_CLOSE_BEFORE_TAKEOVER
#define is_held false  // the end of a lease is enough, and the store may report one at any time
#else
#define is_held (has_owner && tenures[holding.owner].state != CLOSED)
#endif

#define set_tenure(it, to_state, to_ceiling, to_commits) \
  it.ceiling = to_ceiling; it.commits = to_commits; it.state = to_state
#define clear_tenure(it) set_tenure(it, ABSENT, 0, 0)
#define set_holding(it, to_owner, to_ceiling) it.ceiling = to_ceiling; it.owner = to_owner
#define copy_tenure(to, from) set_tenure(to, from.state, from.ceiling, from.commits)
#define copy_holding(to, from) set_holding(to, from.owner, from.ceiling)
#define same_tenure(a, b) (a.state == b.state && a.ceiling == b.ceiling && a.commits == b.commits)
#define same_holding(a, b) (a.owner == b.owner && a.ceiling == b.ceiling)

#define copy_transaction(to, from) \
  to.token = from.token; \
  to.checks_tenure = from.checks_tenure; \
  to.writes_stream = from.writes_stream; \
  to.writes_meta = from.writes_meta; \
  copy_tenure(to.old_tenure, from.old_tenure); copy_holding(to.old_holding, from.old_holding); \
  copy_tenure(to.new_tenure, from.new_tenure); copy_holding(to.new_holding, from.new_holding)

#define forget(it) \
  it.token = NOBODY; \
  it.checks_tenure = false; it.writes_stream = false; it.writes_meta = false; \
  clear_tenure(it.old_tenure); set_holding(it.old_holding, NOBODY, 0); \
  clear_tenure(it.new_tenure); set_holding(it.new_holding, NOBODY, 0)

#if DELAYED == 1
#define any_delayed(test, of) test(0, of)
#elif DELAYED == 2
#define any_delayed(test, of) (test(0, of) || test(1, of))
#elif DELAYED == 3
#define any_delayed(test, of) (test(0, of) || test(1, of) || test(2, of))
#elif DELAYED == 4
#define any_delayed(test, of) (test(0, of) || test(1, of) || test(2, of) || test(3, of))
#else
#error "DELAYED must be from 1 to 4"
#endif
#define is_for(place, of) (delayed[place].token == of)
#define has_label(place, of) \
  (is_for(place, of) && \
   (delayed[place].old_tenure.commits == label || delayed[place].new_tenure.commits == label))

// The generation and a stream's count of claims only rise. So a write fails for good once the Meta
// or the stream's record that it depends on has been written. Forgetting it stands for that.
#define forget_delayed_if(doomed) \
  for (i : 0 .. DELAYED - 1) { if :: doomed -> forget(delayed[i]) :: else fi }

// A tenure is different: once it is deleted, a late opening can bring back an earlier count.
inline write_tenure() {
  copy_tenure(tenures[request.token], request.new_tenure);
  if
  :: request.new_tenure.commits == NEXT_COUNT ->
    label = FIRST_LABEL;
#ifndef NO_COMMIT_COUNT
    do :: any_delayed(has_label, request.token) -> label++ :: else -> break od;
#endif
    tenures[request.token].commits = label;
    // Writes that were planned from the same count carry the same next one.
    for (i : 0 .. DELAYED - 1) {
      if
      :: is_for(i, request.token) && delayed[i].new_tenure.commits == NEXT_COUNT ->
        delayed[i].new_tenure.commits = label
      :: else
      fi
    }
  :: else
  fi
}

inline write_stream() {
  copy_holding(holding, request.new_holding);
#if !defined(NO_CLAIM_COUNT) && !defined(NO_CONDITIONAL_CLAIM)
  forget_delayed_if(delayed[i].writes_stream)
#endif
}

inline write_meta(floor_to_write) {
  has_meta = true;
  meta_floor = floor_to_write;
#ifdef NO_META_CONDITION
  // Only openings go on, so that nothing passes here that its other conditions would have stopped.
  forget_delayed_if(delayed[i].old_tenure.state != ABSENT)
#else
  forget_delayed_if(true)
#endif
}

#define tenure_unchanged \
  (!request.checks_tenure || same_tenure(request.old_tenure, tenures[request.token]))
#ifdef NO_CONDITIONAL_CLAIM
#define stream_unchanged true
#else
#define stream_unchanged (!request.writes_stream || same_holding(request.old_holding, holding))
#endif

inline write_all() {
  write_tenure();
  if :: request.writes_stream -> write_stream() :: else fi;
  if :: request.writes_meta -> write_meta(0) :: else fi;
  forget(request)
}

inline transact() {
  if
  :: tenure_unchanged && stream_unchanged -> write_all()
  :: else -> printf("  the store refuses it\n"); forget(request)
  fi
}
