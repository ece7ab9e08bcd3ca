// Peer is a server and a client on the official Go SDK. ../index.ts describes the modes.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var implementation = &mcp.Implementation{Name: "peer", Version: "1.0.0"}

func main() {
	stateless := flag.Bool("stateless", false, "serve HTTP without sessions, as 2026-07-28 needs")
	flag.Parse()
	ctx := context.Background()
	switch mode := flag.Arg(0); mode {
	case "stdio":
		check(newServer().Run(ctx, &mcp.StdioTransport{}))
	case "http":
		check(serveHTTP(*stateless))
	case "client":
		runClient(ctx, flag.Args()[1:], callEveryTool)
	case "tour":
		runClient(ctx, flag.Args()[1:], tour)
	default:
		check(fmt.Errorf("unknown mode %q", mode))
	}
}

// check ends the program if there is an error.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// must returns the value, or ends the program if there is an error.
func must[T any](value T, err error) T {
	check(err)
	return value
}
