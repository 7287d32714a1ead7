// Inserts rows until its input ends. Each line of input is the path of a new key.
package main

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"strings"
	"sync/atomic"
	"time"

	_ "github.com/lib/pq"
	"snowgun"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	servers, options := strings.Split(os.Args[1], ","), snowgun.Options{Stream: "orders", KeyFile: os.Args[2]}
	client, err := snowgun.Open(servers, options)
	check(err)
	defer client.Close()
	database, err := sql.Open("postgres", "host=127.0.0.1 user=postgres sslmode=disable port="+os.Args[3])
	check(err)
	var ended atomic.Bool
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			check(client.SetKeyFile(lines.Text()))
		}
		ended.Store(true)
	}()
	count := 0
	for ; !ended.Load(); count++ {
		id, err := client.Next(context.Background())
		check(err)
		_, err = database.Exec("INSERT INTO orders VALUES ($1, 'go')", id)
		check(err)
		time.Sleep(2 * time.Millisecond)
	}
	fmt.Println(count)
}
