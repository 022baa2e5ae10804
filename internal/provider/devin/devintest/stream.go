package devintest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"hx/internal/base/text"
	"hx/internal/llm"
	"hx/internal/provider/devin/devinpb"
	"hx/internal/provider/fake"
)

const flagGzip, flagEnd = 1, 2

func frame(flags byte, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(payload))), payload...)
}

// Stream returns a whole reply of the given frames, for [fake.Reply.Raw].
func Stream(frames ...*devinpb.ChatResponse) string {
	var out []byte
	for _, f := range frames {
		out = append(out, frame(0, marshal(f))...)
	}
	return string(append(out, frame(flagEnd, []byte("{}"))...))
}

func (s *Server) chat(w http.ResponseWriter, r *http.Request, body []byte) {
	chat, err := unframe(r.Header, body)
	if err != nil {
		refuse(w, http.StatusBadRequest, "invalid_argument", err.Error())
		return
	}
	request := translate(chat)
	request.Path, request.Header, request.Client, request.Refused = r.URL.Path, r.Header, r.RemoteAddr, check(chat)

	s.mu.Lock()
	authentic := known(chat.Metadata) && slices.Contains(s.jwts, chat.Metadata.UserJwt)
	cached := 0
	if n := len(s.requests); n > 0 && bytes.HasPrefix(request.Body, s.requests[n-1].Body) {
		cached = llm.EstimateText(len(s.requests[n-1].Body))
	}
	s.requests, s.chats = append(s.requests, request), append(s.chats, chat)
	s.mu.Unlock()

	var reply fake.Reply
	switch {
	case !authentic:
		reply = fake.Reply{Code: "unauthenticated", Error: "the user JWT has expired"}
	case request.Refused != nil:
		reply = fake.Reply{Code: "invalid_argument", Error: request.Refused.Error()}
	default:
		reply = s.script(request)
	}
	if reply.Usage == (llm.Usage{}) {
		reply.Usage = llm.Usage{Input: llm.EstimateText(len(request.Body)) - cached, CacheRead: cached, Output: 1 + llm.EstimateText(len(reply.Text))}
	}
	w.Header().Set("Content-Type", "application/connect+proto")
	w.Header().Set("Connect-Content-Encoding", "gzip")
	switch {
	case reply.Raw != "":
		w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
		_, _ = io.WriteString(w, reply.Raw) // a client that has gone needs no answer
	case reply.Status == http.StatusPaymentRequired: // a spent quota comes under HTTP 200
		s.stream(w, r, chat.ModelUid, fake.Reply{Code: "resource_exhausted", Error: reply.Error})
	case reply.Status != 0:
		refuse(w, reply.Status, reply.Code, reply.Error)
	default:
		s.stream(w, r, chat.ModelUid, reply)
	}
}

func (s *Server) stream(w http.ResponseWriter, r *http.Request, uid string, reply fake.Reply) {
	write := func(data []byte) {
		_, _ = w.Write(data) // a client that has gone needs no answer
		w.(http.Flusher).Flush()
	}
	send := func(f *devinpb.ChatResponse) { write(frame(0, marshal(f))) }
	pieces := func(content string, wrap func(piece string) *devinpb.ChatResponse) {
		for content != "" {
			piece := text.Head(content, max(cmp.Or(reply.Chunk, 256), 4))
			content = content[len(piece):]
			send(wrap(piece))
		}
	}

	send(&devinpb.ChatResponse{}) // a keep-alive
	pieces(reply.Reasoning, func(piece string) *devinpb.ChatResponse { return &devinpb.ChatResponse{Thinking: piece} })
	pieces(reply.Text, func(piece string) *devinpb.ChatResponse { return &devinpb.ChatResponse{Text: piece} })
	for _, call := range reply.Calls {
		send(&devinpb.ChatResponse{Calls: []*devinpb.Call{{Id: cmp.Or(call.ID, "call_"+rand.Text()), Name: call.Name}}})
		pieces(call.Args, func(piece string) *devinpb.ChatResponse {
			return &devinpb.ChatResponse{Calls: []*devinpb.Call{{Arguments: piece}}}
		})
	}
	if reply.Stall != nil {
		select {
		case <-reply.Stall:
		case <-r.Context().Done():
		case <-s.closed:
		}
	}
	switch {
	case reply.Error != "":
		end, _ := json.Marshal(map[string]failure{"error": {cmp.Or(reply.Code, "unavailable"), reply.Error}})
		write(frame(flagEnd|flagGzip, compress(end)))
	case !reply.Cut:
		write(frame(flagGzip, compress(marshal(last(uid, reply)))))
		write(frame(flagEnd, []byte("{}")))
	}
}

// last returns the closing frame. As with the service, the signature follows
// the text.
func last(uid string, reply fake.Reply) *devinpb.ChatResponse {
	stops := map[llm.Stop]devinpb.Stop{llm.StopLength: devinpb.Stop_STOP_MAX_TOKENS, llm.StopRefusal: devinpb.Stop_STOP_CONTENT_FILTER}
	f := &devinpb.ChatResponse{Stop: cmp.Or(stops[reply.Stop], devinpb.Stop_STOP_PATTERN)}
	if reply.Reasoning != "" {
		f.Signature, f.SignatureType = sign(uid, reply.Reasoning), "sealed"
	}
	if u := reply.Usage; !u.Estimated {
		f.Usage = &devinpb.ChatResponse_Usage{Input: uint64(u.Input), Output: uint64(u.Output), CacheRead: uint64(u.CacheRead), CacheWrite: uint64(u.CacheWrite)}
	}
	return f
}
