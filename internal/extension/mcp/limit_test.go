package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"hx/internal/config"
)

// answerPadded answers one request. The answer to a call is as many bytes long
// as its argument says, in spaces, which are cheap to make and to decode.
func answerPadded(w io.Writer, requests *json.Decoder, before, after string) bool {
	var req struct {
		ID     json.RawMessage
		Method string
		Params struct{ Arguments struct{ Size int } }
	}
	if err := requests.Decode(&req); err != nil || req.ID == nil {
		return err == nil
	}
	result := cmp.Or(map[string]string{
		"initialize": `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s"}}`,
		"tools/list": `{"tools":[{"name":"pad","inputSchema":{"type":"object"}}]}`,
	}[req.Method], `{"content":[{"type":"text","text":"whole"}]}`)
	message := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s`, req.ID, result)
	fmt.Fprint(w, before, message)
	spaces := strings.Repeat(" ", 64<<10)
	for left := req.Params.Arguments.Size - len(message) - len("}"); left > 0; left -= len(spaces) {
		fmt.Fprint(w, spaces[:min(left, len(spaces))])
	}
	fmt.Fprint(w, "}", after)
	return true
}

func TestTheLimitOnAMessage(t *testing.T) {
	t.Parallel()
	over := func(mediaType, before, after string) config.MCPServer {
		return config.MCPServer{URL: serve(t, func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Content-Type", mediaType)
			answerPadded(w, json.NewDecoder(req.Body), before, after)
		})}
	}
	r := start(t, servers{"stdio": self(t, "padded"), "json": over("application/json", "", ""), "events": over("text/event-stream", "data: ", "\n\n")})
	for name, largest := range map[string]int{"stdio": maxMessage, "json": maxMessage, "events": maxMessage - len("data: \n\n")} {
		pad := "mcp__" + name + "__pad"
		r.expect(pad, fmt.Sprintf(`{"size":%d}`, largest+1), "larger than the limit of 64 MiB")
		r.expect(pad, fmt.Sprintf(`{"size":%d}`, largest), "whole")
	}
}
