package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type terms struct {
	A int `json:"a"`
	B int `json:"b"`
}

type total struct {
	Sum int `json:"sum"`
}

func add(_ context.Context, _ *mcp.CallToolRequest, in terms) (*mcp.CallToolResult, total, error) {
	return nil, total{in.A + in.B}, nil
}

func fail(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
	return nil, nil, errors.New("It went wrong.")
}

func count(ctx context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
	if token := call.Params.GetProgressToken(); token != nil {
		for step := 1.0; step <= 3; step++ {
			report := &mcp.ProgressNotificationParams{ProgressToken: token, Progress: step, Total: 3}
			if err := call.Session.NotifyProgress(ctx, report); err != nil {
				return nil, nil, err
			}
		}
	}
	return textResult("Counted to 3."), nil, nil
}

// ask returns an input request. After a handshake, the SDK sends that as a request of its own.
func ask(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
	answer, answered := call.Params.InputResponses["name"].(*mcp.ElicitResult)
	if !answered {
		question := &mcp.ElicitParams{
			Message: "What is your name?",
			RequestedSchema: map[string]any{
				"type":       "object",
				"properties": map[string]any{"name": map[string]any{"type": "string"}},
				"required":   []string{"name"},
			},
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"name": question}}, nil, nil
	}
	if answer.Action != "accept" {
		return textResult("No answer."), nil, nil
	}
	return textResult(fmt.Sprintf("Hello, %v.", answer.Content["name"])), nil, nil
}

func read(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	contents := &mcp.ResourceContents{URI: request.Params.URI}
	switch contents.URI {
	case "note://text":
		contents.Text = "Grüße, 世界"
	case "note://bytes":
		contents.Blob = []byte{0, 255, 128}
	default:
		contents.Text = "Notes for " + strings.TrimPrefix(contents.URI, "note://days/") + "."
	}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}, nil
}

func greet(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	content := &mcp.TextContent{Text: "Greet " + request.Params.Arguments["who"] + "."}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: content}}}, nil
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func safeTool(name, description string) *mcp.Tool {
	annotations := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(bool)}
	return &mcp.Tool{Name: name, Description: description, Annotations: annotations}
}

func newServer() *mcp.Server {
	server := mcp.NewServer(implementation, nil)
	mcp.AddTool(server, safeTool("add", "Add two integers."), add)
	mcp.AddTool(server, safeTool("fail", "Always fail."), fail)
	mcp.AddTool(server, safeTool("count", "Count to three, and report each step."), count)
	mcp.AddTool(server, safeTool("ask", "Ask for the user's name."), ask)
	server.AddResource(&mcp.Resource{URI: "note://text", Name: "text", MIMEType: "text/plain"}, read)
	server.AddResource(&mcp.Resource{URI: "note://bytes", Name: "bytes", MIMEType: "application/octet-stream"}, read)
	server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: "note://days/{day}", Name: "day"}, read)
	server.AddPrompt(&mcp.Prompt{Name: "greet", Arguments: []*mcp.PromptArgument{{Name: "who", Required: true}}}, greet)
	return server
}

func serveHTTP(stateless bool) error {
	server := newServer()
	options := &mcp.StreamableHTTPOptions{Stateless: stateless}
	http.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	return http.Serve(listener, nil)
}
