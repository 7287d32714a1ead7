// The supplies and records that have work ahead, by when it is due, so that nothing scans them all.

package snowgun

import "container/heap"

type task struct {
	run   func(now instant) (due instant)
	due   instant
	place int // counted from 1; 0 if it is not on the agenda
}

// An agenda is a heap.Interface.
type agenda []*task

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].due < a[j].due }

func (a agenda) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].place, a[j].place = i+1, j+1
}

func (a *agenda) Push(added any) {
	*a = append(*a, added.(*task))
	added.(*task).place = len(*a)
}

func (a *agenda) Pop() any {
	last := len(*a) - 1
	t := (*a)[last]
	t.place, (*a)[last], *a = 0, nil, (*a)[:last]
	return t
}

// runBy never puts a task off. One that runs early does no harm, and says when it is due.
func (a *agenda) runBy(t *task, due instant) {
	if t.place == 0 && due != never {
		t.due = due
		heap.Push(a, t)
	} else if t.place > 0 && due < t.due {
		t.due = due
		heap.Fix(a, t.place-1)
	}
}

func (a *agenda) wake(t *task) { a.runBy(t, longAgo) }

// runDue returns when the next task is due.
func (a *agenda) runDue() instant {
	for began := clock(); len(*a) > 0; {
		t := (*a)[0]
		if t.due > began {
			return t.due
		}
		heap.Pop(a)
		a.runBy(t, t.run(clock()))
	}
	return never
}
