package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"hx/internal/base/text"
)

var (
	errStale  = errors.New("that answer belongs to another sign-in; use the newest link")
	errNoCode = errors.New("that address holds no code; copy the whole address of the page where the browser ends up")
)

// A Callback receives the redirect that ends a browser sign-in: on a loopback
// port, or pasted by a user whose browser runs on another machine.
type Callback struct {
	// URL is the redirect URI to give to the authorization server.
	URL string

	path      string
	listenErr error
	server    *http.Server
	serving   sync.WaitGroup
	visits    chan visit
	closed    chan struct{}
}

// A visit is a browser's request, waiting to learn what came of it.
type visit struct {
	url     *url.URL
	outcome chan<- error
}

// Listen returns a callback at http://host:port/path, to be closed by the
// caller. Port 0 means any free one, and HX_LOGIN_PORT overrides port. A busy
// port is no failure, as the redirect can still be pasted.
func Listen(host string, port int, path string) *Callback {
	if override, err := strconv.ParseUint(os.Getenv("HX_LOGIN_PORT"), 10, 16); err == nil {
		port = int(override)
	}
	c := &Callback{path: path, visits: make(chan visit), closed: make(chan struct{})}
	c.server = &http.Server{Handler: http.HandlerFunc(c.serve), ReadHeaderTimeout: requestTimeout}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		c.listenErr = fmt.Errorf("port %d is not free", port)
	} else {
		port = listener.Addr().(*net.TCPAddr).Port
		c.serving.Go(func() { _ = c.server.Serve(listener) })
	}
	c.URL = fmt.Sprintf("http://%s:%d%s", host, port, path)
	return c
}

// Close frees the port, once the browser has its page.
func (c *Callback) Close() {
	close(c.closed)
	// Browsers open spare connections, for which Shutdown would wait.
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	if c.server.Shutdown(ctx) != nil {
		_ = c.server.Close()
	}
	c.serving.Wait()
}

// Await sends the user to authorizeURL and returns the query of the redirect,
// which has a code and the state that authorizeURL has. An answer with another
// state is refused, and the wait goes on: it may be from an old tab.
func (c *Callback) Await(ctx context.Context, ui LoginUI, authorizeURL string) (url.Values, error) {
	// The address may come from an MCP server, and goes to the system's opener.
	page, err := url.Parse(authorizeURL)
	if err != nil || page.Scheme != "https" && page.Scheme != "http" {
		return nil, fmt.Errorf("the sign-in page %q is not a web address", authorizeURL)
	}
	state := page.Query().Get("state")
	ctx, cancel := context.WithTimeoutCause(ctx, signInTimeout, errTooSlow)
	defer cancel()

	steps := "Open this link and sign in. If the browser ends on a page that does not load, paste that page's address here."
	if c.listenErr != nil {
		steps = "Open this link and sign in. Because " + c.listenErr.Error() + ", paste the address of the page where the browser ends up here."
	}
	ui.show(Instructions{URL: authorizeURL, Text: steps})
	openBrowser(authorizeURL)

	for pasted := ui.Pasted; pasted != nil || c.listenErr == nil; {
		var query url.Values
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case v := <-c.visits:
			query, err = c.check(v.url, state)
			v.outcome <- err
		case line, open := <-pasted:
			if !open {
				pasted = nil
			}
			if line = strings.Trim(line, " \t\r\n\"'<>"); line == "" {
				continue
			}
			query, err = c.check(c.parsePasted(line, state), state)
		}
		if !errors.Is(err, errStale) && !errors.Is(err, errNoCode) {
			return query, err
		}
		ui.show(Instructions{URL: authorizeURL, Text: "Not signed in yet: " + err.Error() + ". " + steps})
	}
	return nil, fmt.Errorf("%w and no address was pasted: end the other sign-in, or run this one in a terminal", c.listenErr)
}

// parsePasted reads the redirect's address, its query, or the code alone. PKCE
// keeps a code from another sign-in from being of any use.
func (c *Callback) parsePasted(line, state string) *url.URL {
	line, _, _ = strings.Cut(line, "#")
	address, query, found := strings.Cut(line, "?")
	switch {
	case found && address != "" && !strings.HasSuffix(address, c.path), !found && strings.Contains(line, "://"):
		return &url.URL{RawQuery: query}
	case found:
	case strings.Contains(line, "code="):
		query = line
	case !strings.Contains(line, " "):
		query = url.Values{"code": {line}, "state": {state}}.Encode()
	}
	return &url.URL{Path: c.path, RawQuery: query}
}

func (c *Callback) check(redirect *url.URL, state string) (url.Values, error) {
	query := redirect.Query()
	switch refusal := query.Get("error"); {
	case refusal == "" && query.Get("code") == "":
		return nil, errNoCode
	case redirect.Path != c.path || query.Get("state") != state:
		return nil, errStale
	case refusal != "":
		return nil, fmt.Errorf("the service refused: %s", text.Brief(cmp.Or(query.Get("error_description"), refusal), 300))
	}
	return query, nil
}

const resultPage = `<!doctype html>
<meta charset="utf-8"><meta name="color-scheme" content="light dark"><title>hx</title>
<body style="font: 18px system-ui; margin: 20vh auto; max-width: 32em"><h1>%s</h1><p>%s</p>
`

func (c *Callback) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.RawQuery == "" {
		http.NotFound(w, r) // such as the browser's request for an icon
		return
	}
	outcome := make(chan error, 1)
	select {
	case c.visits <- visit{r.URL, outcome}:
	case <-c.closed:
		outcome <- errStale
	}
	status, title, detail := http.StatusOK, "Back to hx", "You can close this tab and return to the terminal."
	if err := <-outcome; err != nil {
		status, title, detail = http.StatusBadRequest, "Not signed in", err.Error()
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	fmt.Fprintf(w, resultPage, title, html.EscapeString(detail))
}

// A code is an authorization code, with what its exchange must repeat.
type code struct{ value, verifier, redirect string }

// authorize obtains a code from page, with PKCE.
func (c *Callback) authorize(ctx context.Context, ui LoginUI, page string, params url.Values) (code, error) {
	verifier := oauth2.GenerateVerifier()
	params.Set("code_challenge", oauth2.S256ChallengeFromVerifier(verifier))
	params.Set("code_challenge_method", "S256")
	query, err := c.Await(ctx, ui, page+"?"+params.Encode())
	return code{query.Get("code"), verifier, c.URL}, err
}
