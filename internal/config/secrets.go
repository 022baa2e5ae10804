package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hx/internal/auth"
)

// credentialPaths are relative to the user's home directory. Files that also
// hold a package manager's registry settings, such as .npmrc, are left out:
// builds need them.
const credentialPaths = `
	.hx .ssh .gnupg .aws .azure .kube .oci .netrc .git-credentials .pgpass .my.cnf .pypirc .vault-token
	.password-store .docker/config.json .cargo/credentials .cargo/credentials.toml .gem/credentials
	.terraform.d/credentials.tfrc.json .cache/huggingface/token .local/share/keyrings
	.config/gcloud .config/gh .config/glab-cli .config/hub .config/git/credentials .config/op .config/rclone
	.config/doctl .config/sops .config/github-copilot
	.claude.json .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .pi/agent/auth.json
	.local/share/opencode/auth.json .local/share/crush .local/share/devin .ollama/id_ed25519
	.bash_history .zsh_history .mozilla .config/google-chrome .config/chromium Library/Keychains Library/Cookies`

// Closed returns the credential paths that neither commands nor the file tools
// may touch. They include hx's own directory, and need not exist.
func (p Paths) Closed() []string {
	var closed []string
	for name := range strings.FieldsSeq(credentialPaths) {
		closed = append(closed, filepath.Join(p.User, name))
	}
	if !slices.Contains(closed, p.Home) {
		closed = append(closed, p.Home)
	}
	return closed
}

// ChildEnv returns the environment for a command, hook or server: hx's own,
// without the keys that hx uses.
func (c *Config) ChildEnv() []string {
	keys := auth.Variables()
	for _, provider := range c.Providers {
		keys = append(keys, provider.APIKeyEnv)
	}
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(keys, name)
	})
}
