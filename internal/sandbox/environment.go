package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hx/internal/base/fspath"
	"hx/internal/base/look"
	"hx/internal/base/text"
	"hx/internal/sandbox/egress"
)

// A cache is a directory that a build tool must be able to write. Commands never
// get the real one, since the user's own builds trust it: they get an overlay on
// it, or else are sent to a private directory.
type cache struct {
	variable string
	path     string // the real one
	// settings are the files in it that a private directory must offer too.
	settings []string
}

// mavenRepository stands in for a variable: Maven has only a property.
const mavenRepository = "maven.repo.local"

func (p *policy) findCaches(at *look.Look) []cache {
	home := func(name string) string { return filepath.Join(p.paths.User, name) }
	shared := cmp.Or(os.Getenv("XDG_CACHE_HOME"), home(".cache"))
	caches := []cache{
		{variable: "XDG_CACHE_HOME", path: shared, settings: []string{"ms-playwright", "puppeteer", "Cypress"}},
		{variable: "GOCACHE", path: filepath.Join(shared, "go-build")},
		{variable: "GOPATH", path: home("go")},
		{variable: "GOMODCACHE", path: p.goModuleCache()},
		{variable: "CARGO_HOME", path: home(".cargo"), settings: []string{"config.toml", "config"}},
		{variable: "npm_config_cache", path: home(".npm")},
		{variable: "PNPM_HOME", path: home(".local/share/pnpm")},
		{variable: "YARN_GLOBAL_FOLDER", path: home(".yarn/berry")},
		{variable: "BUN_INSTALL_CACHE_DIR", path: home(".bun/install/cache")},
		{variable: "DENO_DIR", path: filepath.Join(shared, "deno")},
		{variable: "UV_CACHE_DIR", path: filepath.Join(shared, "uv")},
		{variable: "PIP_CACHE_DIR", path: filepath.Join(shared, "pip")},
		{variable: "GOLANGCI_LINT_CACHE", path: filepath.Join(shared, "golangci-lint")},
		{variable: "STATICCHECK_CACHE", path: filepath.Join(shared, "staticcheck")},
		{variable: "CLANG_MODULE_CACHE_PATH", path: filepath.Join(shared, "clang")},
		{variable: "UV_TOOL_DIR", path: home(".local/share/uv/tools")},
		{variable: "CCACHE_DIR", path: filepath.Join(shared, "ccache")},
		{variable: "GRADLE_USER_HOME", path: home(".gradle"), settings: []string{"gradle.properties", "init.gradle", "init.d"}},
		{variable: mavenRepository, path: home(".m2/repository")},
	}
	for i, c := range caches {
		caches[i].path = at.Trace(filepath.Clean(p.directory(c.variable, c.path))).Path
	}
	return caches
}

// setting returns a variable, which for Go may also come from "go env -w".
func (p *policy) setting(name string) string {
	if value := os.Getenv(name); value != "" || !strings.HasPrefix(name, "GO") {
		return value
	}
	dir, _ := os.UserConfigDir()
	saved, _ := text.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(dir, "go/env"))) // often absent
	for line := range strings.Lines(saved) {
		if value, ok := strings.CutPrefix(line, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (p *policy) directory(variable, fallback string) string {
	if dir, _, _ := strings.Cut(p.setting(variable), ":"); filepath.IsAbs(dir) {
		return dir
	}
	return fallback
}

func (p *policy) goModuleCache() string {
	return p.directory("GOMODCACHE", filepath.Join(p.directory("GOPATH", filepath.Join(p.paths.User, "go")), "pkg/mod"))
}

// goModules returns the directory of the user's downloaded modules, if any.
func (p *policy) goModules() string {
	if at := look.Trace(filepath.Join(p.goModuleCache(), "cache/download")); at.Info != nil {
		return at.Path
	}
	return ""
}

// noCallsHome turns off update checks and telemetry, each of which would become
// a question about a host that the command does not need.
const noCallsHome = `DO_NOT_TRACK=1 npm_config_update_notifier=false NO_UPDATE_NOTIFIER=1 PIP_DISABLE_PIP_VERSION_CHECK=1
	CHECKPOINT_DISABLE=1 DENO_NO_UPDATE_CHECK=1 NEXT_TELEMETRY_DISABLED=1 DOTNET_CLI_TELEMETRY_OPTOUT=1`

// environment returns the variables that a cell adds. The caches in overlaid,
// and any that are writable anyway, stay where they are.
func (p *policy) environment(v view, overlaid []string, proxyPort int) []string {
	proxy := "http://127.0.0.1:" + strconv.Itoa(proxyPort)
	var env, java []string
	for _, c := range p.caches {
		dir := c.path
		if v.at(dir) != writable && !slices.ContainsFunc(overlaid, func(o string) bool { return fspath.Within(o, dir) }) {
			dir = p.redirect(c)
		}
		switch {
		case c.variable == mavenRepository && dir != c.path:
			java = append(java, "-D"+mavenRepository+"="+dir)
		case c.variable == "GOMODCACHE" && dir != c.path && p.goModules() != "":
			env = append(env, "GOPROXY="+proxy+egress.GoModulesPath+","+cmp.Or(p.setting("GOPROXY"), "https://proxy.golang.org,direct"))
			fallthrough
		case c.variable != mavenRepository:
			env = append(env, c.variable+"="+dir)
		}
	}
	if !p.network {
		for _, name := range []string{"http_proxy", "https_proxy", "all_proxy"} {
			env = append(env, name+"="+proxy, strings.ToUpper(name)+"="+proxy)
		}
		const local = "localhost,127.0.0.1,::1,0.0.0.0"
		env = append(env, "no_proxy="+local, "NO_PROXY="+local, "npm_config_proxy="+proxy, "npm_config_https_proxy="+proxy)
		for _, scheme := range []string{"http", "https"} {
			java = append(java, fmt.Sprintf("-D%s.proxyHost=127.0.0.1 -D%[1]s.proxyPort=%d", scheme, proxyPort))
		}
		// Seatbelt does not take Java's IPv6 form of 127.0.0.1 for this machine.
		java = append(java, "-Daether.connector.http.useSystemProperties=true", "-Djava.net.preferIPv4Stack=true")
		env = append(env, strings.Fields(noCallsHome)...)
	}
	if os.Geteuid() == 0 { // in the sandbox, root may be unable to give files away
		env = append(env, "TAR_OPTIONS="+strings.TrimSpace(os.Getenv("TAR_OPTIONS")+" --no-same-owner"))
	}
	for _, name := range []string{"MAVEN_OPTS", "GRADLE_OPTS"} {
		env = append(env, name+"="+strings.TrimSpace(os.Getenv(name)+" "+strings.Join(java, " ")))
	}
	return env
}

// redirect returns the private directory for a cache. Its tool creates it.
func (p *policy) redirect(c cache) string {
	// Commands can plant links in there, which a Root does not follow out.
	if root, err := os.OpenRoot(p.cacheDir()); err == nil {
		defer root.Close()
		for _, name := range c.settings {
			if _, err := os.Stat(filepath.Join(c.path, name)); err == nil && root.MkdirAll(c.variable, 0o700) == nil {
				_ = root.Symlink(filepath.Join(c.path, name), filepath.Join(c.variable, name)) // it may be there from before
			}
		}
	}
	return filepath.Join(p.cacheDir(), c.variable)
}

// merge returns an environment in which the last value of each variable wins,
// without those that point at the host's sockets.
func merge(lists ...[]string) []string {
	byName := map[string]string{}
	for _, variable := range slices.Concat(lists...) {
		name, _, _ := strings.Cut(variable, "=")
		byName[name] = variable
	}
	for _, name := range []string{"SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "TMUX", "DISPLAY", "WAYLAND_DISPLAY"} {
		delete(byName, name)
	}
	return slices.Sorted(maps.Values(byName))
}
