package config

import (
	"maps"
	"reflect"
	"slices"
)

// An MCPServer is an entry of an MCP file, with ${VARIABLES} not yet expanded.
type MCPServer struct {
	Type     string            `json:"type,omitempty"`
	Command  string            `json:"command,omitempty"`
	Args     []string          `json:"args,omitempty" scalar:"true"`
	Env      map[string]string `json:"env,omitempty" scalar:"true"`
	URL      string            `json:"url,omitempty"`
	Headers  map[string]string `json:"headers,omitempty" scalar:"true"`
	Disabled bool              `json:"disabled,omitempty"`
	// Source is the file that it came from, and Dir, if set, the directory that
	// the file is for, in which the server starts.
	Source string `json:"-"`
	Dir    string `json:"-"`
}

type mcpFile struct {
	Servers map[string]MCPServer `json:"mcpServers"`
}

// loadMCP merges the MCP files. While a project's server waits for trust, the
// user's server of that name stays.
func (c *Config) loadMCP(gate *trustGate) error {
	servers, err := c.readMCP(c.Paths.UserMCP(), "")
	if err != nil {
		return err
	}
	project := map[string]MCPServer{}
	for _, scope := range c.Paths.Scopes() {
		files := []string{scope.SharedMCP(), scope.ProjectMCP()}
		if scope.inHome() {
			files = files[:1]
		}
		for _, path := range files {
			own, err := c.readMCP(path, scope.Dir)
			if err != nil {
				return err
			}
			maps.Copy(project, own)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(project)) {
		if server := project[name]; server.Disabled || gate.admit(mcpRequest(name, server)) {
			servers[name] = server
		}
	}
	maps.DeleteFunc(servers, func(_ string, server MCPServer) bool { return server.Disabled })
	c.MCP = servers
	return nil
}

func (c *Config) readMCP(path, dir string) (map[string]MCPServer, error) {
	doc, err := readOptional(path)
	if err != nil {
		return nil, err
	}
	var file mcpFile
	d := &decoder{document: doc}
	if err := d.decode("", &doc.root, reflect.ValueOf(&file).Elem(), ""); err != nil {
		return nil, err
	}
	c.Notices = append(c.Notices, d.notices...)
	servers := map[string]MCPServer{}
	for name, server := range file.Servers {
		server.Source, server.Dir = path, dir
		servers[name] = server
	}
	return servers, nil
}

func mcpRequest(name string, server MCPServer) Request {
	return newRequest("mcpServers."+name, server, server.Source, server.Dir)
}

// TrustMCP trusts one server of the project's MCP files, and nothing else in them.
func TrustMCP(paths Paths, name string, server MCPServer) error {
	return Append(paths.trustFile(), mcpRequest(name, server).digest(), "trusted")
}
