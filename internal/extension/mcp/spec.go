package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"hx/internal/base/text"
	"hx/internal/config"
)

// Target returns a server's command or address, fit to print: an address loses
// its query and password, where keys are often put.
func Target(spec config.MCPServer) string {
	if spec.URL == "" {
		return text.Brief(strings.Join(append([]string{spec.Command}, spec.Args...), " "), 200)
	}
	address, _, _ := strings.Cut(spec.URL, "?")
	if u, err := url.Parse(address); err == nil && u.User != nil {
		u.User = nil
		address = u.String()
	}
	return text.Brief(address, 200)
}

// secretsOf returns the words of a server's headers and query that may be keys.
func secretsOf(spec config.MCPServer) []string {
	values := slices.Collect(maps.Values(spec.Headers))
	if u, err := url.Parse(spec.URL); err == nil {
		for _, given := range u.Query() {
			values = append(values, given...)
		}
	}
	return slices.DeleteFunc(strings.Fields(strings.Join(values, " ")), func(word string) bool { return len(word) < 8 })
}

// Check reports what keeps an entry from describing a server. An address that
// holds a variable is checked only once that is expanded.
func Check(spec config.MCPServer) error {
	switch kind := strings.ToLower(spec.Type); {
	case !slices.Contains([]string{"", "stdio", "http", "streamable-http", "streamable_http", "streamablehttp", "sse"}, kind):
		return fmt.Errorf("its type is %q, and hx speaks stdio, http and sse", spec.Type)
	case (spec.Command == "") == (spec.URL == ""):
		return errors.New("it needs either a command or a url")
	case spec.URL == "" || strings.Contains(spec.URL, "${"):
		return nil
	}
	if u, err := url.Parse(spec.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("its url must be an address that starts with http:// or https://")
	}
	return nil
}

func (s *server) transport(c *connection, spec config.MCPServer) (sdk.Transport, error) {
	if err := Check(spec); err != nil {
		return nil, err
	}
	for _, other := range s.hub.servers {
		if other.prefix == s.prefix && other.name < s.name {
			return nil, fmt.Errorf("its tools would have the same names as those of %s; rename one", other.name)
		}
	}
	if spec.URL == "" {
		return &stdio{hub: s.hub, spec: spec, conn: c}, nil
	}
	if strings.Contains(spec.URL, "${") {
		return nil, errors.New("its url holds a variable that is not set")
	}
	return (&gateway{name: s.name, spec: spec, keys: s.hub.keys, end: c.end}).transport(), nil
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{(?:env:)?(\w+)(:-([^}]*))?\}`) })

// expand fills in ${NAME} and ${NAME:-default}. A variable that is not set
// stays as written, and is named in unset.
func expand(cfg *config.Config, spec config.MCPServer) (expanded config.MCPServer, unset []string) {
	fill := func(s string, environ []string) string {
		return variable().ReplaceAllStringFunc(s, func(written string) string {
			m := variable().FindStringSubmatch(written)
			for _, entry := range environ {
				if value, ok := strings.CutPrefix(entry, m[1]+"="); ok {
					return cmp.Or(value, m[3])
				}
			}
			if m[2] != "" {
				return m[3]
			}
			unset = append(unset, m[1])
			return written
		})
	}
	fillMap := func(values map[string]string, environ []string) map[string]string {
		filled := map[string]string{}
		for key, value := range values {
			filled[key] = fill(value, environ)
		}
		return filled
	}

	local := append(os.Environ(), "CLAUDE_PROJECT_DIR="+cfg.Paths.Root)
	// Only the user's own file may send the keys that hx uses to another host.
	remote := cfg.ChildEnv()
	if spec.Source == cfg.Paths.UserMCP() {
		remote = local
	}
	spec.Command, spec.Args, spec.Env = fill(strings.TrimSpace(spec.Command), local), slices.Clone(spec.Args), fillMap(spec.Env, local)
	for i, arg := range spec.Args {
		spec.Args[i] = fill(arg, local)
	}
	spec.URL, spec.Headers = fill(strings.TrimSpace(spec.URL), remote), fillMap(spec.Headers, remote)
	slices.Sort(unset)
	return spec, slices.Compact(unset)
}
