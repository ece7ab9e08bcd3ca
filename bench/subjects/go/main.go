// The official Go SDK, on its typed API. It takes the arguments that ../workload.js describes, and
// serves the same tools.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type terms struct {
	A float64 `json:"a"`
	B float64 `json:"b"`
}

type passage struct {
	Text string `json:"text"`
}

func describe(name string) *mcp.Tool {
	return &mcp.Tool{Name: name, Description: "The tool " + name + "."}
}

// addTextTool registers a tool whose result is one text.
func addTextTool[In any](server *mcp.Server, tool *mcp.Tool, run func(In) string) {
	mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run(in)}}}, nil, nil
	})
}

func newServer(toolCount int, realistic bool) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1.0.0"}, nil)
	addTextTool(server, describe("length"), func(in passage) string { return strconv.Itoa(len(in.Text)) })
	addTextTool(server, describe("add"), func(in terms) string { return strconv.FormatFloat(in.A+in.B, 'f', -1, 64) })
	others := toolCount - 2
	if realistic {
		others -= addRealistic(server)
	}
	for index := range others {
		key := fmt.Sprint("key_", index)
		tool := describe(fmt.Sprint("lookup_", index))
		tool.InputSchema = map[string]any{
			"type":       "object",
			"properties": map[string]any{key: map[string]any{"type": "string"}, "limit": map[string]any{"type": "number"}},
			"required":   []string{key, "limit"},
		}
		addTextTool(server, tool, func(map[string]any) string { return "Nothing." })
	}
	return server
}

func serveHTTP(server *mcp.Server, stateless, realistic bool) error {
	// In the handshake era it is slower without sessions, and with event streams.
	options := &mcp.StreamableHTTPOptions{Stateless: stateless, JSONResponse: true}
	var handler http.Handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
	if realistic {
		handler = requireKey(handler)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	return http.Serve(listener, handler)
}

func main() {
	// By default so small a heap is collected every few megabytes, which costs up to 40% of a call.
	debug.SetGCPercent(1000)
	realistic := slices.Contains(os.Args, "realistic")
	server := newServer(must(strconv.Atoi(os.Args[2])), realistic)
	if os.Args[1] == "http" {
		log.Fatal(serveHTTP(server, slices.Contains(os.Args, "stateless"), realistic))
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

// must returns the value, or ends the program if there is an error.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
