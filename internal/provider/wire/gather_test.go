package wire

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"testing"
)

// HTTP/2's own goroutine waits on the socket throughout, and must be woken for
// the few bytes that may end a reply.
func TestWhatHasGatheredArrivesThoughNoMoreFollows(t *testing.T) {
	send := make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-send
		_, _ = io.WriteString(w, "end")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	var conn net.Conn
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { conn = got.Conn }})
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
	resp, err := server.Client().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	setLowWater(conn, 32<<10)
	close(send)
	gather(conn)
	if got, err := io.ReadAll(io.LimitReader(resp.Body, 3)); string(got) != "end" || resp.ProtoMajor != 2 {
		t.Errorf("got %q over %s: %v", got, resp.Proto, err)
	}
}
