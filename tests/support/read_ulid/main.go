// Prints the Unix milliseconds and the bytes of each ULID given, as the oklog library reads them.
package main

import (
	"fmt"
	"os"

	"github.com/oklog/ulid"
)

func main() {
	for _, text := range os.Args[1:] {
		id := ulid.MustParseStrict(text)
		fmt.Printf("%d %x\n", id.Time(), id[:])
	}
}
