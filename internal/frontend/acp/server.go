// Package acp serves the Agent Client Protocol, through which an editor drives
// hx. It is one more front end: events in, calls out.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hx/internal/app"
	"hx/internal/base/version"
	"hx/internal/config"
	"hx/internal/llm"
	"hx/internal/session"
)

// A server is the conversations of one editor.
type server struct {
	conn *sdk.AgentSideConnection
	base app.Options
	life context.Context

	// mu is held while a conversation opens or closes.
	mu   sync.Mutex
	open map[sdk.SessionId]*conversation
}

// Serve answers the editor on in and out until it leaves or ctx ends. Each
// conversation starts from base.
func Serve(ctx context.Context, base app.Options, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &server{base: base, life: ctx, open: map[sdk.SessionId]*conversation{}}
	messages, admitted := io.Pipe()
	defer messages.Close()
	s.conn = sdk.NewAgentSideConnection(s, out, messages)
	s.conn.SetLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	// A read cannot be cancelled, but hx exits if it is abandoned.
	go func() { admitted.CloseWithError(admit(in, admitted, out)) }()

	select {
	case <-s.conn.Done():
	case <-ctx.Done():
	}
	stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for id := range s.open {
		err = errors.Join(err, s.close(id))
	}
	return err
}

// close needs s.mu.
func (s *server) close(id sdk.SessionId) error {
	c := s.open[id]
	if c == nil {
		return nil
	}
	delete(s.open, id)
	return c.close()
}

func (s *server) find(id sdk.SessionId) (*conversation, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.open[id]; c != nil {
		return c, nil
	}
	return nil, invalid(fmt.Errorf("no session %q is open", id))
}

// The codes of JSON-RPC and of the protocol.
const (
	codeAuthRequired   = -32000
	codeInvalidRequest = -32600
	codeInvalidParams  = -32602
	codeInternal       = -32603
)

func invalid(err error) error { return sdk.NewRequestError(codeInvalidParams, err.Error(), nil) }

// failure puts the cause in the message, which is the part that editors show.
func failure(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[app.UsageError](err); ok {
		return invalid(err)
	}
	if e, ok := errors.AsType[*llm.Error](err); ok && e.Kind == llm.Auth {
		return sdk.NewRequestError(codeAuthRequired, err.Error(), nil)
	}
	return sdk.NewRequestError(codeInternal, err.Error(), nil)
}

func (s *server) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return sdk.InitializeResponse{
		ProtocolVersion: 1,
		AgentInfo:       &sdk.Implementation{Name: "hx", Version: version.Number},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: sdk.SessionCapabilities{
				AdditionalDirectories: &sdk.SessionAdditionalDirectoriesCapabilities{},
				Close:                 &sdk.SessionCloseCapabilities{},
				List:                  &sdk.SessionListCapabilities{},
				Resume:                &sdk.SessionResumeCapabilities{},
			},
		},
		AuthMethods: []sdk.AuthMethod{{Agent: &sdk.AuthMethodAgent{
			Id: "hx-auth", Name: "I have signed in",
			Description: new("Run `hx auth login` or `hx auth set` in a terminal, then choose this."),
		}}},
	}, nil
}

// Authenticate has the open conversations look for a credential again.
func (s *server) Authenticate(context.Context, sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.open {
		c.app.Reconnect()
	}
	return sdk.AuthenticateResponse{}, nil
}

// start opens a conversation: a new one, or that of the session id.
func (s *server) start(request context.Context, id sdk.SessionId, cwd string, dirs []string, servers []sdk.McpServer) (*conversation, error) {
	if !filepath.IsAbs(cwd) {
		return nil, invalid(fmt.Errorf("cwd must be an absolute path, not %q", cwd))
	}
	opts := s.base
	opts.Dir, opts.Resume, opts.MCP = cwd, string(id), editorServers(servers)
	opts.Flags.AddDirs = slices.Concat(opts.Flags.AddDirs, dirs)

	s.mu.Lock()
	defer s.mu.Unlock()
	// An open session holds the lock on its log.
	if err := cmp.Or(s.life.Err(), s.close(id)); err != nil {
		return nil, failure(err)
	}
	c, err := openConversation(s.life, s.conn, id, opts)
	if err != nil {
		return nil, failure(err)
	}
	s.open[c.id] = c
	// Editors drop updates for a session that they have yet to hear of, and the
	// request's context ends just after its answer is written.
	context.AfterFunc(request, c.announceCommands)
	return c, nil
}

func editorServers(servers []sdk.McpServer) map[string]config.MCPServer {
	specs := map[string]config.MCPServer{}
	remote := func(name, kind, url string, headers []sdk.HttpHeader) {
		specs[name] = config.MCPServer{Type: kind, URL: url, Headers: map[string]string{}}
		for _, h := range headers {
			specs[name].Headers[h.Name] = h.Value
		}
	}
	for _, s := range servers {
		switch {
		case s.Http != nil:
			remote(s.Http.Name, "http", s.Http.Url, s.Http.Headers)
		case s.Sse != nil:
			remote(s.Sse.Name, "sse", s.Sse.Url, s.Sse.Headers)
		case s.Stdio != nil:
			specs[s.Stdio.Name] = config.MCPServer{Command: s.Stdio.Command, Args: s.Stdio.Args, Env: map[string]string{}}
			for _, v := range s.Stdio.Env {
				specs[s.Stdio.Name].Env[v.Name] = v.Value
			}
		}
	}
	return specs
}

func (s *server) NewSession(ctx context.Context, p sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	c, err := s.start(ctx, "", p.Cwd, p.AdditionalDirectories, p.McpServers)
	if err != nil {
		return sdk.NewSessionResponse{}, err
	}
	return sdk.NewSessionResponse{SessionId: c.id, Modes: c.modes(), ConfigOptions: c.options(ctx)}, nil
}

var errNoID = errors.New("sessionId is empty")

func (s *server) LoadSession(ctx context.Context, p sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	if p.SessionId == "" {
		return sdk.LoadSessionResponse{}, invalid(errNoID)
	}
	c, err := s.start(ctx, p.SessionId, p.Cwd, p.AdditionalDirectories, p.McpServers)
	if err != nil {
		return sdk.LoadSessionResponse{}, err
	}
	c.screen.replay(c.app.Replay(), c.status(ctx))
	return sdk.LoadSessionResponse{Modes: c.modes(), ConfigOptions: c.options(ctx)}, nil
}

func (s *server) ResumeSession(ctx context.Context, p sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	if p.SessionId == "" {
		return sdk.ResumeSessionResponse{}, invalid(errNoID)
	}
	c, err := s.start(ctx, p.SessionId, p.Cwd, p.AdditionalDirectories, p.McpServers)
	if err != nil {
		return sdk.ResumeSessionResponse{}, err
	}
	return sdk.ResumeSessionResponse{Modes: c.modes(), ConfigOptions: c.options(ctx)}, nil
}

func (s *server) ListSessions(_ context.Context, p sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	dir := ""
	if p.Cwd != nil {
		dir = *p.Cwd
	}
	paths, err := config.Locate(dir)
	if err != nil {
		return sdk.ListSessionsResponse{}, invalid(err)
	}
	if dir != "" {
		dir = paths.Dir
	}
	metas, err := session.List(paths.Sessions(), dir)
	list := sdk.ListSessionsResponse{Sessions: []sdk.SessionInfo{}}
	for _, m := range metas {
		list.Sessions = append(list.Sessions, sdk.SessionInfo{
			SessionId: sdk.SessionId(m.ID), Cwd: m.Cwd, Title: &m.Title, UpdatedAt: new(m.Updated.Time().Format(time.RFC3339)),
		})
	}
	return list, failure(err)
}

func (s *server) CloseSession(_ context.Context, p sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sdk.CloseSessionResponse{}, failure(s.close(p.SessionId))
}

func (s *server) Prompt(ctx context.Context, p sdk.PromptRequest) (sdk.PromptResponse, error) {
	c, err := s.find(p.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	in, err := input(c.app.Config.Paths.Dir, p.Prompt)
	if err != nil {
		return sdk.PromptResponse{}, invalid(err)
	}
	stop, err := c.prompt(ctx, in)
	return sdk.PromptResponse{StopReason: stop}, failure(err)
}

// Cancel has nothing to do, as the SDK cancels the context of the prompt.
func (s *server) Cancel(context.Context, sdk.CancelNotification) error { return nil }

func (s *server) SetSessionMode(ctx context.Context, p sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	c, err := s.find(p.SessionId)
	if err == nil {
		err = c.set(ctx, optionMode, string(p.ModeId))
	}
	return sdk.SetSessionModeResponse{}, err
}

func (s *server) SetSessionConfigOption(ctx context.Context, p sdk.SetSessionConfigOptionRequest) (sdk.SetSessionConfigOptionResponse, error) {
	if p.ValueId == nil {
		return sdk.SetSessionConfigOptionResponse{}, invalid(errors.New("hx has no boolean options"))
	}
	c, err := s.find(p.ValueId.SessionId)
	if err == nil {
		err = c.set(ctx, p.ValueId.ConfigId, string(p.ValueId.Value))
	}
	if err != nil {
		return sdk.SetSessionConfigOptionResponse{}, err
	}
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: c.options(ctx)}, nil
}

// DeleteSession is not offered: hx never deletes a transcript.
func (s *server) DeleteSession(context.Context, sdk.DeleteSessionRequest) (sdk.DeleteSessionResponse, error) {
	return sdk.DeleteSessionResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}

// Logout is not offered, since the terminal shares the credentials.
func (s *server) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}
