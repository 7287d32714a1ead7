// What a server says of itself, and whether its ids can be used beside another's.

package snowgun

import (
	"fmt"
	"math"
	"math/big"
)

// Every datagram begins with the first of these, since the server behind an address can be
// replaced. Together they tell whether all of an identity still holds.
var head = [...]question{{opIdentify, 0, 0}, {opIdentify, 1 << 32, 0}, {opDescribe, 0, 0}}

const (
	room         = maxMessages - len(head)
	leastCluster = 1 << 33
	mostParts    = 4096
	partsAtFirst = 8
)

// While its digest stays the same, so does a server's identity.
type digest struct {
	cluster, fingerprint uint64
	summary, described   answer
}

func digestIn(answers []answer) digest {
	return digest{answers[0].value, answers[0].step, answers[1], answers[2]}
}

type identity struct {
	digest
	shape *shape
	parts []answer
	links map[uint64]bool
	// Its pool has given ids, and so is part of what is known of its store.
	isUsed bool
}

// A store is all that is known of a cluster whose ids were used, under any of its settings.
type store struct {
	cluster, fingerprint uint64
	shape                *shape
	links                map[uint64]bool
	workers              map[interval]bool
	maxOf                map[progression]uint64
}

type interval struct{ first, count uint64 }

type progression struct{ start, step uint64 }

func newStore(of *identity) *store {
	return &store{of.cluster, of.fingerprint, of.shape,
		map[uint64]bool{}, map[interval]bool{}, map[progression]uint64{}}
}

func (s *store) merge(i *identity) {
	for cluster, linked := range i.links {
		s.links[cluster] = s.links[cluster] || linked
	}
	if i.isUsed {
		return
	}
	i.isUsed = true
	if !s.shape.isSnowflake() {
		values, max := i.values()
		s.maxOf[values] = most(s.maxOf[values], max)
		return
	}
	for _, each := range i.workers() {
		s.workers[interval{each.value, each.granted}] = true
	}
}

func askParts(first, last int) (questions []question) {
	for part := first; part <= last && len(questions) < room; part++ {
		questions = append(questions, question{opIdentify, uint64(part), 0})
	}
	return questions
}

func (i *identity) partCount() int {
	if i.summary.granted > mostParts {
		return 0
	}
	return int(i.summary.granted)
}

func (i *identity) learn(questions []question, answers []answer) {
	for at, each := range questions {
		switch {
		case each.operation != opIdentify:
		case each.argument >= leastCluster:
			i.links[each.argument] = answers[at].granted > 0
		case each.argument == uint64(len(i.parts)+1) && len(i.parts) < i.partCount():
			i.parts = append(i.parts, answers[at])
		}
	}
}

// openQuestions are what it must still be asked before it can be judged.
func (i *identity) openQuestions(used map[uint64]*store) []question {
	questions := askParts(len(i.parts)+1, i.partCount())
	for _, each := range used {
		if _, asked := i.links[each.cluster]; !asked && i.isApartFrom(each) && len(questions) < room {
			questions = append(questions, question{opIdentify, each.cluster, 0})
		}
	}
	return questions
}

// forgetDenials is needed since a link can be made later, by `snowgun store adopt`.
func (i *identity) forgetDenials() {
	for cluster, linked := range i.links {
		if !linked {
			delete(i.links, cluster)
		}
	}
}

func (i *identity) isApartFrom(other *store) bool {
	return i.cluster != other.cluster && !i.links[other.cluster] && !other.links[i.cluster]
}

// mismatch says why it does not belong with a store whose ids were used, or is empty.
func (i *identity) mismatch(used *store) string {
	switch {
	case *i.shape != *used.shape:
		return fmt.Sprintf("it serves %v, but ids were used from a server of %v", i.shape, used.shape)
	case i.fingerprint != used.fingerprint:
		return "its fingerprint differs from that of the ids used, as with another code key"
	case !i.isApartFrom(used):
		return ""
	}
	shared := i.sharedWith(used)
	if shared == "" {
		return ""
	}
	return fmt.Sprintf("it is of cluster %016x, but ids were used from cluster %016x, %s",
		i.cluster, used.cluster, "and both may use "+shared)
}

func (i *identity) hasPool() bool {
	for _, part := range i.parts {
		if part.status != "ok" {
			return false
		}
	}
	return len(i.parts) > 0
}

// workers and values take what the server does not say at its widest.
func (i *identity) workers() []answer {
	if !i.hasPool() {
		return []answer{{granted: math.MaxUint64}}
	}
	return i.parts
}

func (i *identity) values() (values progression, max uint64) {
	if i.hasPool() && len(i.parts) > 1 {
		return progression{i.parts[0].value, most(i.parts[0].step, 1)}, i.parts[1].value
	}
	return progression{0, 1}, math.MaxUint64
}

// covers says whether granted ids lie in its pool. A code does not show that.
func (i *identity) covers(run answer) bool {
	last := run.value + (run.granted-1)*run.step
	if !i.shape.isSnowflake() {
		pool, max := i.values()
		return (run.value-pool.start)%pool.step == 0 && run.step%pool.step == 0 &&
			pool.start <= run.value && last <= max
	}
	low, high := i.shape.workerOf(run.value), i.shape.workerOf(last)
	for _, each := range i.workers() {
		if each.value <= low && low <= high && high-each.value < each.granted {
			return true
		}
	}
	return false
}

// sharedWith names the lowest worker or value that both may use, or is empty.
func (i *identity) sharedWith(other *store) (shared string) {
	lowest := uint64(math.MaxUint64)
	for _, a := range i.workers() {
		for b := range other.workers {
			first := most(a.value, b.first)
			if first < least(a.value+a.granted, b.first+b.count) && first <= lowest {
				lowest, shared = first, fmt.Sprint("worker ", first)
			}
		}
	}
	values, max := i.values()
	for others, othersMax := range other.maxOf {
		if first, ok := values.meets(others); ok && first <= least(least(max, othersMax), lowest) {
			lowest, shared = first, fmt.Sprint("the value ", first)
		}
	}
	return shared
}

// meets gives the first value that is in both.
func (p progression) meets(other progression) (uint64, bool) {
	low, high := p, other
	if low.start > high.start {
		low, high = high, low
	}
	// The least k for which high.start + k*high.step is also low.start, modulo low.step.
	inverse, step := new(big.Int), big.NewInt(int64(high.step))
	divisor := new(big.Int).GCD(inverse, nil, step, big.NewInt(int64(low.step))).Uint64()
	shortBy, period := low.step-(high.start-low.start)%low.step, low.step/divisor
	k := shortBy / divisor * inverse.Mod(inverse, big.NewInt(int64(period))).Uint64() % period
	value := high.start + k*high.step
	return value, shortBy%divisor == 0 && value >= high.start
}
