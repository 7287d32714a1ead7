// The Go client, steered as tests/clients/driver.py describes.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "unsafe" // for go:linkname

	"snowgun"
)

type driver struct {
	client  *snowgun.Client
	current *snowgun.Stream
	mutex   sync.Mutex
	events  []any
}

var ctx = context.Background()

//go:linkname wallClock snowgun.wallClock
var wallClock func() time.Time

// fakeWallClock does what libfaketime does for the other languages.
func fakeWallClock(file string) {
	wallClock = func() time.Time {
		seconds, _ := os.ReadFile(file)
		ahead, _ := time.ParseDuration(strings.TrimSpace(string(seconds)) + "s")
		return time.Now().Add(ahead)
	}
}

func number(text string) int {
	value, _ := strconv.Atoi(text)
	return value
}

func (d *driver) open(arguments []string) (err error) {
	given := map[string]string{"stream": "default", "tenant": "0"}
	for _, word := range arguments[1:] {
		name, value, _ := strings.Cut(word, "=")
		given[name] = value
	}
	span := func(name string) time.Duration { return time.Duration(number(given[name])) * 1e6 }
	d.client, err = snowgun.Open(strings.Split(arguments[0], ","), snowgun.Options{
		Stream: given["stream"], Tenant: given["tenant"], KeyFile: given["key_file"],
		Deadline: span("deadline_ms"), MaxAge: span("max_age_ms"), Cushion: span("cushion_ms"),
		NoPrefetch: given["prefetch"] == "0", Ordered: given["ordered"] == "1",
		MinHeld: number(given["min_held"]),
		OnEvent: func(event snowgun.Event) {
			d.mutex.Lock()
			defer d.mutex.Unlock()
			d.events = append(d.events, string(event.Kind)+"="+event.Server)
		}})
	if err == nil {
		d.current = d.client.Tenant(given["stream"], given["tenant"])
	}
	return err
}

func (d *driver) next(count, threads, gapMs int) ([]any, error) {
	ids, failures := make([]any, count*threads), make([]error, threads)
	var group sync.WaitGroup
	for thread := range failures {
		group.Add(1)
		go func(own []any, failure *error) {
			defer group.Done()
			for at := 0; at < count && *failure == nil; at++ {
				if at > 0 {
					time.Sleep(time.Duration(gapMs) * time.Millisecond)
				}
				own[at], *failure = d.current.Next(ctx)
			}
		}(ids[thread*count:], &failures[thread])
	}
	group.Wait()
	for _, err := range failures {
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func (d *driver) oldest(forMs int64) ([]any, error) {
	oldest, end := int64(0), time.Now().UnixMilli()+forMs
	for now := time.Now().UnixMilli(); now < end; now = time.Now().UnixMilli() {
		id, err := d.current.Next(ctx)
		if err != nil {
			return nil, err
		}
		if age := now - int64(id>>22); age > oldest {
			oldest = age
		}
	}
	return []any{oldest}, nil
}

func (d *driver) paced(count, perSecond int) (results []any, err error) {
	start := time.Now()
	for at := 0; at < count; at++ {
		time.Sleep(time.Duration(at)*time.Second/time.Duration(perSecond) - time.Since(start))
		id, err := d.current.Next(ctx)
		if err != nil {
			return nil, err
		}
		results = append(results, fmt.Sprintf("%d@%d", id, time.Since(start).Milliseconds()))
	}
	return results, nil
}

func oneFromEach(count int, stream func(at int) *snowgun.Stream) (err error) {
	for at := 0; at < count && err == nil; at++ {
		_, err = stream(at).Next(ctx)
	}
	return err
}

func (d *driver) obey(words []string) ([]any, error) {
	switch words[0] {
	case "warm":
		return nil, d.current.WarmUp(ctx)
	case "after":
		after, _ := strconv.ParseUint(words[1], 10, 64)
		id, err := d.current.NextAfter(ctx, after)
		return []any{id}, err
	case "paced":
		return d.paced(number(words[1]), number(words[2]))
	case "streams":
		return nil, oneFromEach(number(words[1]), func(at int) *snowgun.Stream {
			return d.client.Stream(words[2] + strconv.Itoa(at))
		})
	case "tenants":
		return nil, oneFromEach(number(words[1]), func(at int) *snowgun.Stream {
			return d.client.Tenant(words[2], strconv.Itoa(at+1))
		})
	case "stream":
		d.current = d.client.Tenant(words[1], words[2])
		return nil, nil
	case "next":
		return d.next(number(words[1]), number(words[2]), number(words[3]))
	case "oldest":
		return d.oldest(int64(number(words[1])))
	case "take":
		run, err := d.current.Take(ctx, number(words[1]))
		return []any{run.First, run.Count, run.Step}, err
	case "block":
		run, err := d.current.TakeBlock(ctx, number(words[1]))
		return []any{run.First, run.Count, run.Step}, err
	case "text":
		format, prefix := strings.Trim(words[1], "-"), strings.Trim(words[2], "-")
		text, err := d.current.NextText(ctx, snowgun.Format(format), prefix)
		return []any{text}, err
	case "servers":
		return nil, d.client.SetServers(strings.Split(words[1], ","))
	case "key":
		return nil, d.client.SetKeyFile(words[1])
	case "statistics":
		now := d.client.Statistics()
		results := []any{now.IDs, now.Waits, now.Failures, now.Failovers}
		for _, each := range now.Servers {
			results = append(results, fmt.Sprintf("%s=%t", each.Server, each.Healthy))
		}
		return results, nil
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.events, nil
}

func answer(results []any, err error) {
	var refusal *snowgun.Error
	if errors.As(err, &refusal) {
		fmt.Println("error", refusal.Cause, err)
	} else if err != nil {
		fmt.Println("error misuse", err)
	} else {
		fmt.Println(append([]any{"ok"}, results...)...)
	}
}

func main() {
	if file := os.Getenv("FAKETIME_TIMESTAMP_FILE"); file != "" {
		fakeWallClock(file)
	}
	var d driver
	answer(nil, d.open(os.Args[1:]))
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		answer(d.obey(strings.Fields(lines.Text())))
	}
}
