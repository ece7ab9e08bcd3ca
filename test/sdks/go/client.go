package main

import (
	"context"
	"encoding/json"
	"iter"
	"os"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// reports holds the progress of the tour's one call that asks for it.
var reports = make(chan *mcp.ProgressNotificationParams, 3)

func propertiesOf(schema any) map[string]any {
	object, _ := schema.(map[string]any)
	properties, _ := object["properties"].(map[string]any)
	return properties
}

func defaultsOf(schema any) map[string]any {
	defaults := map[string]any{}
	for key, property := range propertiesOf(schema) {
		keywords, _ := property.(map[string]any)
		if value, ok := keywords["default"]; ok {
			defaults[key] = value
		}
	}
	return defaults
}

func answer(_ context.Context, question *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	content := defaultsOf(question.Params.RequestedSchema)
	if propertiesOf(question.Params.RequestedSchema)["name"] != nil {
		content["name"] = "Ada"
	}
	return &mcp.ElicitResult{Action: "accept", Content: content}, nil
}

func onProgress(_ context.Context, report *mcp.ProgressNotificationClientRequest) {
	if report.Params.ProgressToken == "count" {
		reports <- report.Params
	}
}

// all reads every page of a list.
func all[T any](list iter.Seq2[T, error]) (items []T) {
	for item, err := range list {
		items = append(items, must(item, err))
	}
	return items
}

func callEveryTool(ctx context.Context, session *mcp.ClientSession) {
	for _, tool := range all(session.Tools(ctx, nil)) {
		must(session.CallTool(ctx, &mcp.CallToolParams{Name: tool.Name, Arguments: defaultsOf(tool.InputSchema)}))
	}
}

func tour(ctx context.Context, session *mcp.ClientSession) {
	read := func(uri string) any {
		return must(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri}))
	}
	count := &mcp.CallToolParams{Name: "count"}
	count.SetProgressToken("count")
	check(json.NewEncoder(os.Stdout).Encode(map[string]any{
		"tools":     all(session.Tools(ctx, nil)),
		"resources": all(session.Resources(ctx, nil)),
		"templates": all(session.ResourceTemplates(ctx, nil)),
		"prompts":   all(session.Prompts(ctx, nil)),
		"add":       must(session.CallTool(ctx, &mcp.CallToolParams{Name: "add", Arguments: terms{2, 3}})),
		"fail":      must(session.CallTool(ctx, &mcp.CallToolParams{Name: "fail"})),
		"count":     must(session.CallTool(ctx, count)),
		"progress":  []any{<-reports, <-reports, <-reports},
		"ask":       must(session.CallTool(ctx, &mcp.CallToolParams{Name: "ask"})),
		"text":      read("note://text"),
		"bytes":     read("note://bytes"),
		"day":       read("note://days/monday"),
		"greet":     must(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "greet", Arguments: map[string]string{"who": "Ada"}})),
	}))
}

func runClient(ctx context.Context, target []string, steps func(context.Context, *mcp.ClientSession)) {
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: target[0]}
	if !strings.HasPrefix(target[0], "http://") {
		transport = &mcp.CommandTransport{Command: exec.Command(target[0], target[1:]...)}
	}
	options := &mcp.ClientOptions{ElicitationHandler: answer, ProgressNotificationHandler: onProgress}
	session := must(mcp.NewClient(implementation, options).Connect(ctx, transport, nil))
	steps(ctx, session)
	check(session.Close())
}
