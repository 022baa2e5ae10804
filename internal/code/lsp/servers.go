package lsp

import (
	"cmp"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/config"
)

// A Server is a language server that hx would use.
type Server struct {
	Name       string
	Command    string
	Args       []string
	Extensions []string
	// Install says how to get a built-in server.
	Install string

	// manifests are the other files that it must hear of.
	manifests []string
	// settings is JSON. It keeps the server from downloading anything.
	settings string
	// exact means that it reports all its work as progress, so that there is no
	// need to wait for it to fall quiet.
	exact bool
	// whole means that it also checks the files that are not open.
	whole bool
	// fromDisk means that it runs a compiler, which cannot be shown a file as it was.
	fromDisk bool
}

func builtIn() []Server {
	return []Server{{
		Name: "go", Command: "gopls", Extensions: []string{".go"},
		Install:   "go install golang.org/x/tools/gopls@latest",
		manifests: []string{"go.mod", "go.sum", "go.work"},
		settings:  `{"verboseWorkDoneProgress": true, "diagnosticsDelay": "0s", "staticcheck": false, "env": {"GOPROXY": "off"}}`,
		exact:     true, whole: true,
	}, {
		Name: "typescript", Command: "typescript-language-server", Args: []string{"--stdio"},
		Extensions: []string{".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"},
		Install:    "npm install -g typescript-language-server typescript@5",
		settings:   `{"disableAutomaticTypingAcquisition": true, "tsserver": {"useSyntaxServer": "never"}}`,
	}, {
		Name: "python", Command: "pyright-langserver", Args: []string{"--stdio"}, Extensions: []string{".py", ".pyi"},
		Install:   "npm install -g pyright",
		manifests: []string{"pyproject.toml", "pyrightconfig.json"},
	}, {
		Name: "rust", Command: "rust-analyzer", Extensions: []string{".rs"},
		Install:   "rustup component add rust-analyzer",
		manifests: []string{"Cargo.toml", "Cargo.lock"},
		settings:  `{"cargo": {"extraEnv": {"CARGO_NET_OFFLINE": "true"}}, "cachePriming": {"enable": false}}`,
		whole:     true, fromDisk: true,
	}}
}

// Servers returns the built-in servers as the lsp settings change them, behind
// the user's own. A built-in one goes by its language or by its program.
func Servers(settings map[string]config.LSP) []Server {
	var own []Server
	servers := builtIn()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		setting, s := settings[name], Server{Name: name}
		named := func(s Server) bool {
			return strings.EqualFold(name, s.Name) || strings.EqualFold(name, strings.TrimSuffix(s.Command, "-langserver"))
		}
		if i := slices.IndexFunc(servers, named); i >= 0 {
			s = servers[i]
			servers = slices.Delete(servers, i, i+1)
		}
		if setting.Command != "" && filepath.Base(setting.Command) != s.Command {
			s = Server{Name: s.Name, Extensions: s.Extensions, manifests: s.manifests}
		}
		s.Command = cmp.Or(setting.Command, s.Command)
		if setting.Args != nil {
			s.Args = setting.Args
		}
		if setting.Extensions != nil {
			s.Extensions = nil
			for _, extension := range setting.Extensions {
				s.Extensions = append(s.Extensions, "."+strings.ToLower(strings.TrimLeft(extension, "*.")))
			}
		}
		if setting.Command != "" {
			s.Install = ""
		}
		if !setting.Disabled {
			own = append(own, s)
		}
	}
	return append(own, servers...)
}

// Program returns the server's executable. A relative one is found from dir.
func (s Server) Program(dir string) (string, error) {
	if strings.Contains(s.Command, "/") && !filepath.IsAbs(s.Command) {
		return exec.LookPath(filepath.Join(dir, s.Command))
	}
	return exec.LookPath(s.Command)
}

func (s Server) handles(path string) bool {
	return slices.Contains(s.Extensions, strings.ToLower(filepath.Ext(path)))
}

// languageID is the protocol's name for a file's language.
func languageID(path string) string {
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".ts", ".mts", ".cts":
		return "typescript"
	case ".tsx":
		return "typescriptreact"
	case ".js", ".mjs", ".cjs":
		return "javascript"
	case ".jsx":
		return "javascriptreact"
	case ".py", ".pyi":
		return "python"
	case ".rs":
		return "rust"
	case ".rb":
		return "ruby"
	case ".cc", ".cxx", ".hpp":
		return "cpp"
	case ".h":
		return "c"
	default:
		return strings.TrimPrefix(extension, ".")
	}
}
