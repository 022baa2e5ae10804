// Package devintest is a Devin server on loopback, for tests. It is played by a
// [fake.Script], and refuses what the real service is reported to refuse. It
// frames its streams by hand, so that it shares no transport with the client.
package devintest

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	protobuf "github.com/aperturerobotics/protobuf-go-lite"

	"hx/internal/provider/devin/devinpb"
	"hx/internal/provider/fake"
)

// Token is the one session token that the server accepts.
const Token = "devin-test-session"

const tenantPath = "/tenant"

// A Server answers as Devin does. A test in the same process may set its fields
// before the first request; any other does so through [Start].
type Server struct {
	URL string
	// Configs is the catalogue.
	Configs []*devinpb.Config
	// Enterprise moves all but GetUserJwt to the tenant's own address.
	Enterprise bool
	// Assign plays the routers. An empty answer means that there is no such one.
	Assign func(*devinpb.AssignRequest) (uid string)
	// Status answers GetUserStatus.
	Status *devinpb.UserStatus

	script fake.Script
	closed chan struct{}

	mu       sync.Mutex
	jwts     []string
	mints    int
	requests []*fake.Request
	chats    []*devinpb.ChatRequest
}

// Start starts a server that stops when the test ends. Its catalogue has one
// model, devin/swe-2, at two efforts.
func Start(t testing.TB, script fake.Script, configure ...func(*Server)) *Server {
	s := &Server{script: script, closed: make(chan struct{})}
	for _, effort := range []string{"Low", "High"} {
		s.Configs = append(s.Configs, &devinpb.Config{
			Uid: "swe-2-" + strings.ToLower(effort), Label: "SWE-2 " + effort, Images: true,
			Family: &devinpb.Family{Label: "SWE-2", Entries: []*devinpb.Family_Entry{{Key: "Effort", Value: &devinpb.Family_Value{Name: effort}}}},
		})
	}
	for _, change := range configure {
		change(s)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		close(s.closed)
		server.Close()
	})
	s.URL = "http://" + server.Listener.Addr().String() // before any handler can read it
	server.Start()
	return s
}

// Requests returns the requests for a reply so far, refused ones included. The
// Body of each is what a cache would key on, so it is a prefix of the next one's.
func (s *Server) Requests() []*fake.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Chats returns the same requests as they were sent.
func (s *Server) Chats() []*devinpb.ChatRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.chats)
}

// Revoke invalidates the user JWTs, and returns how many have ever been minted.
func (s *Server) Revoke() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jwts = nil
	return s.mints
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	procedure, atTenant := strings.CutPrefix(r.URL.Path, tenantPath)
	body, _ := io.ReadAll(r.Body)
	var query devinpb.Query
	switch {
	case atTenant != (s.Enterprise && procedure != devinpb.GetUserJwt):
		refuse(w, http.StatusNotFound, "not_found", "wrong server")
	case r.Header.Get("Connect-Protocol-Version") != "1" || r.Header.Get("Authorization") != "" || !strings.HasPrefix(r.UserAgent(), "hx/"):
		refuse(w, http.StatusBadRequest, "invalid_argument", "wrong headers")
	case procedure == devinpb.Chat:
		s.chat(w, r, body)
	case r.Header.Get("Content-Type") != "application/proto" || query.UnmarshalVT(body) != nil:
		refuse(w, http.StatusBadRequest, "invalid_argument", "not a protobuf message")
	case !known(query.Metadata):
		refuse(w, http.StatusUnauthorized, "unauthenticated", "invalid api key "+query.Metadata.GetApiKey())
	default:
		reply, ok := s.unary(procedure, body)
		if !ok {
			refuse(w, http.StatusNotFound, "not_found", "no such thing")
			return
		}
		data := marshal(reply)
		if procedure == devinpb.GetCatalogue {
			data = compress(data) // with no header to say so
		}
		w.Header().Set("Content-Type", "application/proto")
		_, _ = w.Write(data) // a client that has gone needs no answer
	}
}

func known(m *devinpb.Metadata) bool {
	return m.GetApiKey() == "devin-session-token$"+Token && m.GetIdeName() != ""
}

func (s *Server) unary(procedure string, body []byte) (reply protobuf.Message, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch procedure {
	case devinpb.GetUserJwt:
		minted := &devinpb.UserJwt{Jwt: "jwt-" + rand.Text()}
		if s.Enterprise {
			minted.ServerUrl = " " + s.URL + tenantPath + "/ "
		}
		s.jwts = append(s.jwts, minted.Jwt)
		s.mints++
		return minted, true
	case devinpb.GetCatalogue:
		return &devinpb.Catalogue{Configs: s.Configs}, true
	case devinpb.GetUserStatus:
		return s.Status, s.Status != nil
	case devinpb.AssignModel:
		var request devinpb.AssignRequest
		if request.UnmarshalVT(body) == nil && s.Assign != nil {
			uid := s.Assign(&request)
			return &devinpb.AssignResponse{Assignment: &devinpb.AssignResponse_Assignment{ModelUid: uid, Jwt: request.CascadeId + uid}}, uid != ""
		}
	}
	return nil, false
}

type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(failure{code, message}) // a client that has gone needs no answer
}

func marshal(m protobuf.Message) []byte {
	data, err := m.MarshalVT()
	if err != nil {
		panic(err)
	}
	return data
}

func compress(data []byte) []byte {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = w.Write(data) // a buffer cannot fail
	_ = w.Close()
	return buf.Bytes()
}
