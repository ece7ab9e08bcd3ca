package main

// This file does in Go what ../realistic.js does.

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type order struct {
	Reference int    `json:"reference"`
	Currency  string `json:"currency"`
	Customer  struct {
		Name    string `json:"name"`
		Address struct {
			Street  string `json:"street"`
			City    string `json:"city"`
			Country string `json:"country"`
		} `json:"address"`
	} `json:"customer"`
	Items []struct {
		SKU      string `json:"sku"`
		Quantity int    `json:"quantity"`
		Price    int    `json:"price"`
		Shipping string `json:"shipping"`
		Note     string `json:"note"`
	} `json:"items"`
}

type offer struct {
	Warehouse string `json:"warehouse"`
	Shipping  string `json:"shipping"`
	Days      int    `json:"days"`
	Fee       int    `json:"fee"`
	InStock   bool   `json:"inStock"`
}

type line struct {
	SKU         string  `json:"sku"`
	Description string  `json:"description"`
	Amount      int     `json:"amount"`
	Offers      []offer `json:"offers"`
}

type quotation struct {
	Reference int    `json:"reference"`
	Currency  string `json:"currency"`
	Total     int    `json:"total"`
	Lines     []line `json:"lines"`
}

var callers = map[string]*auth.TokenInfo{"key-of-the-benchmark-0123456789abcdef": {UserID: "ann"}}

func findCaller(_ context.Context, key string, _ *http.Request) (*auth.TokenInfo, error) {
	if caller, found := callers[key]; found {
		return caller, nil
	}
	return nil, auth.ErrInvalidToken
}

var requireKey = auth.RequireBearerToken(findCaller, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})

var timedRequests, timedNanoseconds atomic.Int64

func timed(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		began := time.Now()
		result, err := next(ctx, method, request)
		timedNanoseconds.Add(int64(time.Since(began)))
		timedRequests.Add(1)
		return result, err
	}
}

var warehouses = []string{"Rotterdam", "Leipzig", "Zaragoza"}

func quote(_ context.Context, _ *mcp.CallToolRequest, in order) (*mcp.CallToolResult, quotation, error) {
	out := quotation{Reference: in.Reference, Currency: in.Currency, Lines: make([]line, len(in.Items))}
	for at, item := range in.Items {
		offers := make([]offer, len(warehouses))
		for index, warehouse := range warehouses {
			offers[index] = offer{warehouse, item.Shipping, 2 + index, 490 + item.Quantity*index, item.Quantity > index}
		}
		description := fmt.Sprintf("%d of %s for %s, to be sent to %s in %s, with tracking and a proof of delivery",
			item.Quantity, item.SKU, in.Customer.Name, in.Customer.Address.Street, in.Customer.Address.City)
		out.Lines[at] = line{item.SKU, description, item.Quantity * item.Price, offers}
		out.Total += out.Lines[at].Amount
	}
	return nil, out, nil
}

// addRealistic adds the middleware and the tools, and returns the number of the tools.
func addRealistic(server *mcp.Server) int {
	server.AddReceivingMiddleware(timed)
	addTextTool(server, describe("count_timed"), func(struct{}) string { return strconv.FormatInt(timedRequests.Load(), 10) })
	tool := describe("quote")
	tool.InputSchema = json.RawMessage(must(os.ReadFile("order.schema.json")))
	tool.OutputSchema = json.RawMessage(must(os.ReadFile("quote.schema.json")))
	mcp.AddTool(server, tool, quote)
	return 2
}
