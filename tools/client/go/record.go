// What a client knows of one stream: whose ids it has used, and whether they are still good.
// Invariant: no server's ids are used unless it belongs with every store in `used`.

package snowgun

import "fmt"

const (
	mostUsed     = 256
	unidentified = "it cannot identify itself, and must be upgraded"
)

type record struct {
	name       string
	crc        uint32 // by which servers know it
	link       *link
	shape      *shape            // set once, before any id is held
	used       map[uint64]*store // by cluster
	setAside   map[*server]string
	identities map[*server]*identity
	origins    map[uint64]*origin
	heardAt    instant
	highest    uint64 // of an ordered client's ids, kept here since a supply may be evicted
	task       task
	// Its supplies that are in use, and those of them that have calls.
	users, waiting map[*supply]bool
	cutOff         bool // a check has run its course, and no cluster has answered since
	// Ids have come from outside the pool that a server had stated.
	poolsChange bool
}

func newRecord(name string, crc uint32, l *link) *record {
	r := &record{name: name, crc: crc, link: l, used: map[uint64]*store{},
		setAside: map[*server]string{}, identities: map[*server]*identity{},
		origins: map[uint64]*origin{}, users: map[*supply]bool{}, waiting: map[*supply]bool{}}
	r.task.run = r.check
	return r
}

// send puts a head before the flight's questions. They are takes if it is given their shape.
func (r *record) send(f *flight, of *shape) {
	size := len(head)
	// Once a pool has given ids, those that show their place in it need no question.
	if of != nil && of.kind != code && !r.poolsChange && r.identities[f.server].isUsed {
		size = 1
	}
	f.questions = append(head[:size:size], f.questions...)
	r.link.send(r.crc, f)
}

// questionsFor gives what to ask a server first; or the stream's shape, if it may be asked for ids.
func (r *record) questionsFor(s *server) (*shape, []question) {
	known := r.identities[s]
	if known == nil {
		return nil, askParts(1, partsAtFirst)
	}
	if questions := known.openQuestions(r.used); len(questions) > 0 || r.setAside[s] != "" {
		return nil, questions
	}
	return known.shape, nil
}

// readOrigin notes the cluster and its revision. It returns "ok", or why the server did not tell.
func (r *record) readOrigin(f *flight, answers []answer) string {
	// `bad_request` is how a server says that it has no such part.
	if answers[0].status == "bad_request" {
		return "unidentified"
	}
	for at, each := range answers {
		if f.questions[at].operation != opTake && each.status != "ok" && each.status != "bad_request" {
			return each.status
		}
	}
	if answers[0].value < leastCluster {
		return "no_lease"
	}
	r.confirm(answers[0].value, answers[0].granted, f)
	return "ok"
}

// read returns "ok", "set_aside", "undecided", or the status that kept the server silent.
func (r *record) read(f *flight, answers []answer) string {
	status := r.readOrigin(f, answers)
	if status == "unidentified" {
		delete(r.identities, f.server)
		return r.putAside(f.server, unidentified)
	}
	if status != "ok" {
		// A server that lacks `identify` would not have refused it in this way.
		if r.setAside[f.server] == unidentified {
			r.takeBack(f.server)
		}
		return status
	}
	known := r.identities[f.server]
	if f.questions[1].operation == opTake {
		if known == nil || !r.stillHolds(known, answers) {
			delete(r.identities, f.server)
			return "undecided"
		}
	} else if seen := digestIn(answers); known == nil || known.digest != seen {
		known = &identity{digest: seen, shape: readShape(seen.described), links: map[uint64]bool{}}
		if known.shape == nil {
			return "bad_request"
		}
		r.identities[f.server] = known
	}
	known.learn(f.questions, answers)
	if len(known.openQuestions(r.used)) > 0 {
		return "undecided"
	}
	return r.judge(f.server, known)
}

// stillHolds goes by the answers to a check and to takes.
func (r *record) stillHolds(known *identity, answers []answer) bool {
	if answers[0].value != known.cluster || answers[0].step != known.fingerprint {
		return false
	}
	for _, each := range answers[1:] {
		if each.status == "ok" && !known.covers(each) {
			r.poolsChange = true
			return false
		}
	}
	return true
}

func (r *record) judge(s *server, known *identity) string {
	why := ""
	for _, each := range r.used {
		// Maps have no order, and the reason given should not vary with it.
		if found := known.mismatch(each); found > why {
			why = found
		}
	}
	if len(r.used) >= mostUsed && r.used[known.cluster] == nil {
		why = fmt.Sprintf("ids were used from %d other stores, and no more can be remembered", mostUsed)
	}
	if why == "" {
		r.takeBack(s)
		return "ok"
	}
	known.forgetDenials()
	return r.putAside(s, why)
}

func (r *record) putAside(s *server, why string) string {
	if why != r.setAside[s] {
		r.link.report(SetAside, s, fmt.Sprintf("%s is set aside for stream %q: %s", s.name, r.name, why))
	}
	r.setAside[s] = why
	return "set_aside"
}

func (r *record) takeBack(s *server) {
	if r.setAside[s] != "" {
		delete(r.setAside, s)
		r.link.report(TakenBack, s, fmt.Sprintf("%s is taken back for stream %q", s.name, r.name))
	}
}

// use is for a reply just found to be ok. It gives nil if a later one has shown another revision.
func (r *record) use(f *flight, revision uint64) *origin {
	known := r.identities[f.server]
	if r.origins[known.cluster] == nil {
		r.addOrigin(known.cluster, revision, f)
	}
	if r.origins[known.cluster].revision != revision {
		return nil
	}
	if r.used[known.cluster] == nil {
		r.used[known.cluster] = newStore(known)
	}
	r.used[known.cluster].merge(known)
	if r.shape == nil {
		r.shape = known.shape
	}
	return r.origins[known.cluster]
}

// forgetDeparted drops what it knows of servers that have left the list.
func (r *record) forgetDeparted() {
	for each := range r.identities {
		if r.link.placeOf(each) < 0 {
			delete(r.identities, each)
		}
	}
	for each := range r.setAside {
		if r.link.placeOf(each) < 0 {
			delete(r.setAside, each)
		}
	}
}
