// What callers touch without the lock: a chain of windows, each of which has one run of ids.

package snowgun

import "sync/atomic"

const (
	// A grant has under 2^32 ids, which leaves room for the turns that come too late.
	turnBits       = 40
	mostAdded      = 1<<(64-turnBits) - 1
	codesPerWindow = 64
)

type window struct {
	// The low bits count the turns taken, and the rest the ids added since it was made. Being one
	// word, they let the engine lengthen the run while callers take from it.
	state atomic.Uint64
	next  atomic.Pointer[window]

	Run                            // as it was made
	codes  *[codesPerWindow]uint64 // in place of its values, since codes form no run
	origin *origin
	expiry instant // never, for counter values and codes

	counted uint64 // the ids that the cache knows to be gone
}

func newWindow(run Run, isCode bool, from *origin, expiry instant) *window {
	w := &window{Run: run, origin: from, expiry: expiry}
	if isCode {
		w.codes = &[codesPerWindow]uint64{run.First}
	}
	return w
}

func (w *window) unpack(state uint64) (taken, size uint64) {
	return state & (1<<turnBits - 1), w.Count + state>>turnBits
}

func (w *window) at(turn uint64) uint64 {
	if w.codes != nil {
		return w.codes[turn]
	}
	return w.At(turn)
}

func (w *window) size() uint64 { return w.Count + w.state.Load()>>turnBits }

func (w *window) taken() uint64 { return least(w.unpack(w.state.Load())) }

// extend adds a run that follows on, unless a caller may have found the window empty.
func (w *window) extend(run Run) bool {
	size := w.size()
	if w.codes != nil && size < codesPerWindow {
		w.codes[size] = run.First
	} else if w.codes != nil || run.Step != w.Step || run.First != w.at(size) ||
		size-w.Count+run.Count > mostAdded {
		return false
	}
	for {
		state := w.state.Load()
		if taken, _ := w.unpack(state); taken >= size {
			return false
		}
		if w.state.CompareAndSwap(state, state+run.Count<<turnBits) {
			return true
		}
	}
}

// take gives up to count ids; or none, if fewer than atLeast are left.
func (w *window) take(atLeast, count uint64) Run {
	if w.codes != nil { // the number after a code is another caller's
		count = 1
	}
	for {
		state := w.state.Load()
		taken, size := w.unpack(state)
		if taken+atLeast > size {
			return Run{}
		}
		if count := least(count, size-taken); w.state.CompareAndSwap(state, state+count) {
			return Run{w.at(taken), count, w.Step}
		}
	}
}

// dropBefore returns how many ids it took from the callers.
func (w *window) dropBefore(turn uint64) uint64 {
	for {
		state := w.state.Load()
		taken, _ := w.unpack(state)
		if taken >= turn {
			return 0
		}
		if w.state.CompareAndSwap(state, state+turn-taken) {
			return turn - taken
		}
	}
}
